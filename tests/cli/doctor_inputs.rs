//! How `doctor` finds the GPU, the environment, and what a program or a process loads.

use serde_json::Value;

use crate::doctor::{SITE, install};
use crate::support::{Shell, fixture, words, zip};

/// The JSON of a run with these variables set.
fn json_with(shell: &Shell, variables: &[(&str, &str)], line: &str) -> Value {
    let mut command = shell.command(words(&format!("{line} --json")));
    let output = command.envs(variables.iter().copied()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap()
}

fn with_package() -> Shell {
    let shell = Shell::new();
    install(&shell, "k", &[("_C.so", fixture("whole.so"))]);
    shell
}

#[test]
fn with_no_gpu_and_no_environment_it_says_what_to_pass() {
    let phrases = ["pass the path of an environment", "--pid", "--arch h100"];
    Shell::new().says(2, "doctor", &phrases);
}

#[cfg(unix)]
#[test]
fn with_no_arguments_it_asks_about_this_machine() {
    let shell = with_package();
    shell.install("nvidia-smi", "echo 9.0, 535.104.05, NVIDIA H100");
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        let report = json_with(&shell, &[(variable, "env")], "doctor");
        assert_eq!(report["packages"][0]["cause"], "driver-too-old");
    }
    let report = json_with(&shell, &[("VIRTUAL_ENV", "env")], "doctor --driver 580");
    assert_eq!(report["packages"][0]["verdict"], "ok");
}

#[cfg(unix)]
#[test]
fn the_python_on_the_path_counts_only_if_it_has_an_environment() {
    let shell = with_package();
    shell.install("python3", "echo env");
    assert_eq!(
        shell.column(0, "doctor --arch 9.0", "packages", "name"),
        "k"
    );
    shell.remove("env/pyvenv.cfg");
    shell.says(2, "doctor --arch 9.0", &["no virtual or conda environment"]);
}

#[test]
fn a_conda_environment_is_read_without_its_cache_and_its_children() {
    let shell = Shell::new();
    let manifest = r#"{"name": "libk", "version": "2.1", "files": ["lib/libk.so.2"]}"#;
    shell.write("base/conda-meta/libk-2.1-0.json", manifest);
    shell.write("base/lib/libk.so.2", fixture("whole.so"));
    shell.write("base/pkgs/libk-1/lib/libk.so.1", fixture("rdc_old.so"));
    shell.write("base/envs/other/lib/libk.so.1", fixture("rdc_old.so"));
    let rows = shell.column(0, "doctor base --arch 9.0", "packages", "name/version");
    assert_eq!(rows, "libk/2.1");
}

#[test]
fn a_wheel_is_a_package_unless_it_lies_in_an_environment() {
    let shell = with_package();
    let wheel = zip(&[("w/_C.so", &fixture("rdc_old.so"))]);
    shell.write("dist/my_w-3.0-py3-none-any.whl", &wheel);
    shell.write(format!("{SITE}/k/my_w-3.0-py3-none-any.whl"), &wheel);
    let rows = shell.column(1, "doctor dist env --arch 9.0", "packages", "name/version");
    assert_eq!(rows, "my-w/3.0 k/1.0");
}

#[test]
fn excluded_files_are_passed_over() {
    let shell = with_package();
    install(&shell, "old", &[("_C.so", fixture("rdc_old.so"))]);
    let line = "doctor env --arch 9.0 --exclude old";
    assert_eq!(shell.column(0, line, "packages", "name"), "k");
}

#[cfg(unix)]
#[test]
fn an_editable_install_is_followed_to_its_source_tree() {
    let shell = with_package();
    shell.write("my src/ext/_C.so", fixture("rdc_old.so"));
    shell.write("my src/.tox/_C.so", fixture("whole.so"));
    let url = format!("file://{}/my%20src", shell.path("").display());
    let origin = format!(r#"{{"url": "{url}", "dir_info": {{"editable": true}}}}"#);
    let pointer = "ext-0.1.dist-info/direct_url.json";
    shell.write(format!("{SITE}/{pointer}"), origin);
    shell.write(
        format!("{SITE}/ext-0.1.dist-info/RECORD"),
        format!("{pointer},,"),
    );
    let rows = shell.column(1, "doctor env --arch 9.0", "packages", "name/verdict");
    assert_eq!(rows, "ext/fails k/ok");
}

#[test]
fn the_base_pythons_packages_count_where_the_environment_uses_them() {
    let shell = with_package();
    shell.write("usr/lib/python3.12/site-packages/s.so", fixture("whole.so"));
    for (inherits, names) in [("false", "k"), ("true", "s.so k")] {
        let config = format!("home = usr/bin\ninclude-system-site-packages = {inherits}\n");
        shell.write("env/pyvenv.cfg", config);
        assert_eq!(
            shell.column(0, "doctor env --arch 9.0", "packages", "name"),
            names
        );
    }
}

/// The expected answers are those of this machine's own loader.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod loader {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    /// Builds `app`, which needs `lib/libmid.so`, which needs `libk.so`. There is one of those in
    /// each of `one` and `two`. `app` prints which it got, and waits for its input to end.
    fn build(app_flags: &str, mid_flags: &str) -> Shell {
        let shell = Shell::new();
        let bytes: Vec<_> = fixture("a.sm_80.cubin").iter().map(u8::to_string).collect();
        let cubin = format!("const unsigned char cubin[] = {{{}}};", bytes.join(","));
        for place in ["one", "two"] {
            let source = format!("{cubin} const char *k(void) {{ return \"{place}\"; }}");
            shell.write(format!("{place}/k.c"), source);
            shell.compile(&format!("-shared -fPIC {place}/k.c -o {place}/libk.so"));
        }
        shell.write(
            "lib/mid.c",
            "const char *k(void); const char *mid(void) { return k(); }",
        );
        shell.compile(&format!(
            "-shared -fPIC lib/mid.c -o lib/libmid.so -Lone -lk {mid_flags}"
        ));
        let main = "#include <unistd.h>\nconst char *mid(void);
            int main(void) { char c; return write(1, mid(), 3) != 3 || read(0, &c, 1); }";
        shell.write("app.c", main);
        shell.compile(&format!(
            "app.c -o app -Llib -lmid -Wl,-rpath-link,one {app_flags}"
        ));
        shell
    }

    const RPATH: &str = "-Wl,--disable-new-dtags,-rpath,";
    const RUNPATH: &str = "-Wl,--enable-new-dtags,-rpath,";

    #[track_caller]
    fn assert_loads(shell: &Shell, program: &str, library_path: &str, expected: &str) {
        let mut app = Command::new(shell.path(program));
        app.current_dir(shell.path(""))
            .env("LD_LIBRARY_PATH", library_path);
        assert_eq!(app.output().unwrap().stdout, expected.as_bytes());

        let line = format!("doctor {program} --arch 8.0");
        let report = json_with(shell, &[("LD_LIBRARY_PATH", library_path)], &line);
        if expected.is_empty() {
            assert_eq!(report["libraries"], Value::Array(Vec::new()));
            assert!(
                report["notes"]
                    .to_string()
                    .contains("links to libk.so, which was not found")
            );
        } else {
            let file = report["libraries"][0]["file"].as_str().unwrap();
            assert!(file.ends_with(&format!("/{expected}/libk.so")), "{file}");
            // The C library is found too, through the system's cache.
            assert_eq!(report["notes"], Value::Array(Vec::new()));
        }
    }

    #[test]
    fn an_rpath_is_inherited_and_comes_before_the_library_path() {
        let shell = build(&format!("{RPATH}$ORIGIN/lib:${{ORIGIN}}/one"), "");
        assert_loads(&shell, "app", "two", "one");
    }

    #[test]
    fn a_runpath_is_not_inherited() {
        let shell = build(&format!("{RUNPATH}$ORIGIN/lib:$ORIGIN/one"), "");
        assert_loads(&shell, "app", "", "");
    }

    #[test]
    fn a_runpath_hides_every_rpath_and_comes_after_the_library_path() {
        let app_flags = format!("{RPATH}$ORIGIN/lib:$ORIGIN/one");
        let shell = build(&app_flags, &format!("{RUNPATH}$ORIGIN/../two"));
        assert_loads(&shell, "app", "", "two");
        assert_loads(&shell, "app", "one", "one");
    }

    #[test]
    fn a_programs_origin_is_where_its_link_leads() {
        let shell = build(&format!("{RPATH}$ORIGIN/lib:$ORIGIN/one"), "");
        std::os::unix::fs::symlink("../app", shell.path("two/link")).unwrap();
        assert_loads(&shell, "two/link", "", "one");
    }

    #[test]
    fn a_library_for_another_machine_is_passed_over() {
        let shell = build(&format!("{RUNPATH}$ORIGIN/lib"), "");
        shell.write("one/libk.so", fixture("legacy_elf32.so"));
        assert_loads(&shell, "app", "one:two", "two");
    }

    #[test]
    fn a_process_is_judged_by_what_it_has_mapped() {
        let shell = build(&format!("{RPATH}$ORIGIN/lib:$ORIGIN/two"), "");
        let mut app = Command::new(shell.path("app"));
        let mut app = app
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        app.stdout.take().unwrap().read_exact(&mut [0; 3]).unwrap();
        let line = format!("doctor --pid {} --arch 9.0", app.id());
        shell.says(1, &line, &["Fails: libk.so", "error 209"]);

        shell.remove("two/libk.so");
        shell.says(1, &line, &["two/libk.so: replaced or deleted"]);
        drop(app.stdin.take());
        app.wait().unwrap();
        shell.says(2, &line, &["there is no process"]);
    }
}
