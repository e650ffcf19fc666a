//! Stepping around files with `--exclude`.

use crate::support::{Shell, ar, fixture, tar, zip};

const PAGE: &[u8] = b"<html>404";

#[test]
fn every_reading_command_steps_around_an_excluded_file() {
    let shell = Shell::new();
    shell.write("d/k.fatbin", fixture("v1.fatbin"));
    shell.write("d/libbad.so", PAGE);
    for command in [
        "info d",
        "list d",
        "kernels d",
        "symbols d",
        "size d",
        "select d --arch 9.0",
        "check d --arch 9.0",
        "diff d d",
        "extract d -o out",
        "pack d -o packed.fatbin",
    ] {
        shell.says(2, command, &["libbad.so"]);
        shell.remove("out");
        shell.expect(0, &format!("{command} --exclude 'libbad.*'"));
    }
}

#[test]
fn a_glob_names_files_directories_archives_and_members() {
    let shell = Shell::new();
    let object = fixture("b.o");
    let library = ar(&[("x.o", &object), ("y.o", &object)]);
    shell.write("d/k.o", &object);
    shell.write("d/tests/t.o", &object);
    shell.write("d/p.whl", zip(&[("p/libk.a", &library)]));
    shell.write("d/s.tar", tar(&[("tests/u.o", &object)]));
    let (k, t, u) = ("d/k.o", "d/tests/t.o", "d/s.tar!tests/u.o");
    let (x, y) = ("d/p.whl!p/libk.a!x.o", "d/p.whl!p/libk.a!y.o");
    for (globs, left) in [
        ("tests", &[k, x, y][..]),
        ("tests/", &[k, x, y]),
        ("./d/tests/*", &[k, x, y, u]),
        ("*.whl --exclude *.tar", &[k, t]),
        ("p.whl!p", &[k, u, t]),
        (x, &[k, y, u, t]),
        ("d/**/t.o", &[k, x, y, u]),
        ("d*t.o", &[k, x, y, u, t]),
    ] {
        let listed = shell.column(0, &format!("list d --exclude {globs}"), "images", "file");
        assert_eq!(listed, left.join(" "), "{globs}");
    }
}

#[test]
fn a_directory_above_the_given_path_excludes_nothing() {
    let shell = Shell::new();
    shell.write("tests/dist/k.so", fixture("gap.so"));
    shell.says(1, "check tests/dist --arch 9.0 --exclude tests", &["b.cu"]);
    shell.expect(0, "list ./tests/dist/.. --exclude .*");
}

#[test]
fn a_check_of_nothing_but_excluded_files_fails() {
    let shell = Shell::new();
    shell.expect(0, "check whole.so gap.so --arch 9.0 --exclude gap.so");
    let line = "check gap.so --arch 9.0 --exclude *.so --verbose";
    shell.says(1, line, &["gap.so: not read: it is excluded"]);
}

#[test]
fn prune_copies_an_excluded_member() {
    let shell = Shell::new();
    let object = fixture("a.o");
    let library = ar(&[("x.o", &object), ("y.o", &object)]);
    shell.write("p.whl", zip(&[("p/libk.a", &library), ("p/bad.so", PAGE)]));
    let flags = "--exclude bad.so --exclude p/libk.a!y.o";
    shell.expect(0, &format!("prune p.whl --arch 9.0 -o q.whl {flags}"));
    assert_eq!(
        shell.column(2, "list q.whl --kind cubin", "images", "arch"),
        "sm_90 sm_80 sm_90"
    );
}

#[cfg(unix)]
#[test]
fn an_excluded_name_does_not_hide_the_same_file_under_another() {
    let shell = Shell::new();
    shell.write("d/a.so", fixture("gap.so"));
    std::fs::hard_link(shell.path("d/a.so"), shell.path("d/b.so")).unwrap();
    shell.says(1, "check d --arch 9.0 --exclude a.so", &["b.so"]);
}
