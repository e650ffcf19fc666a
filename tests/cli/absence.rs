//! "No device code" and "no kernels" come only from structures that were read and found sound.

use crate::support::{FATBIN_MAGIC, Shell, fixture};

#[test]
fn a_library_whose_tail_is_zeros_is_damaged_with_or_without_device_code() {
    let shell = Shell::new();
    shell.write("k.c", "int answer(void) { return 42; }");
    shell.compile("-shared -fPIC k.c -o cpu.so");
    for name in ["gap.so", "cpu.so"] {
        let mut library = shell.read(name);
        let length = library.len();
        library[length - 2000..].fill(0);
        shell.write("k.so", library);
        shell.says(2, "check k.so --arch 9.0 --allow-empty", &["section table"]);
    }
}

#[test]
fn embedded_code_that_is_cut_short_is_not_absent() {
    let shell = Shell::new();
    for name in ["plain.fatbin", "a.sm_80.cubin"] {
        let code = fixture(name);
        shell.write("blob", [b"\0odd", &code[..code.len() - 200]].concat());
        shell.says(2, "list blob", &["the embedded", "truncated"]);
    }
    // A program that writes fatbins holds their signature as a constant.
    shell.write(
        "blob",
        [b"\0odd", FATBIN_MAGIC, &[1, 0, 16, 0], &[7; 200]].concat(),
    );
    shell.says(1, "list blob", &["no device code"]);
}
