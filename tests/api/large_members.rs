//! A wheel's large programs are stored without their own machine code. Nobody may be able to tell.

use std::io::Write;
use std::ops::ControlFlow;

use fatbinkit::input::{self, Binary, Reading};
use fatbinkit::{ReadOptions, Session};
use object::{LittleEndian, elf, pod};

const MEBIBYTE: usize = 1 << 20;
const PROGRAM_SIZE: usize = 12 * MEBIBYTE;
const CODE_START: usize = 4096;

const FATBIN: &[u8] = include_bytes!("../fixtures/new_ptx.fatbin");
const CUBIN: &[u8] = include_bytes!("../fixtures/a.sm_80.cubin");
const BUNDLE: &[u8] = include_bytes!("../fixtures/hip.bundle");
const PTX: &[u8] = b".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n\0";

/// A program that is one segment of code, with each of `parts` at its offset.
fn program(parts: &[(usize, &[u8])]) -> Vec<u8> {
    // Enough noise that the member is a large one even when it is deflated.
    let mut state = 1u32;
    let mut bytes = vec![0; PROGRAM_SIZE];
    for byte in bytes[CODE_START..].iter_mut().step_by(64) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *byte = state.to_be_bytes()[0];
    }

    let (header, rest) = pod::from_bytes_mut::<elf::FileHeader64<_>>(&mut bytes).unwrap();
    header.e_ident.magic = elf::ELFMAG;
    header.e_ident.class = elf::ELFCLASS64;
    header.e_ident.data = elf::ELFDATA2LSB;
    header.e_ident.version = elf::EV_CURRENT;
    header.e_type.set(LittleEndian, elf::ET_EXEC);
    header.e_machine.set(LittleEndian, elf::EM_X86_64);
    header.e_phoff.set(LittleEndian, 64);
    header.e_phentsize.set(LittleEndian, 56);
    header.e_phnum.set(LittleEndian, 1);
    let (code, _) = pod::from_bytes_mut::<elf::ProgramHeader64<_>>(rest).unwrap();
    let code_size = (PROGRAM_SIZE - CODE_START) as u64;
    code.p_type.set(LittleEndian, elf::PT_LOAD);
    code.p_flags.set(LittleEndian, elf::PF_X);
    code.p_offset.set(LittleEndian, CODE_START as u64);
    code.p_filesz.set(LittleEndian, code_size);
    code.p_memsz.set(LittleEndian, code_size);

    for &(offset, part) in parts {
        bytes[offset..][..part.len()].copy_from_slice(part);
    }
    bytes
}

fn wheel(program: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
    zip.start_file("program", options).unwrap();
    zip.write_all(program).unwrap();
    zip.finish().unwrap().into_inner()
}

fn walk(session: &Session, wheel: &[u8]) -> (Vec<Binary>, Reading) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(wheel).unwrap();
    let mut binaries = Vec::new();
    let reading = input::walk(session, &[file.path()], |binary| {
        binaries.push(binary);
        ControlFlow::Continue(())
    });
    (binaries, reading)
}

fn assert_each_is_found(session: &Session, parts: &[(usize, &[u8])]) {
    let (binaries, reading) = walk(session, &wheel(&program(parts)));
    assert_eq!(reading.problems(), []);
    let found = binaries[0].containers().map(|container| container.offset());
    let placed = parts.iter().map(|&(offset, _)| offset as u64);
    assert_eq!(found.collect::<Vec<_>>(), placed.collect::<Vec<_>>());
    for image in binaries[0].images() {
        image.decode().unwrap();
    }
}

#[test]
fn device_code_amid_host_code_is_found() {
    let parts = [
        (3 * MEBIBYTE + 100_000, FATBIN),
        (6 * MEBIBYTE + 200_000, CUBIN),
        (9 * MEBIBYTE + 300_000, BUNDLE),
    ];
    assert_each_is_found(&Session::new(), &parts);
}

#[test]
fn a_signature_across_the_border_of_two_chunks_is_found() {
    let parts = [
        (3 * MEBIBYTE - 1, FATBIN),
        (5 * MEBIBYTE - 2, CUBIN),
        (7 * MEBIBYTE - 23, BUNDLE),
        (9 * MEBIBYTE - 4097, FATBIN),
        (11 * MEBIBYTE + 4095, FATBIN),
    ];
    assert_each_is_found(&Session::new(), &parts);
}

#[test]
fn a_deep_search_finds_ptx_amid_host_code() {
    let session = Session::new().read_options(ReadOptions::default().deep(true));
    assert_each_is_found(&session, &[(5 * MEBIBYTE + 100_032, PTX)]);
}

#[test]
fn a_member_reads_as_the_file_that_was_put_in_within_a_limit_of_its_own_size() {
    let program = program(&[(CODE_START, FATBIN)]);
    let session = Session::new().max_unpacked_size(PROGRAM_SIZE as u64);
    let (binaries, _) = walk(&session, &wheel(&program));
    let source = binaries[0].files()[0].host().source();
    assert!(*source.read(0, source.len()).unwrap() == *program);
}

#[test]
fn the_checksum_covers_the_host_code() {
    let sound = program(&[(CODE_START, FATBIN)]);
    let mut changed = sound.clone();
    changed[6 * MEBIBYTE + 100_000] ^= 1;
    let [sound_sum, changed_sum] =
        [&sound, &changed].map(|bytes| crc32fast::hash(bytes).to_le_bytes());

    let mut wheel = wheel(&changed);
    for offset in memchr::memmem::find_iter(&wheel.clone(), &changed_sum) {
        wheel[offset..][..4].copy_from_slice(&sound_sum);
    }
    let (binaries, reading) = walk(&Session::new(), &wheel);
    assert!(binaries.is_empty());
    assert!(reading.problems()[0].to_string().contains("checksum"));
}
