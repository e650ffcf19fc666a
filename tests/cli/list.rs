//! `list`.

use crate::support::{Shell, fixture};

#[test]
fn a_bare_number_matches_every_kind_and_a_label_only_itself() {
    let shell = Shell::new();
    assert_eq!(shell.archs("gap.so --arch 90"), "compute_90 sm_90");
    assert_eq!(shell.archs("gap.so --arch compute_90"), "compute_90");
}

#[test]
fn a_gpu_filter_gives_what_the_gpu_takes() {
    let shell = Shell::new();
    assert_eq!(shell.archs("gap.so --for 8.6"), "sm_80 sm_80");
}

#[test]
fn containers_are_chosen_by_number() {
    let shell = Shell::new();
    assert_eq!(shell.archs("gap.so --container 1"), "sm_80");
}

#[test]
fn roles_and_kinds_are_chosen_in_any_letter_case() {
    let shell = Shell::new();
    assert_eq!(
        shell.archs("rdc_old.so --role relocatable --kind CUBIN"),
        "sm_80 sm_80"
    );
}

#[test]
fn a_filter_that_matches_nothing_says_so() {
    let shell = Shell::new();
    shell.says(1, "list gap.so --arch 75", &["no image matches"]);
}

#[test]
fn every_codec_and_host_gives_the_same_images() {
    let shell = Shell::new();
    for name in [
        "plain.fatbin",
        "lz4.fatbin",
        "zstd.fatbin",
        "group.fatbin",
        "a.o",
        "windows.obj",
        "windows.dll",
        "windows.lib",
        "macos.o",
    ] {
        let cubin = shell
            .command([
                "extract",
                name,
                "--container",
                "0",
                "--arch",
                "sm_90",
                "--stdout",
            ])
            .output()
            .unwrap();
        assert_eq!(cubin.stdout, fixture("a.sm_90.cubin"), "{name}");
    }
}

#[test]
fn labels_keep_their_suffixes() {
    let shell = Shell::new();
    assert_eq!(
        shell.archs("suffixes.fatbin"),
        "sm_90a compute_100f sm_100f sm_120a"
    );
}

#[test]
fn a_library_member_is_named_with_its_source() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "list bsd.a --kind cubin", "images", "file/source"),
        "bsd.a!a.o/a.cu bsd.a!a.o/a.cu bsd.a!b.o/b.cu"
    );
}
