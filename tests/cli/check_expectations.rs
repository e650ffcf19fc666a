//! `[[expect]]`, `--write-config`, finding the config, and the advice that leads to them.

use crate::support::{Shell, fixture, words, zip};

/// A release: `a.cu` for 8.0 and 9.0, `b.cu` for 8.0 alone, and a module for Hopper alone.
fn release(shell: &Shell, name: &str, core: &str, hopper: Option<&str>) {
    let core = fixture(core);
    let hopper = hopper.map(fixture);
    let mut members = vec![("p/_core.cpython-311-x86_64-linux-gnu.so", &core[..])];
    members.extend(hopper.as_deref().map(|bytes| ("p/hopper.fatbin", bytes)));
    shell.write(name, zip(&members));
}

fn with_release() -> Shell {
    let shell = Shell::new();
    release(&shell, "p-1.0.whl", "gap.so", Some("only_a.fatbin"));
    shell
}

fn text(shell: &Shell, name: &str) -> String {
    String::from_utf8(shell.read(name)).unwrap()
}

#[test]
fn what_matches_is_judged_against_its_own_list() {
    let shell = Shell::new();
    for (list, status) in [("8.0", 0), ("8.0 7.5", 1)] {
        shell.write(
            "c.toml",
            format!("arch = '8.0 9.0'\n[[expect]]\nsource = 'b.cu'\narch = '{list}'"),
        );
        shell.expect(status, "check gap.so --config c.toml");
    }
    assert_eq!(
        shell.column(1, "check gap.so --config c.toml", "gaps", "source/arch"),
        "b.cu/sm_75"
    );
}

#[test]
fn a_source_files_list_goes_before_its_files() {
    let shell = Shell::new();
    shell.write(
        "c.toml",
        "[[expect]]\nsource = 'b.cu'\narch = '8.0'\n[[expect]]\nfile = 'gap.so'\narch = '9.0'",
    );
    assert_eq!(
        shell.column(
            0,
            "check gap.so --config c.toml",
            "requirements",
            "arch/total"
        ),
        "sm_80/1 sm_90/1"
    );
}

#[test]
fn every_glob_must_match_some_code() {
    let shell = Shell::new();
    for (table, absent) in [
        ("file = ['whole.so', 'attn.so']", "attn.so"),
        ("file = 'whole.so'\nsource = ['a.cu', 'c.cu']", "c.cu"),
        ("file = 'gap.so'\nsource = 'a.cu'", "a.cu"),
        ("source = 'hostonly.cu'", "hostonly.cu"),
        ("kernel = 'kc'", "kc"),
    ] {
        shell.write("c.toml", format!("arch = '8.0'\n[[expect]]\n{table}"));
        let line = "check whole.so --config c.toml";
        assert_eq!(
            shell.column(1, line, "violations", "rule"),
            "expect",
            "{table}"
        );
        shell.says(1, line, &[&format!("{absent} is expected")]);
    }
}

#[test]
fn no_baseline_accepts_an_expected_file_that_is_gone() {
    let shell = Shell::new();
    shell.write("c.toml", "arch = '8.0'\n[[expect]]\nfile = 'attn.so'");
    shell.expect(
        1,
        "check whole.so --config c.toml --write-baseline known.json",
    );
}

#[test]
fn a_list_is_never_met_by_code_that_nothing_judges() {
    let shell = Shell::new();
    shell.write("d/whole.so", fixture("whole.so"));
    shell.write("d/tuned.cubin", fixture("a.sm_80.cubin"));
    for (file, list, status) in [
        ("*.cubin", "8.0", 0),
        ("*.cubin", "9.0", 1),
        ("*.so", "gfx942", 1),
    ] {
        shell.write(
            "c.toml",
            format!("arch = '9.0'\n[[expect]]\nfile = '{file}'\narch = '{list}'"),
        );
        shell.expect(status, "check d --config c.toml");
    }
}

#[test]
fn a_gpu_that_everything_is_excused_from_warns() {
    let shell = Shell::new();
    shell.write(
        "c.toml",
        "arch = '8.0 12.0'\n[[expect]]\nfile = '*'\narch = '8.0'",
    );
    shell.says(
        0,
        "check gap.so --config c.toml",
        &["excused", "no code at all serves sm_120"],
    );
    shell.expect(1, "check gap.so --config c.toml --strict");
}

#[test]
fn an_expectation_that_says_nothing_is_refused() {
    let shell = Shell::new();
    for table in [
        "arch = '8.0'",
        "file = []",
        "file = 'gap.so'\narch = []",
        "files = 'gap.so'",
    ] {
        shell.write("c.toml", format!("arch = '8.0'\n[[expect]]\n{table}"));
        shell.says(2, "check gap.so --config c.toml", &["c.toml"]);
    }
}

#[test]
fn the_written_config_passes_the_next_version_and_the_unpacked_wheel() {
    let shell = with_release();
    shell.expect(
        0,
        "check p-1.0.whl --arch '8.0 9.0' --write-config fatbin.toml",
    );
    let written = text(&shell, "fatbin.toml");
    let settings: Vec<_> = written
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    assert_eq!(
        settings,
        [
            "version = 1",
            r#"arch = "8.0 9.0""#,
            "[[expect]]",
            r#"file = "_core.cp*-x86_64-linux-gnu.so""#,
            "[[expect]]",
            r#"file = "hopper.fatbin""#,
            r#"arch = "9.0a""#,
            "[[expect]]",
            r#"file = "_core.cp*-x86_64-linux-gnu.so""#,
            r#"source = "b.cu""#,
            r#"arch = "8.0""#,
        ]
    );

    shell.write(
        "site/p/_core.cpython-313-x86_64-linux-gnu.so",
        fixture("gap.so"),
    );
    shell.write("site/p/hopper.fatbin", fixture("only_a.fatbin"));
    shell.says(
        0,
        "check site --strict",
        &["using the settings in fatbin.toml"],
    );
}

#[test]
fn the_written_config_fails_once_a_module_or_a_target_is_lost() {
    let shell = with_release();
    shell.expect(
        0,
        "check p-1.0.whl --arch '8.0 9.0' --write-config fatbin.toml",
    );
    release(&shell, "p-1.1.whl", "gap.so", None);
    shell.says(
        1,
        "check p-1.1.whl",
        &["hopper.fatbin is expected", "--write-config"],
    );

    shell.expect(0, "prune gap.so --arch 8.0 -o pruned.so");
    shell.write(
        "site/_core.cpython-311-x86_64-linux-gnu.so",
        shell.read("pruned.so"),
    );
    shell.write("site/hopper.fatbin", fixture("only_a.fatbin"));
    assert_eq!(
        shell.column(1, "check site", "gaps", "source/arch"),
        "a.cu/sm_90"
    );
}

#[test]
fn without_source_names_a_kernel_stands_for_its_file() {
    let shell = Shell::new();
    shell.expect(0, "select gap.so --arch 8.0 --container 1 -o b.cubin");
    shell.expect(0, "pack b.cubin -o b.fatbin");
    shell.write(
        "both.fatbin",
        [fixture("plain.fatbin"), shell.read("b.fatbin")].concat(),
    );
    shell.expect(
        0,
        "check both.fatbin --arch '8.0 9.0' --write-config c.toml",
    );
    assert!(text(&shell, "c.toml").contains("kernel = \"kb\"\narch = \"8.0\""));
}

#[test]
fn a_source_file_for_none_of_the_listed_gpus_is_held_to_its_own_targets() {
    let shell = Shell::new();
    shell.expect(0, "check gap.so --arch 9.0 --write-config c.toml");
    assert!(text(&shell, "c.toml").contains("source = \"b.cu\"\narch = \"8.0\""));
}

#[test]
fn warnings_are_recorded_and_failures_are_not() {
    let shell = Shell::new();
    shell.expect(
        0,
        "check gated_shadowed.o gated_traps.o --arch 8.9 --strict --write-config c.toml",
    );
    shell.expect(
        1,
        "check gated_stale.o --arch 9.0 --allow-jit --write-config stale.toml",
    );
    shell.expect(
        1,
        "check new_ptx.fatbin --arch 9.0 --allow-jit --driver 580 --write-config old.toml",
    );
}

#[test]
fn writing_again_keeps_what_people_wrote() {
    let shell = with_release();
    let own = "[project]\nname = \"p\"  # ours\n\n[tool.fatbin]\n# From the release notes.\n\
               arch = \"8.0;9.0\"\nno_debug = true\n\n[[tool.fatbin.waiver]]\n\
               source = \"b.cu\"\nreason = \"Hopper takes a.cu\"\n\n[tool.other]\nkey = 1\n";
    shell.write("pyproject.toml", own);
    shell.expect(0, "check p-1.0.whl --strict --write-config pyproject.toml");
    let once = text(&shell, "pyproject.toml");
    for line in own.lines() {
        assert!(once.contains(line), "{line} is not in\n{once}");
    }
    assert!(once.contains("[[tool.fatbin.expect]]"));

    shell.expect(0, "check p-1.0.whl --write-config pyproject.toml");
    assert_eq!(text(&shell, "pyproject.toml"), once);
}

#[test]
fn nothing_but_a_config_is_written_over() {
    let shell = Shell::new();
    shell.write("Cargo.toml", "[package]\nname = 'p'\n");
    for file in ["Cargo.toml", "gap.so", "whole.so"] {
        let before = shell.read(file);
        shell.expect(2, &format!("check gap.so --arch 9.0 --write-config {file}"));
        assert_eq!(shell.read(file), before);
    }
}

#[test]
fn a_partial_reading_is_not_described() {
    let shell = Shell::new();
    shell.write("cut.so", &fixture("gap.so")[..9000]);
    shell.expect(2, "check whole.so cut.so --arch 9.0 --write-config c.toml");
    assert!(!shell.path("c.toml").exists());
}

#[test]
fn the_config_is_found_only_when_no_flag_gives_a_rule() {
    let shell = Shell::new();
    shell.write(".git/HEAD", "");
    shell.write("pyproject.toml", "[project]\nname = 'p'");
    shell.says(2, "check gap.so", &["--arch", "fatbin.toml"]);

    shell.write("pyproject.toml", "[tool.fatbin]\narch = '9.0'");
    shell.expect(1, "check gap.so");
    shell.expect(0, "check gap.so --scope file");
    shell.expect(0, "check gap.so --no-debug");

    shell.write("fatbin.toml", "arch = '8.0'");
    shell.expect(0, "check gap.so");
    shell.write("build/gap.so", fixture("gap.so"));
    let mut from_below = shell.command(words("check gap.so"));
    from_below
        .current_dir(shell.path("build"))
        .assert()
        .success();
}

#[test]
fn a_wrong_config_is_reported_in_the_formats_for_ci() {
    let shell = Shell::new();
    shell.write("c.toml", "arch = ");
    let line = "check gap.so --config c.toml --format";
    assert!(
        shell
            .run(&format!("{line} junit"))
            .stdout
            .contains("<error message=\"c.toml")
    );
    assert!(
        shell
            .run(&format!("{line} github"))
            .stdout
            .starts_with("::error")
    );
}

#[test]
fn the_report_points_to_write_config_only_where_the_gaps_differ() {
    let shell = with_release();
    shell.snapshot("check_release", "check p-1.0.whl --arch '8.0 9.0 10.0'");
    assert!(
        !shell
            .expect(1, "check repeated.so --arch 12.0")
            .contains("--write-config")
    );
}

#[test]
fn a_file_with_a_container_for_each_gpu_points_to_scope_file() {
    let shell = Shell::new();
    shell.expect(0, "pack a.sm_80.cubin -o ampere.fatbin");
    shell.write(
        "split.fatbin",
        [shell.read("ampere.fatbin"), fixture("only_a.fatbin")].concat(),
    );
    shell.says(1, "check split.fatbin --arch 8.0,9.0", &["--scope file"]);
    shell.expect(0, "check split.fatbin --arch 8.0,9.0 --scope file");
    assert!(
        !shell
            .expect(1, "check split.fatbin --arch 8.0,12.0")
            .contains("--scope file")
    );
}

#[test]
fn nobody_is_told_to_compile_a_vendors_library() {
    let shell = Shell::new();
    shell.write("libcublas.so.13", fixture("gap.so"));
    for flags in ["", "--json", "--format junit", "--scope file"] {
        let printed = shell.expect(1, &format!("check libcublas.so.13 --arch 7.5 {flags}"));
        assert!(
            printed.contains("is a vendor") && !printed.contains("-gencode"),
            "{printed}"
        );
    }
}

#[test]
fn writing_with_a_list_keeps_the_stored_settings_in_effect() {
    let shell = Shell::new();
    let line = "check a.o suffixes.fatbin --arch '8.0 12.0' --write-config c.toml";
    shell.expect(0, &format!("{line} --allow-jit --require-symbol ka"));
    let once = text(&shell, "c.toml");
    shell.expect(0, line);
    assert_eq!(text(&shell, "c.toml"), once);
}

#[test]
fn a_gpu_that_nothing_serves_is_not_written_off() {
    let shell = Shell::new();
    let line = "check whole.so --arch '8.0 12.0' --write-config c.toml";
    assert_eq!(
        shell.column(1, line, "requirements", "arch/ok"),
        "sm_80/true sm_120/false"
    );
}

#[test]
fn the_written_config_fails_when_an_a_target_becomes_a_plain_one() {
    let shell = Shell::new();
    shell.expect(0, "pack a.sm_90.cubin a.sm_90a.cubin -o k.fatbin");
    shell.expect(0, "check k.fatbin --arch 9.0 --write-config fatbin.toml");
    shell.expect(0, "pack a.sm_90.cubin -o k.fatbin");
    assert_eq!(shell.column(1, "check k.fatbin", "gaps", "arch"), "sm_90a");
}

#[test]
fn files_of_bare_code_are_expected_too() {
    let shell = Shell::new();
    shell.write("d/whole.so", fixture("whole.so"));
    shell.write("d/tuned.cubin", fixture("a.sm_90.cubin"));
    shell.expect(0, "check d --arch 9.0 --write-config fatbin.toml");
    shell.remove("d/tuned.cubin");
    shell.says(1, "check d", &["tuned.cubin is expected"]);
}

#[test]
fn with_scope_file_each_file_gets_a_list() {
    let shell = with_release();
    shell.expect(
        0,
        "check p-1.0.whl --arch '8.0 9.0' --scope file --write-config c.toml",
    );
    assert!(text(&shell, "c.toml").contains("file = \"hopper.fatbin\"\narch = \"9.0\""));
}

#[test]
fn a_recorded_warning_does_not_excuse_a_later_demand() {
    let shell = Shell::new();
    shell.expect(
        0,
        "check gated_traps.o --arch 9.0 --write-config fatbin.toml",
    );
    shell.expect(0, "check gated_traps.o --strict");
    shell.expect(1, "check gated_traps.o --scope kernel");
}

#[test]
fn what_is_excluded_stays_so_in_the_written_config() {
    let shell = Shell::new();
    shell.write("d/whole.so", fixture("whole.so"));
    shell.write("d/test_old.so", fixture("gap.so"));
    shell.expect(
        0,
        "check d --arch 9.0 --exclude test_* --write-config fatbin.toml",
    );
    assert!(text(&shell, "fatbin.toml").contains(r#"exclude = ["test_*"]"#));
    shell.expect(0, "check d");
}

#[test]
fn a_config_that_is_not_read_is_mentioned() {
    let shell = Shell::new();
    shell.write("fatbin.toml", "arch = '9.0'");
    shell.says(
        0,
        "check gap.so --no-debug",
        &["no GPU is checked", "fatbin.toml"],
    );
}
