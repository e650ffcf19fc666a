//! What `prune` reports, and its choices beyond the registered NVIDIA containers.

use serde_json::Value;

use crate::support::{Shell, fixture};

fn sum(report: &Value, key: &str) -> u64 {
    let targets = report["targets"].as_array().unwrap();
    targets.iter().map(|row| row[key].as_u64().unwrap()).sum()
}

#[test]
fn compression_alone_drops_nothing_and_reports_what_it_saves() {
    let shell = Shell::new();
    let report = shell.json(0, "prune plain.fatbin --compress zstd -o out");
    assert_eq!(shell.archs("out"), shell.archs("plain.fatbin"));
    let saving = shell.read("plain.fatbin").len() - shell.read("out").len();
    assert!(saving > 1000);
    assert_eq!(sum(&report, "compression_saving"), saving as u64);
    assert_eq!(sum(&report, "dropped"), 0);

    let printed = shell.expect(0, "prune plain.fatbin --compress zstd --dry-run");
    let row = printed.lines().find(|line| line.starts_with("sm_90"));
    assert!(row.unwrap().ends_with(" kB"), "{printed}");
}

#[test]
fn an_empty_list_is_not_taken_for_compression_alone() {
    Shell::new().expect(2, "prune plain.fatbin --arch '' --compress zstd --dry-run");
}

#[test]
fn a_missing_destination_names_all_three() {
    let phrases = ["-o OUT", "--in-place", "--dry-run"];
    Shell::new().says(2, "prune plain.fatbin --arch 9.0", &phrases);
}

#[test]
fn what_is_left_adds_up_to_the_new_size() {
    let shell = Shell::new();
    for file in ["whole.so", "windows.dll", "bsd.a", "a.sm_80.cubin"] {
        let report = shell.json(0, &format!("prune {file} --arch 8.0 -o out"));
        let left = report["files"][0]["left"].as_object().unwrap();
        let total: u64 = left.values().filter_map(Value::as_u64).sum();
        assert_eq!(total, shell.read("out").len() as u64, "{file}");
        shell.remove("out");
    }
    let report = shell.json(0, "prune windows.dll --arch 8.0 --dry-run");
    let zeros = report["files"][0]["left"]["zeros"].as_u64().unwrap();
    assert!(zeros >= sum(&report, "dropped_size"));
}

/// A blob in which the program's own code would look for these containers.
fn embed(shell: &Shell, names: &[&str]) {
    let mut blob = vec![1; 64];
    for name in names {
        blob.extend(fixture(name));
        blob.extend([1; 64]);
    }
    shell.write("blob", blob);
}

#[test]
fn embedded_containers_are_pruned_only_on_request() {
    let shell = Shell::new();
    embed(&shell, &["plain.fatbin"]);
    shell.says(
        0,
        "prune blob --arch 8.0 -o out",
        &["--embedded would drop"],
    );
    assert_eq!(shell.read("out"), shell.read("blob"));
    shell.expect(0, "prune blob --arch 8.0 --embedded -o out");
    assert_eq!(shell.archs("out"), "sm_80");
}

#[test]
fn embedded_lto_ir_stays_where_the_gpu_can_link_it() {
    let shell = Shell::new();
    embed(&shell, &["lto.fatbin"]);
    shell.expect(0, "prune blob --arch 9.0 --embedded -o out");
    assert_eq!(shell.archs("out"), "lto_90 sm_90");
    shell.expect(0, "prune blob --arch 9.0 --embedded --keep-ptx -o out");
    assert_eq!(shell.archs("out"), shell.archs("blob"));
}

#[test]
fn hip_spirv_stays_where_it_is_taken_or_asked_for() {
    let shell = Shell::new();
    for (flags, kept) in [
        ("--arch gfx942", "gfx942"),
        ("--arch gfx942 --keep-ptx", "amdgcnspirv gfx942"),
        ("--arch gfx1100", "amdgcnspirv"),
    ] {
        // The fixture is packed so tightly that only a compressed bundle can be smaller.
        let line = format!("prune hip_spirv.bundle {flags} --compress zstd -o out");
        shell.expect(0, &line);
        let archs = shell.archs("out");
        let mut archs: Vec<_> = archs.split(' ').collect();
        archs.sort_unstable();
        assert_eq!(archs.join(" "), kept, "{flags}");
    }
}
