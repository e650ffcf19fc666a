//! AMD's newer processors, its SPIR-V, its features, and hand-written kernels.

use crate::support::{Shell, fixture, patched};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const PROCESSOR_NUMBER_AT: usize = 48;

#[test]
fn a_generic_target_of_clang_23_serves_its_members() {
    let shell = Shell::new();
    shell.expect(0, "check gfx12_5_generic.hsaco --arch gfx1250,gfx1251");
    shell.expect(1, "check gfx12_5_generic.hsaco --arch gfx1201");
}

#[test]
fn an_unknown_processor_number_gives_way_to_the_metadata() {
    let shell = Shell::new();
    for (file, target) in [
        ("gfx12_5_generic.hsaco", "gfx12-5-generic"),
        ("gfx942.hsaco", "gfx942"),
    ] {
        shell.write(
            "new.hsaco",
            patched(fixture(file), ELF_MAGIC, PROCESSOR_NUMBER_AT, &[0xfe]),
        );
        assert_eq!(shell.archs("new.hsaco"), target);
    }
}

/// A code object of an unknown processor, whose metadata is replaced by a note of version 2.
fn with_old_note(kind: u32, content: &[u8]) -> Vec<u8> {
    const NOTE_HEADER_SIZE: usize = 12;

    let mut object = patched(
        fixture("gfx942.hsaco"),
        ELF_MAGIC,
        PROCESSOR_NUMBER_AT,
        &[0],
    );
    let owner = object.windows(7).position(|bytes| bytes == b"AMDGPU\0");
    let header = [4, content.len() as u32, kind]
        .map(u32::to_le_bytes)
        .concat();
    let note = [&header, &b"AMD\0"[..], content].concat();
    let start = owner.unwrap() - NOTE_HEADER_SIZE;
    object[start..start + note.len()].copy_from_slice(&note);
    object
}

#[test]
fn without_metadata_the_processor_comes_from_a_note() {
    const ISA_VERSION: u32 = 3;
    const ISA_NAME: u32 = 11;

    let shell = Shell::new();
    shell.write(
        "name.hsaco",
        with_old_note(ISA_NAME, b"amdgcn-amd-amdhsa--gfx902+xnack\0"),
    );
    assert_eq!(shell.archs("name.hsaco"), "gfx902:xnack+");

    let version = [0, 8, 0, 3].map(u32::to_le_bytes).concat();
    shell.write("version.hsaco", with_old_note(ISA_VERSION, &version));
    assert_eq!(shell.archs("version.hsaco"), "gfx803");
}

#[test]
fn spirv_is_compiled_only_when_no_machine_code_fits() {
    let line = "select hip_spirv.bundle --arch gfx942,gfx1100";
    assert_eq!(
        Shell::new().column(0, line, "selections", "outcome/arch"),
        "native/gfx942 jit/amdgcnspirv"
    );
}

#[test]
fn spirv_meets_a_gpu_only_where_jit_is_allowed() {
    let shell = Shell::new();
    let phrases = ["only SPIR-V fits", "--allow-jit", "--offload-arch=gfx1100"];
    shell.says(1, "check hip_spirv.bundle --arch gfx1100", &phrases);
    shell.expect(0, "check hip_spirv.bundle --arch gfx1100 --allow-jit");
}

#[test]
fn spirv_can_be_asked_for_by_its_label() {
    let shell = Shell::new();
    shell.expect(0, "check hip_spirv.bundle --arch amdgcnspirv");
    shell.expect(1, "check hip.bundle --arch amdgcnspirv");
    assert_eq!(
        shell.archs("hip_spirv.bundle --arch amdgcnspirv"),
        "amdgcnspirv"
    );
}

#[test]
fn pruning_keeps_the_spirv_that_a_gpu_needs() {
    let shell = Shell::new();
    shell.expect(0, "prune hip_spirv.bundle --arch gfx1100 -o out.bundle");
    assert_eq!(shell.archs("out.bundle"), "amdgcnspirv");
}

#[test]
fn info_and_size_count_spirv_as_jit() {
    let shell = Shell::new();
    shell.says(0, "info hip_spirv.bundle", &["by JIT", "other AMD GPUs"]);
    let phrases = ["gfx942: JIT", "other AMD GPUs"];
    shell.says(0, "size hip_spirv.bundle", &phrases);
}

#[test]
fn packing_carries_spirv_over() {
    let shell = Shell::new();
    shell.expect(0, "pack hip_spirv.bundle --compress zstd -o out.bundle");
    shell.expect(0, "check out.bundle --arch amdgcnspirv,gfx942");
}

#[test]
fn xnack_off_code_is_uncertain_on_an_apu() {
    let shell = Shell::new();
    shell.says(
        1,
        "check gfx90c.bundle --arch gfx90c",
        &["not known", "rocminfo"],
    );
    shell.expect(0, "check gfx90c.bundle --arch gfx90c:xnack-");
}

#[test]
fn a_gap_names_the_targets_that_there_are() {
    let phrase = "no code object is for gfx942, only for gfx90a:xnack-, gfx90a:xnack+, gfx1100";
    Shell::new().says(1, "check hip.bundle --arch gfx942", &[phrase]);
}

#[test]
fn kernels_without_a_size_take_it_from_the_layout() {
    assert_eq!(
        Shell::new().column(0, "kernels handwritten.hsaco", "kernels", "name/code_size"),
        "typed/256 untyped/40"
    );
}
