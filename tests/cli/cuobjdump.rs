//! Where the cuobjdump mode differs from NVIDIA's. `tests/reference` holds the rest to its text.

use crate::support::{Shell, ar, fixture};

#[test]
fn a_library_may_have_members_that_are_not_objects() {
    let shell = Shell::new();
    shell.write(
        "text.a",
        ar(&[("README", b"odd"), ("b.o", &fixture("b.o"))]),
    );
    shell.says(
        0,
        "cuobjdump -lelf text.a",
        &["ELF file    1: text.1.sm_80.cubin"],
    );
}

#[test]
fn windows_files_are_read_anywhere() {
    let shell = Shell::new();
    shell.says(
        0,
        "cuobjdump -lelf windows.dll",
        &["ELF file    4: windows.4.sm_90.cubin"],
    );
}

#[test]
fn several_inputs_are_refused() {
    let shell = Shell::new();
    shell.says(1, "cuobjdump -lelf a.o b.o", &["one input file"]);
}

#[test]
fn an_unsupported_flag_names_what_to_use() {
    let shell = Shell::new();
    shell.says(1, "cuobjdump -elf a.o", &["readelf"]);
}

#[test]
fn a_missing_nvdisasm_says_how_to_get_it() {
    let shell = Shell::new();
    shell.says(
        1,
        "cuobjdump -sass a.o",
        &["pip install nvidia-cuda-nvdisasm"],
    );
}

#[test]
fn no_device_code_has_nvidias_status() {
    let shell = Shell::new();
    shell.says(
        255,
        "cuobjdump -lelf a.ptx",
        &["does not contain device code"],
    );
}

#[test]
fn the_version_names_the_release_that_is_followed() {
    let shell = Shell::new();
    shell.says(0, "cuobjdump -V", &["release 13.5"]);
}
