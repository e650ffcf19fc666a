//! The JSON that Triton's cache keeps beside each cubin.

use crate::support::Shell;

/// Some of what Triton 3.9 writes, with the name of a kernel of ours.
const METADATA: &str = r#"{"target": {"backend": "cuda", "arch": 90, "warp_size": 32},
    "num_warps": 4, "num_ctas": 1, "num_stages": 4, "maxnreg": null, "triton_version": "3.9.0",
    "shared": 131072, "tmem_size": 0, "name": "ka"}"#;
const KEYS: &str = "block_size/dynamic_shared/blocks_per_sm/occupancy";

fn with_cache(metadata: &str) -> Shell {
    let shell = Shell::new();
    shell.write("cache/HASH/ka.cubin", shell.read("a.sm_90.cubin"));
    shell.write("cache/HASH/ka.json", metadata);
    shell
}

#[test]
fn occupancy_is_for_the_recorded_launch() {
    let shell = with_cache(METADATA);
    // An H100 has 228 KiB of shared memory and 64 warps in each SM.
    assert_eq!(
        shell.column(0, "kernels cache", "kernels", KEYS),
        "128/131072/1/0.0625"
    );
    shell.says(0, "kernels cache", &["131072 B", "6% shared", "Triton"]);
}

#[test]
fn flags_go_before_the_record() {
    let shell = with_cache(METADATA);
    let column = |flags| shell.column(0, &format!("kernels cache {flags}"), "kernels", KEYS);
    assert_eq!(column("--dynamic-shared 0"), "128/0/16/1.0");
    assert_eq!(column("--block-size 256"), "256/131072/1/0.125");
}

#[test]
fn a_record_that_is_of_no_use_is_noted() {
    for (metadata, cause) in [
        (&METADATA[..40], "not valid JSON"),
        (
            &METADATA.replace("131072", "null"),
            "not as Triton writes it",
        ),
        (&METADATA.replace("\"ka\"", "\"kb\""), "the cubin lacks"),
    ] {
        with_cache(metadata).says(0, "kernels cache", &["ka.json", cause, "100%"]);
    }
}

#[test]
fn another_programs_json_is_passed_over() {
    let shell = with_cache(r#"{"name": "ka", "shared": 131072}"#);
    assert_eq!(
        shell.column(0, "kernels cache", "kernels", KEYS),
        "256/0/8/1.0"
    );
    assert_eq!(shell.run("kernels cache").stderr, "");
}
