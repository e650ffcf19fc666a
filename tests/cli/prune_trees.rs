//! `prune` on directories and on several paths.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Shell, fixture, record_row, tar};

const SITE: &str = "env/lib/python3.12/site-packages";

/// A library for 8.0 and 9.0, an object for 8.0 alone, a script, and links.
fn environment() -> Shell {
    let shell = Shell::new();
    shell.write(format!("{SITE}/p/libk.so.1"), fixture("whole.so"));
    shell.write(format!("{SITE}/p/old.o"), fixture("b.o"));
    shell.write("env/bin/run", "#!/bin/sh\n");
    set_mode(&shell, "env/bin/run", 0o750);
    set_mode(&shell, "env/bin", 0o710);
    symlink("libk.so.1", shell.path(format!("{SITE}/p/libk.so"))).unwrap();
    symlink("lib", shell.path("env/lib64")).unwrap();
    symlink("nowhere", shell.path("env/dangling")).unwrap();
    fs::create_dir(shell.path("env/empty")).unwrap();
    shell.expect(0, "prune whole.so --arch 9.0 -o pruned.so");
    shell
}

fn set_mode(shell: &Shell, name: &str, mode: u32) {
    fs::set_permissions(shell.path(name), Permissions::from_mode(mode)).unwrap();
}

fn inode(shell: &Shell, name: &str) -> u64 {
    shell.path(name).metadata().unwrap().ino()
}

#[derive(Debug, PartialEq)]
struct Entry {
    mode: u32,
    /// A file's hash or a link's target.
    content: Vec<u8>,
}

fn entries(shell: &Shell, root: &str) -> BTreeMap<PathBuf, Entry> {
    let mut entries = BTreeMap::new();
    let mut pending = vec![shell.path(root)];
    while let Some(path) = pending.pop() {
        let metadata = path.symlink_metadata().unwrap();
        let mut content = Vec::new();
        if metadata.is_symlink() {
            content = path
                .read_link()
                .unwrap()
                .into_os_string()
                .into_encoded_bytes();
        } else if metadata.is_file() {
            content = Sha256::digest(fs::read(&path).unwrap()).to_vec();
        } else {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        }
        let name = path.strip_prefix(shell.path(root)).unwrap().to_owned();
        let mode = metadata.mode();
        entries.insert(name, Entry { mode, content });
    }
    entries
}

#[test]
fn in_place_changes_only_the_files_that_serve_the_gpu() {
    let shell = environment();
    let mut expected = entries(&shell, "env");
    let library = PathBuf::from("lib/python3.12/site-packages/p/libk.so.1");
    expected.get_mut(&library).unwrap().content = Sha256::digest(shell.read("pruned.so")).to_vec();

    let report = shell.json(0, "prune env --arch 9.0 --in-place");
    assert_eq!(entries(&shell, "env"), expected);
    assert_eq!(report["files_without_device_code"], 1);
    let files = report["files"].as_array().unwrap();
    let statuses: Vec<_> = files.iter().map(|file| &file["status"]).collect();
    assert_eq!(statuses, ["changed", "nothing-for-gpus"]);
    for (key, library) in [("before", "whole.so"), ("after", "pruned.so")] {
        let sum = shell.read(library).len() + shell.read("b.o").len();
        assert_eq!(report[key], sum);
    }
}

#[test]
fn a_second_run_writes_nothing() {
    let shell = environment();
    let library = format!("{SITE}/p/libk.so.1");
    shell.expect(0, "prune env --arch 9.0 --in-place");
    let first = inode(&shell, &library);
    for path in ["env", &library] {
        let line = format!("prune {path} --arch 9.0 --in-place");
        shell.says(0, &line, &["nothing to change"]);
        assert_eq!(inode(&shell, &library), first);
    }
}

#[test]
fn a_dry_run_gives_the_sizes_of_the_real_one_and_writes_nothing() {
    let shell = environment();
    let before = entries(&shell, "env");
    let dry = shell.json(0, "prune env --arch 9.0 --dry-run -o out");
    assert_eq!(entries(&shell, "env"), before);
    assert!(!shell.path("out").exists());
    let real = shell.json(0, "prune env --arch 9.0 -o out");
    assert_eq!(dry["files"], real["files"]);
}

#[test]
fn the_output_is_a_full_copy_with_links_modes_and_times() {
    let shell = environment();
    fs::hard_link(shell.path("env/bin/run"), shell.path("env/run")).unwrap();
    let script = fs::File::open(shell.path("env/run")).unwrap();
    script.set_modified(std::time::UNIX_EPOCH).unwrap();
    set_mode(&shell, "env/empty", 0o555);
    let before = entries(&shell, "env");

    for _ in 0..2 {
        shell.expect(0, "prune env --arch 9.0 -o new/out");
    }
    assert_eq!(entries(&shell, "env"), before);
    shell.expect(0, "prune env --arch 9.0 --in-place");
    assert_eq!(entries(&shell, "new/out"), entries(&shell, "env"));

    let copy = shell.path("new/out/run").metadata().unwrap();
    assert_eq!((copy.mtime(), copy.nlink()), (0, 2));
    assert_ne!(copy.ino(), inode(&shell, "env/run"));
}

#[test]
fn several_paths_go_into_the_output_under_their_own_names() {
    let shell = environment();
    shell.expect(0, "prune env/ whole.so --arch 9.0 -o out");
    assert_eq!(shell.read("out/whole.so"), shell.read("pruned.so"));
    assert_eq!(shell.read("out/env/bin/run"), b"#!/bin/sh\n");

    shell.write("other/whole.so", fixture("whole.so"));
    let line = "prune whole.so other/whole.so --arch 9.0 -o refused";
    shell.says(2, line, &["this name too"]);
}

#[test]
fn the_output_may_not_overlap_the_input() {
    let shell = environment();
    symlink("env/lib", shell.path("shortcut")).unwrap();
    let before = entries(&shell, "env");
    shell.says(2, "prune env --arch 9.0 -o ./env", &["--in-place"]);
    for arguments in [
        "env -o env/small",
        "env -o shortcut/small",
        "env/lib -o env",
    ] {
        let line = format!("prune {arguments} --arch 9.0");
        shell.says(2, &line, &["one inside the other"]);
    }
    // A link in an older output must not lead the copy into the input.
    fs::create_dir(shell.path("out")).unwrap();
    symlink("../env/lib", shell.path("out/lib")).unwrap();
    shell.says(2, "prune env --arch 9.0 -o out", &["out/lib"]);
    assert_eq!(entries(&shell, "env"), before);
}

#[test]
fn hard_links_inside_stay_linked_and_those_outside_keep_the_old_content() {
    let shell = environment();
    let library = format!("{SITE}/p/libk.so.1");
    for name in ["env/twin.so", "cached.so"] {
        fs::hard_link(shell.path(&library), shell.path(name)).unwrap();
    }
    let line = "prune env env/lib --arch 9.0 --in-place";
    shell.says(0, line, &["Rewrote 1 file"]);
    assert_eq!(shell.read("cached.so"), fixture("whole.so"));
    assert_eq!(shell.read("env/twin.so"), shell.read("pruned.so"));
    assert_eq!(inode(&shell, "env/twin.so"), inode(&shell, &library));
    assert_eq!(shell.path(&library).metadata().unwrap().nlink(), 2);
}

#[test]
fn a_link_out_of_the_tree_is_named_and_not_followed() {
    let shell = environment();
    shell.write("cache/k.so", fixture("whole.so"));
    symlink("../cache/k.so", shell.path("env/cached.so")).unwrap();
    symlink("../a.ptx.txt", shell.path("env/python")).unwrap();
    shell.write("a.ptx.txt", "no device code");
    let printed = shell.expect(0, "prune env --arch 9.0 --in-place");
    assert_eq!(shell.read("cache/k.so"), fixture("whole.so"));
    assert!(printed.contains("env/cached.so: not followed"), "{printed}");
    assert!(!printed.contains("env/python"), "{printed}");
}

#[test]
fn a_tree_of_links_to_a_cache_is_not_said_to_have_no_device_code() {
    let shell = Shell::new();
    shell.write("cache/k.so", fixture("whole.so"));
    shell.write("env/k.py", "pass");
    symlink("../cache/k.so", shell.path("env/k.so")).unwrap();
    let phrases = ["env/k.so: not followed", "no device code of its own"];
    shell.says(1, "prune env --arch 9.0 --in-place", &phrases);
    assert_eq!(shell.read("cache/k.so"), fixture("whole.so"));
}

#[test]
fn a_run_that_failed_does_not_say_that_there_was_nothing_to_change() {
    let shell = environment();
    let line = "prune env --arch 9.0 --in-place";
    shell.expect(0, line);
    shell.write("env/half.so", &fixture("whole.so")[..9000]);
    shell.says(2, line, &["env: no file was changed"]);
}

#[test]
fn a_gpu_that_nothing_serves_stops_the_whole_run() {
    let shell = environment();
    let before = entries(&shell, "env");
    for flag in ["--in-place", "-o out"] {
        let line = format!("prune env --arch 7.5,9.0 {flag}");
        shell.says(1, &line, &["nothing in it serves sm_75"]);
    }
    assert_eq!(entries(&shell, "env"), before);
    assert!(!shell.path("out").exists());
    shell.says(
        1,
        "prune env/bin --arch 9.0 --in-place",
        &["no device code"],
    );
}

#[test]
fn a_damaged_file_is_an_error_that_does_not_hold_up_the_rest() {
    let shell = environment();
    let half = &fixture("whole.so")[..9000];
    shell.write("env/half.so", half);
    shell.says(2, "prune env --arch 9.0 -o out", &["env/half.so"]);
    assert_eq!(shell.read("out/half.so"), half);
    let library = "out/lib/python3.12/site-packages/p/libk.so";
    assert_eq!(shell.read(library), shell.read("pruned.so"));
    shell.expect(0, "prune env --arch 9.0 --dry-run --exclude half.so");
}

#[test]
fn what_is_excluded_is_copied_as_it_is() {
    let shell = environment();
    shell.write("env/keep/k.so", fixture("whole.so"));
    shell.expect(0, "prune env --arch 9.0 -o out --exclude keep");
    shell.expect(0, "prune env --arch 9.0 --in-place --exclude keep");
    assert_eq!(shell.read("env/keep/k.so"), fixture("whole.so"));
    assert_eq!(entries(&shell, "out"), entries(&shell, "env"));
}

#[test]
fn a_file_that_cannot_be_rewritten_is_an_error_only_when_it_is_named() {
    let shell = environment();
    shell.write("env/k.tar", tar(&[("k.so", &fixture("whole.so"))]));
    shell.write("env/docs.tar", tar(&[("k.txt", b"text")]));
    let printed = shell.expect(0, "prune env --arch 9.0 --dry-run");
    assert!(
        printed.contains("1 file that cannot be rewritten"),
        "{printed}"
    );
    assert!(!printed.contains("docs.tar"), "{printed}");
    shell.says(2, "prune env/k.tar a.o --arch 9.0 --dry-run", &["k.tar"]);
}

fn record(library: &[u8]) -> String {
    let row = record_row("p/libk.so.1", library);
    format!("p/x.py,sha256=kept,2\r\n{row}\r\np-1.dist-info/RECORD,,\r\n")
}

#[test]
fn an_installed_record_stays_true_wherever_the_run_starts() {
    let name = format!("{SITE}/p-1.dist-info/RECORD");
    let library = format!("{SITE}/p/libk.so");
    for start in ["env", "env/lib64/python3.12/site-packages/p", &library] {
        let shell = environment();
        let old = record(&fixture("whole.so"));
        shell.write(&name, &old);
        fs::hard_link(shell.path(&name), shell.path("cached-record")).unwrap();
        shell.expect(0, &format!("prune {start} --arch 9.0 --in-place"));
        assert_eq!(
            shell.read(&name),
            record(&shell.read("pruned.so")).as_bytes()
        );
        assert_eq!(shell.read("cached-record"), old.as_bytes());
    }
}

/// As conda writes it for a library, a link to that, and a `RECORD`.
fn conda_meta(library: &[u8]) -> Value {
    let entry = |name: &str, kind: &str, content: &[u8]| {
        let hash: String = Sha256::digest(content)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        json!({"_path": format!("lib/python3.12/site-packages/{name}"), "path_type": kind,
               "sha256": hash, "sha256_in_prefix": hash, "size_in_bytes": content.len()})
    };
    json!({"name": "p", "version": "1", "paths_data": {"paths_version": 1, "paths": [
        entry("p/libk.so.1", "hardlink", library),
        entry("p/libk.so", "softlink", library),
        entry("p/old.o", "hardlink", &fixture("b.o")),
        entry("p-1.dist-info/RECORD", "hardlink", record(library).as_bytes()),
    ]}})
}

#[test]
fn conda_meta_stays_true_in_place_and_in_a_copy() {
    let shell = environment();
    let old = format!("{:#}\n", conda_meta(&fixture("whole.so")));
    let new = format!("{:#}\n", conda_meta(&shell.read("pruned.so")));
    shell.write("env/conda-meta/p-1-0.json", &old);
    let name = format!("{SITE}/p-1.dist-info/RECORD");
    shell.write(name, record(&fixture("whole.so")));
    let text = |root| String::from_utf8(shell.read(&format!("{root}/conda-meta/p-1-0.json")));

    shell.expect(0, "prune env --arch 9.0 -o out");
    assert_eq!((text("env"), text("out")), (Ok(old), Ok(new)));
    shell.expect(0, "prune env --arch 9.0 --in-place");
    assert_eq!(entries(&shell, "env"), entries(&shell, "out"));
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    let shell = environment();
    shell.write("env/conda-meta/p-1-0.json", "{");
    let line = "prune env --arch 9.0 --in-place";
    shell.says(0, line, &["p-1-0.json: not updated"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_run_leaves_whole_files_and_the_next_one_finishes() {
    let shell = environment();
    let name = format!("{SITE}/p-1.dist-info/RECORD");
    shell.write(&name, record(&fixture("whole.so")));
    let before = entries(&shell, "env");
    // The kernel kills a process that writes past its limit on the size of files.
    let script = "ulimit -c 0; ulimit -f 4; exec \"$0\" prune env --arch 9.0 --in-place";
    let run = std::process::Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_fatbin")])
        .current_dir(shell.path(""))
        .output();
    assert_eq!(run.unwrap().status.code(), None);
    assert_eq!(entries(&shell, "env"), before);

    shell.expect(0, "prune env --arch 9.0 --in-place");
    assert_eq!(
        shell.read(&name),
        record(&shell.read("pruned.so")).as_bytes()
    );
}

#[test]
fn a_gpu_that_needs_jit_gets_one_warning_for_all_files() {
    let shell = Shell::new();
    let line = "prune plain.fatbin a.o --arch 9.0,12.0 --dry-run";
    assert_eq!(
        shell.column(0, line, "warnings", "kind/arch/files"),
        r#"jit/sm_120/["a.o","plain.fatbin"]"#
    );
    shell.says(0, line, &["warning: sm_120 will run 2 containers by JIT"]);
}

#[test]
fn the_summary_of_a_tree() {
    let shell = environment();
    shell.write("env/k.a", fixture("bsd.a"));
    shell.write("env/k.cubin", fixture("a.sm_90.cubin"));
    shell.remove(&format!("{SITE}/p/libk.so.1"));
    shell.snapshot("prune_tree", "prune env --arch 9.0 --in-place");
}
