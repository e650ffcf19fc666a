//! The descriptor of CUDA 1 to 3, HIP, LLVM offloading and OpenCL.

use std::io::Write;

use crate::support::{Shell, fixture, patched};

#[test]
fn legacy_descriptors_are_read_in_every_pointer_layout() {
    let shell = Shell::new();
    let files = "elf32.o elf64.o elf32.so elf64.so elf64.exe coff32.obj coff64.obj pe32.exe pe64.exe macho32.o macho64.o";
    for file in files.split(' ') {
        let images = shell.column(
            0,
            &format!("list legacy_{file}"),
            "images",
            "source/kind/arch",
        );
        let mut images: Vec<_> = images.split(' ').collect();
        images.sort_unstable();
        assert_eq!(
            images,
            [
                "blur.cu/cubin/sm_10",
                "blur.cu/ptx/compute_10",
                "edge.cu/cubin/sm_10",
                "edge.cu/debug/sm_10"
            ],
            "{file}"
        );
    }
    shell.says(2, "list legacy_cycle.o", &["loops"]);
    shell.write(
        "wild.exe",
        patched(
            fixture("legacy_elf64.exe"),
            &[0x01, 0x5a, 0xe5, 0x1e],
            48,
            &[0x77; 8],
        ),
    );
    shell.says(2, "list wild.exe", &["leads nowhere"]);
}

#[test]
fn text_cubins_have_kernels_and_symbols() {
    let shell = Shell::new();
    let arguments = "legacy_elf32.o --kind cubin --container 0";
    // 8 warps of 12 registers take 3,072 of the 8,192, so two blocks fit.
    let keys = "name/registers/shared/stack/code_size/blocks_per_sm";
    assert_eq!(
        shell.column(0, &format!("kernels {arguments}"), "kernels", keys),
        "blur/12/84/8/16/2"
    );
    assert_eq!(
        shell.column(
            0,
            &format!("symbols {arguments}"),
            "symbols",
            "name/kind/size"
        ),
        "image/sampler/null taps/constant/36 total/global/4"
    );
}

#[test]
fn pack_writes_and_converts_descriptors() {
    let shell = Shell::new();
    shell.expect(
        0,
        "pack --legacy a.ptx --ident 'k\"??/.cu' --usage-mode -O2 --no-search --no-cache -o text.c",
    );
    shell.write("lines", "debug\0entry");
    shell.expect(
        0,
        "pack --legacy a.ptx a.sm_90.cubin --debug lines -o elf.c",
    );
    shell.compile("-Wall -Werror -shared -fPIC text.c elf.c -o k.so");
    assert_eq!(
        shell.column(
            0,
            "info k.so",
            "containers",
            "version/ident/usage_mode/flags"
        ),
        "2/k\"??/.cu/-O2/3 4///0"
    );
    shell.expect(
        0,
        "select k.so --container 1 --arch 9.0 -o k.cubin --debug-out k.debug",
    );
    assert_eq!(
        (shell.read("k.cubin"), shell.read("k.debug")),
        (fixture("a.sm_90.cubin"), shell.read("lines"))
    );
    shell.says(
        0,
        "select a.o --arch 9.0 --debug-out none.debug",
        &["no debug entry"],
    );
    assert_eq!(
        shell.column(0, "pack k.so -o k.fatbin", "images", "format/arch"),
        "fatbin/compute_90 fatbin/compute_90 fatbin/sm_90"
    );
    shell.says(
        2,
        "pack legacy_elf64.o -o refused",
        &["neither PTX nor an ELF cubin"],
    );
}

#[test]
fn search_finds_external_images_by_key() {
    let shell = Shell::new();
    shell.write("lines", "lines");
    let key = shell.json(
        0,
        "pack --legacy a.sm_90.cubin a.ptx --debug lines --external store -o k.c",
    )["key"]
        .as_str()
        .unwrap()
        .to_owned();
    shell.compile("-c k.c");
    shell.expect(1, "select k.o --arch 9.0");
    assert_eq!(
        shell.column(
            0,
            "select k.o --arch 9.0 --search store -o k.cubin --debug-out k.debug",
            "selections",
            "answered_by"
        ),
        "search"
    );
    assert_eq!(
        (shell.read("k.cubin"), shell.read("k.debug")),
        (fixture("a.sm_90.cubin"), shell.read("lines"))
    );
    assert_eq!(
        shell.column(
            0,
            "select k.o --arch 12.0 --search store",
            "selections",
            "outcome"
        ),
        "jit"
    );
    // Version 1 of the format, which every later release must read.
    assert_eq!(
        shell.read(&format!("store/{key}/FORMAT")),
        b"fatbin resources 1\n"
    );
    shell.write(
        "store.tar",
        crate::support::tar(&[(&format!("{key}/sm_90.cubin"), &fixture("a.sm_90.cubin"))]),
    );
    shell.expect(0, "select k.o --arch 9.0 --search store.tar");
}

#[test]
fn search_finds_images_for_a_fatbin_whatever_its_codec() {
    let shell = Shell::new();
    let key_of = |file: &str| shell.column(0, &format!("info {file}"), "containers", "key");
    assert_eq!(key_of("lz4.fatbin"), key_of("zstd.fatbin"));
    shell.write(
        format!("store/{}.cubin", key_of("b.o")),
        fixture("a.sm_90.cubin"),
    );
    shell.expect(0, "select b.o --arch 9.0 --search store");
}

#[test]
fn a_descriptor_can_forbid_searching() {
    let shell = Shell::new();
    // The second descriptor has the key ../../escape, and forbids searching.
    shell.says(
        1,
        "select legacy_elf64.o --container 1 --arch 9.0 --search .",
        &["forbids searching"],
    );
}

#[test]
fn the_bundles_of_a_hip_library_are_listed() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "list hip.so", "images", "container/compression/arch"),
        "0/zstd/gfx1100 0/zstd/gfx90a:xnack+ 0/zstd/gfx90a:xnack- 1/none/gfx1100"
    );
}

#[test]
fn a_hip_gap_names_its_kernels_and_the_flag() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            1,
            "check hip.so --arch 'gfx1100;MI210'",
            "gaps",
            "kernels/fix"
        ),
        r#"["second"]/--offload-arch=gfx90a"#
    );
}

#[test]
fn hip_is_judged_by_target_id() {
    let shell = Shell::new();
    for (arguments, status) in [
        (
            "hip.bundle --arch gfx90a,gfx90a:xnack+,gfx90a:sramecc+:xnack-",
            0,
        ),
        ("hip.bundle --arch gfx1101", 1),
        ("hip.bundle --arch gfx11-generic", 1),
        (
            "gfx11_generic.hsaco --arch gfx1101,gfx1151,gfx11-generic",
            0,
        ),
        ("hip_rdc.o hip_offloading.o --arch gfx1100", 0),
        ("openmp.offload --arch 8.6,mi300x", 0),
        ("hip.so a.o --arch gfx1100,9.0", 0),
        ("hip.so --arch gfx1100,9.0", 1),
        ("a.o --arch 9.0,gfx942 --allow-empty", 1),
    ] {
        shell.expect(status, &format!("check {arguments}"));
    }
}

#[test]
fn an_amd_gpu_takes_the_code_for_its_xnack_setting() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "select hip.bundle --arch gfx90a:xnack+",
            "selections",
            "arch"
        ),
        "gfx90a:xnack+"
    );
    assert_eq!(
        shell.column(
            0,
            "select hip.bundle --arch mi210",
            "selections",
            "outcome/arch"
        ),
        "native/gfx90a:xnack-"
    );
}

#[test]
fn code_for_an_unusual_xnack_setting_is_uncertain() {
    let shell = Shell::new();
    shell.expect(0, "prune hip.bundle --arch gfx90a:xnack+ -o on.bundle");
    shell.says(1, "check on.bundle --arch gfx90a", &["UNCERTAIN"]);
}

#[test]
fn a_bundle_inside_a_host_file_is_pruned() {
    let shell = Shell::new();
    shell.expect(0, "prune hip.so --arch gfx1100 -o k.so");
    assert_eq!(shell.archs("k.so"), "gfx1100 gfx1100");
}

#[test]
fn amd_kernels_have_lds_and_no_occupancy() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(
            0,
            "kernels gfx942.hsaco",
            "kernels",
            "name/shared/occupancy"
        ),
        "first/256/null"
    );
}

/// The statuses follow LLVM, which unpacks a bundle in one call, into a buffer of the stated size.
#[test]
fn a_compressed_bundle_must_end_where_its_header_says() {
    const ZLIB: u8 = 0;
    const ZSTD: u8 = 1;
    const HEADER_SIZE: usize = 24;

    let shell = Shell::new();
    let plain = [&fixture("hip.bundle")[..], &[0; 8]].concat();
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    zlib.write_all(&plain).unwrap();
    let mut zstd = zstd::bulk::Compressor::new(1).unwrap();
    zstd.include_checksum(true).unwrap();

    for (method, stream) in [
        (ZLIB, zlib.finish().unwrap()),
        (ZSTD, zstd.compress(&plain).unwrap()),
    ] {
        let write = |stream: &[u8], size: usize| {
            let sizes = [HEADER_SIZE + stream.len(), size].map(|size| (size as u32).to_le_bytes());
            let header = [&b"CCOB"[..], &[2, 0, method, 0], &sizes.concat(), &[0; 8]].concat();
            shell.write("k.bundle", [&header, stream].concat());
        };
        write(&stream, plain.len());
        shell.expect(0, "list k.bundle");

        let without_checksum = &stream[..stream.len() - 4];
        write(without_checksum, plain.len());
        shell.says(2, "list k.bundle", &["k.bundle", "damaged"]);
        write(&[without_checksum, &[0; 4]].concat(), plain.len());
        shell.says(2, "list k.bundle", &["k.bundle", "damaged"]);
        write(&stream, plain.len() - 1);
        shell.says(2, "list k.bundle", &["longer than its header says"]);

        // zlib stops at the end of its stream. zstd takes what follows for more frames.
        for more in [&stream[..], &[0; 8], b"x"] {
            write(&[&stream, more].concat(), plain.len());
            shell.expect(if method == ZSTD { 2 } else { 0 }, "list k.bundle");
        }
    }
}

#[test]
fn compressed_bundles_of_every_version() {
    let shell = Shell::new();
    let plain = fixture("hip.bundle");
    let stream = zstd::bulk::compress(&plain, 1).unwrap();
    let narrow = |size: usize| (size as u32).to_le_bytes().to_vec();
    let wide = |size: usize| (size as u64).to_le_bytes().to_vec();
    for (version, sizes) in [
        (1, narrow(plain.len())),
        (2, [narrow(24 + stream.len()), narrow(plain.len())].concat()),
        (3, [wide(32 + stream.len()), wide(plain.len())].concat()),
    ] {
        let bundle = [&b"CCOB"[..], &[version, 0, 1, 0], &sizes, &[0; 8], &stream].concat();
        shell.write("two", [&bundle[..], &[0; 100], &bundle].concat());
        assert_eq!(
            shell.column(0, "kernels two --arch gfx1100", "kernels", "container/name"),
            "0/first 1/first"
        );
    }
}

#[test]
fn code_moved_to_a_kpack_is_not_absent() {
    let shell = Shell::new();
    shell.write(
        "k.c",
        "__attribute__((section(\".hipFatBinSegment\"))) struct { int m, v; void *a, *b; } w = {0x4B504948, 1};",
    );
    shell.compile("-c k.c");
    let printed = shell.expect(1, "list k.o");
    assert!(printed.contains(".kpack") && !printed.contains("no device code"));
    shell.says(
        1,
        "check k.o --arch gfx942 --allow-empty",
        &["UNCERTAIN", ".kpack"],
    );
}

#[test]
fn opencl_binaries_report_target_stage_and_kernels() {
    let shell = Shell::new();
    for (file, expected, kernels) in [
        ("pocl_object.bin", "opencl/relocatable object", ""),
        ("pocl_library.bin", "opencl/library", ""),
        ("pocl_executable.bin", "opencl/executable", "scale\nfill\n"),
        ("intel_wrapper.bin", "opencl/executable", "scale\nfill\n"),
        ("intel_zebin.bin", "opencl/executable", "scale\nfill\n"),
        ("k.spv", "spirv/IR", "scale\nfill\n"),
    ] {
        assert_eq!(
            shell.column(0, &format!("info {file}"), "images", "kind/stage"),
            expected
        );
        assert_eq!(
            shell.run(&format!("kernels {file} --names")).stdout,
            kernels,
            "{file}"
        );
    }
    assert_eq!(shell.archs("intel_zebin.bin"), "intel-tgllp");
    assert_eq!(
        shell.column(0, "extract ocloc.ar -o out", "written", "arch"),
        "intel-gen9 intel-gen12lp"
    );
}
