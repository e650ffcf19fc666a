//! "No device code" and "no kernels" come only from structures that were read and found sound.

use crate::support::{FATBIN_MAGIC, Shell, fixture, patched};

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

/// Where the one image of the container with the gap starts in `gap.so`.
fn image_with_the_gap(shell: &Shell) -> usize {
    let offset = shell.column(0, "list gap.so --container 1", "images", "offset");
    offset.parse().unwrap()
}

#[test]
fn a_cubin_with_broken_tables_is_not_one_without_kernels() {
    const SECTIONS_AT: usize = 40;
    const SECTION_COUNT_AT: usize = 60;

    let shell = Shell::new();
    let start = image_with_the_gap(&shell);
    let sound = fixture("gap.so");
    let field =
        |at: usize| u32::from_le_bytes(sound[start + at..][..4].try_into().unwrap()) as usize;
    let header_of = |section: usize| field(SECTIONS_AT) + 64 * section;
    let content_of = |section: usize| {
        let offset = field(header_of(section) + 24);
        offset..offset + field(header_of(section) + 32)
    };
    let [section_names, symbol_names, symbols] = [1, 2, 3];
    for range in [
        SECTIONS_AT..SECTIONS_AT + 8,
        SECTION_COUNT_AT..SECTION_COUNT_AT + 2,
        header_of(symbols)..header_of(symbols + 1),
        header_of(symbols) + 32..header_of(symbols) + 40,
        content_of(section_names),
        content_of(symbol_names),
        content_of(symbols),
    ] {
        let mut damaged = sound.clone();
        damaged[start..][range].fill(0);
        shell.write("k.so", damaged);
        for command in [
            "check k.so --arch 9.0",
            "kernels k.so",
            "select k.so --arch 9.0",
        ] {
            shell.says(2, command, &[&format!("the sm_80 image at {start:#x}")]);
        }
    }
}

#[test]
fn ptx_that_zeros_cut_short_is_not_ptx_without_kernels() {
    let shell = Shell::new();
    shell.expect(0, "pack a.ptx --compress none -o ptx.fatbin");
    let cut = patched(shell.read("ptx.fatbin"), b".visible", 0, &[0; 40]);
    shell.write("k.fatbin", [cut, fixture("cuda12.fatbin")].concat());
    shell.says(2, "check k.fatbin --arch 5.2", &["NUL"]);
}

#[test]
fn an_amd_kernel_whose_metadata_is_lost_is_still_a_kernel() {
    let shell = Shell::new();
    let names = shell.expect(0, "kernels gfx942.hsaco --names");
    shell.write(
        "k.hsaco",
        patched(fixture("gfx942.hsaco"), b"AMDGPU\0", 0, &[0; 6]),
    );
    assert_eq!(shell.expect(0, "kernels k.hsaco --names"), names);
}

#[test]
fn a_file_of_containers_may_be_padded_to_any_power_of_two() {
    let shell = Shell::new();
    let mut padded = fixture("plain.fatbin");
    for alignment in [512, 4096, 64 << 10] {
        padded.resize(padded.len().next_multiple_of(alignment), 0);
        shell.write("k.fatbin", &padded);
        shell.expect(0, "list k.fatbin");
    }
    shell.write("k.fatbin", [padded, vec![0; 1000]].concat());
    shell.says(2, "list k.fatbin", &["bytes of zeros after container 0"]);
}
