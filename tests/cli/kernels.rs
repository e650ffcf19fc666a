//! `kernels` and `symbols`.

use crate::support::{Shell, patched};

#[track_caller]
fn figures_of_tiled(shell: &Shell, arguments: &str, keys: &str) -> String {
    shell.column(
        0,
        &format!("kernels {arguments} --name tiled"),
        "kernels",
        keys,
    )
}

#[test]
fn figures_are_those_of_the_source() {
    let shell = Shell::new();
    let parameters = r#"["0:8","8:1","16:8"]"#;
    assert_eq!(
        figures_of_tiled(&shell, "v1.fatbin", "shared/max_threads/parameters"),
        format!("400/128/{parameters} 400/128/{parameters}")
    );
    assert_eq!(
        figures_of_tiled(
            &shell,
            "resources.ptx",
            "shared/registers/occupancy/parameters"
        ),
        format!("400/null/null/{parameters}")
    );
}

#[test]
fn dynamic_shared_memory_limits_occupancy() {
    let shell = Shell::new();
    assert_eq!(
        figures_of_tiled(
            &shell,
            "v1.fatbin --for 8.6 --dynamic-shared 48k",
            "blocks_per_sm/limited_by"
        ),
        "2/shared memory"
    );
}

#[test]
fn a_block_over_the_launch_bound_cannot_run() {
    let shell = Shell::new();
    assert_eq!(
        figures_of_tiled(&shell, "v2.fatbin --block-size 256", "occupancy/limited_by"),
        "0.0/launch bounds"
    );
}

#[test]
fn sorting_puts_the_worst_first() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "kernels v2.fatbin --sort spills --top 1",
            "kernels",
            "name"
        ),
        "hungry"
    );
}

#[test]
fn names_are_printed_once_each() {
    let shell = Shell::new();
    assert_eq!(shell.run("kernels gap.so --names").stdout, "ka\nkb\n");
}

#[test]
fn device_functions_are_listed_on_request() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "kernels helper.o --functions --arch 90",
            "kernels",
            "name/is_kernel"
        ),
        "helper/false"
    );
}

#[test]
fn ptx_needs_no_particular_layout() {
    let shell = Shell::new();
    shell.write(
        "k.ptx",
        ".version 8.0 /* .entry no() {} */ .target sm_80,debug .file 1 \"/*{\" .global .v2 .u32 a, b[2][010]; .const .b8 c[] = {1,2,3};\
         .global .texref t; .global .surfref s; .extern .global .u32 e; .func (.param .b32 r) f() {ret;} .entry declared();\
         .visible.entry\n$k(.param .align 16 .b8 p[0x20]) .reqntid 8,4 {{ld.shared.u32 %r, [x];}}",
    );
    let symbols = "a/global/8 b/global/128 c/constant/3 t/texture/null s/surface/null e/extern/4";
    assert_eq!(
        shell.column(0, "symbols k.ptx", "symbols", "name/kind/size"),
        symbols
    );
    assert_eq!(
        shell.column(
            0,
            "kernels k.ptx --functions",
            "kernels",
            "name/required_threads/shared"
        ),
        "f/null/0 $k/32/0"
    );
}

#[test]
fn names_that_make_the_demangler_backtrack_are_left_mangled() {
    let shell = Shell::new();
    let names: String = (0..100)
        .map(|number| format!("_Z1f{}{number}\n", "IS_".repeat(30)))
        .collect();
    let kernels: String = names
        .lines()
        .map(|name| format!(".entry {name}() {{}}\n"))
        .collect();
    shell.write("k.ptx", format!(".version 8.0 .target sm_80 {kernels}"));
    assert_eq!(
        shell.column(0, "kernels k.ptx", "kernels", "demangled"),
        names.trim().replace('\n', " ")
    );
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let shell = Shell::new();
    let [alone, together] =
        [1, 4].map(|jobs| shell.json(0, &format!("kernels v1.fatbin repeated.so -j {jobs}")));
    assert!(alone["kernels"].as_array().unwrap().len() > 4);
    assert_eq!(alone, together);
}

/// So many small images are read in batches, and one that is damaged lies within a batch.
#[test]
fn hundreds_of_images_come_in_order_around_a_damaged_one() {
    const CONTAINERS: usize = 300;
    const DAMAGED: usize = 250;

    let shell = Shell::new();
    shell.expect(0, "pack a.sm_80.cubin --compress none -o one.fatbin");
    let sound = shell.read("one.fatbin");
    let mut containers = vec![sound.clone(); CONTAINERS];
    containers[DAMAGED] = patched(sound, b"\x7fELF", 0, b"junk");
    shell.write("many.fatbin", containers.concat());

    let column = |status, line: &str| shell.column(status, line, "kernels", "container");
    let rows_in_each = column(0, "kernels one.fatbin").split(' ').count();
    let expected: Vec<_> = (0..CONTAINERS)
        .filter(|&container| container != DAMAGED)
        .flat_map(|container| vec![container.to_string(); rows_in_each])
        .collect();
    for jobs in [1, 4] {
        let line = format!("kernels many.fatbin -j {jobs}");
        assert_eq!(column(2, &line), expected.join(" "));
        let top = column(0, &format!("{line} --top 201"));
        assert_eq!(top, expected[..201].join(" "));
    }
}

#[test]
fn a_text_section_that_does_not_name_its_symbol_is_found_by_the_symbol() {
    use object::read::elf::{ElfFile64, FileHeader};
    use object::{Endianness, Object, ObjectSection};

    const SECTION_HEADER_SIZE: usize = 64;
    const INFO_AT: usize = 44;

    let shell = Shell::new();
    // From sm_90, the register count is only in a record that names the symbol.
    for original in ["a.sm_80.cubin", "a.sm_90.cubin"] {
        let mut cubin = shell.read(original);
        let elf = ElfFile64::<Endianness>::parse(&cubin[..]).unwrap();
        let text = elf.section_by_name(".text.ka").unwrap().index().0;
        let table = elf.elf_header().e_shoff(Endianness::Little) as usize;
        // The low three bytes are the symbol's index.
        cubin[table + text * SECTION_HEADER_SIZE + INFO_AT..][..3].fill(0);
        shell.write("assembled.cubin", cubin);
        let column = |file, keys| shell.column(0, &format!("kernels {file}"), "kernels", keys);
        assert_eq!(column("assembled.cubin", "name"), "ka");
        assert_eq!(
            column("assembled.cubin", "registers/stack"),
            column(original, "registers/stack")
        );
    }
}

#[test]
fn a_shortened_name_finds_its_kernel() {
    let shell = Shell::new();
    let names = shell.run("kernels templates.o --names").stdout;
    for columns in [80, 120, 160] {
        let table = shell.run_in_columns(columns, "kernels templates.o").stdout;
        let start = table.find("KERNEL").unwrap();
        for (row, name) in table.lines().skip(1).zip(names.lines()) {
            let shown: String = row.chars().skip(start).collect();
            let line = format!("kernels templates.o --names --name '{shown}'");
            assert!(shell.expect(0, &line).contains(name), "{shown}");
        }
    }
}

#[test]
fn rows_encoded_by_the_readers_equal_those_encoded_one_by_one() {
    let shell = Shell::new();
    for format in ["json", "csv"] {
        let line = format!("kernels v1.fatbin whole.so templates.o --format {format}");
        let one_by_one = shell.expect(0, &format!("{line} --top 1000"));
        assert_eq!(shell.expect(0, &line), one_by_one);
    }
}
