//! `--name` in every command that has it. The spellings themselves are tested beside the matcher.

use crate::support::Shell;

/// The better match comes last, so that the worse ones must be taken back.
fn shell() -> Shell {
    let shell = Shell::new();
    let files = [
        ("k/1.ptx", ["_ZN2ns4usecEPf", "_Z5musecPf"]),
        ("k/2.ptx", ["_Z4usecPfi", "_Z5scaleILi4EEvPKf"]),
        ("k/3.ptx", ["_Z4usecPf", "_Z5scaleILi8EEvPKf"]),
    ];
    for (file, names) in files {
        let entries = names.map(|name| format!(".entry {name}()\n{{\n ret;\n}}\n"));
        shell.write(
            file,
            format!(".version 8.0\n.target sm_80\n{}", entries.concat()),
        );
    }
    shell
}

fn found(shell: &Shell, name: &str) -> String {
    shell.column(0, &format!("kernels k --name '{name}'"), "kernels", "name")
}

#[test]
fn a_whole_name_finds_that_kernel_alone() {
    let shell = shell();
    assert_eq!(found(&shell, "usec(float*)"), "_Z4usecPf");
    assert_eq!(
        found(&shell, "void scale<(int)8>(const float *)"),
        "_Z5scaleILi8EEvPKf"
    );
}

#[test]
fn a_name_without_its_namespace_is_found_when_nothing_matches_better() {
    let shell = shell();
    shell.remove("k/3.ptx");
    assert_eq!(found(&shell, "usec(float*)"), "_ZN2ns4usecEPf");
}

#[test]
fn a_word_is_still_a_regular_expression() {
    assert_eq!(
        found(&shell(), "usec"),
        "_ZN2ns4usecEPf _Z5musecPf _Z4usecPfi _Z4usecPf"
    );
}

#[test]
fn a_name_that_is_cut_short_finds_all_that_start_so() {
    assert_eq!(
        found(&shell(), "void scale<(int)4>(const fl..."),
        "_Z5scaleILi4EEvPKf"
    );
}

#[test]
fn a_worse_match_does_not_stand_in_for_one_that_another_filter_drops() {
    let shell = shell();
    let real = ".entry _Z4usecPf()\n{\n st.global.u32 [%rd1], 1;\n ret;\n}\n";
    shell.write("k/3.ptx", format!(".version 8.0\n.target sm_80\n{real}"));
    shell.expect(0, "kernels k --hollow --name 'ns::usec(float*)'");
    shell.expect(1, "kernels k --hollow --name 'usec(float*)'");
}

#[test]
fn every_command_suggests_the_nearest_name_on_a_miss() {
    let shell = shell();
    for command in [
        "kernels",
        "size",
        "extract -o out",
        "extract --stdout",
        "disasm --ptx",
    ] {
        shell.says(
            1,
            &format!("{command} k --name 'void skale<8>(float const*)'"),
            &["matches\nnote: did you mean 'void scale<8>(float const*)'?"],
        );
    }
    assert!(!shell.path("out").exists());
}

#[test]
fn a_broken_regular_expression_is_wrong_usage() {
    shell().says(2, "kernels k --name 'usec(a|b'", &["unclosed group"]);
}

#[test]
fn extract_writes_the_images_that_hold_the_kernel() {
    let shell = shell();
    let files = |name: &str| {
        let line = format!("extract k -o out --force --name '{name}'");
        shell.column(0, &line, "written", "file").replace('\\', "/")
    };
    assert_eq!(files("usec(float*)"), "k/3.ptx");
    assert_eq!(files("scale"), "k/2.ptx k/3.ptx");
    assert_eq!(files("scale<(int)4"), "k/2.ptx");

    let printed = shell.expect(0, "extract k --stdout --name 'usec(float*)'");
    assert_eq!(printed.as_bytes(), shell.read("k/3.ptx"));
}

#[test]
fn size_counts_only_that_kernels_bytes() {
    let shell = shell();
    let all = shell.json(0, "size k --by kernel");
    let mut rows = all["rows"].as_array().unwrap().iter();
    let own_row = rows.find(|row| row["name"] == "_Z4usecPf").unwrap();

    let named = shell.json(0, "size k --name 'usec(float*)'");
    assert_eq!(named["total"], own_row["stored_size"]);
    assert_eq!(named["rows"][0]["name"], "compute_80");
    assert_eq!(named["dropping"], serde_json::json!([]));
}

#[test]
fn each_name_in_a_narrow_table_finds_its_own_row_alone() {
    let shell = Shell::new();
    let line = "kernels templates.o --sort name";
    let table = shell.run_in_columns(80, line).stdout;
    let shown = table
        .lines()
        .filter_map(|row| Some(&row[row.find("tiled_product")?..]));
    let find = |name| {
        let line = format!("kernels templates.o --name '{name}'");
        shell.column(0, &line, "kernels", "name")
    };
    let found: Vec<_> = shown.map(find).collect();
    assert_eq!(found.join(" "), shell.column(0, line, "kernels", "name"));
}
