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
fn dwarf_is_printed_in_hex() {
    let shell = Shell::new();
    shell.says(
        0,
        "cuobjdump -elf a.sm_90.cubin",
        &[".section .debug_frame\n0xffffffff 0x00000024"],
    );
}

#[test]
fn a_damaged_attribute_is_an_error_that_names_the_file() {
    // The record that gives symbol 6, the kernel, its register count.
    const REGISTERS: &[u8] = &[4, 0x2f, 8, 0, 6, 0, 0, 0];

    let shell = Shell::new();
    let cubin = fixture("a.sm_90.cubin");
    let record = memchr::memmem::find(&cubin, REGISTERS).unwrap();
    for (field, fault) in [
        (0, "no known format"),
        (3, "cut short"),
        (5, "names a symbol"),
    ] {
        let mut damaged = cubin.clone();
        damaged[record + field] = 0x7f;
        shell.write("k.cubin", damaged);
        shell.says(1, "cuobjdump -elf k.cubin", &["k.cubin", fault]);
    }
}

#[test]
fn a_function_index_past_the_table_says_where_to_look() {
    let shell = Shell::new();
    shell.says(
        1,
        "cuobjdump -res-usage -findex 999 a.o",
        &["no symbol 999", "-elf"],
    );
}

#[test]
fn a_function_index_is_not_sought_in_a_cubin_without_functions() {
    Shell::new().says(
        0,
        "cuobjdump -res-usage -findex 6 whole.so",
        &["Function kb:", "arch = sm_75"],
    );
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
