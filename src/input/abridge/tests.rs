use std::ops::ControlFlow;

use object::{LittleEndian, elf, pod};

use super::*;
use crate::error::{Error, Result};
use crate::host::{HostFile, ReadOptions};
use crate::input::inflater::{CHUNK_SIZE, HISTORY_SIZE};
use crate::input::{Binary, PlainFiles, Reading, Task};
use crate::session::Session;
use crate::source::{FillHoles, Source};

const PROGRAM_SIZE: usize = border(20);
const CODE_START: usize = 4096;

const FATBIN: &[u8] = include_bytes!("../../../tests/fixtures/new_ptx.fatbin");
const CUBIN: &[u8] = include_bytes!("../../../tests/fixtures/a.sm_80.cubin");
const BUNDLE: &[u8] = include_bytes!("../../../tests/fixtures/hip.bundle");
const PTX: &[u8] = b".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n\0";

/// Where a chunk starts. The first, which is always stored, is not counted.
const fn border(index: usize) -> usize {
    HISTORY_SIZE + (index + 1) * CHUNK_SIZE
}

/// A program that is one segment of code, with each of `parts` at its offset.
fn program(parts: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; PROGRAM_SIZE];
    // A hole reads as zeros, so the code must be something else.
    for (index, byte) in bytes[CODE_START..].iter_mut().step_by(64).enumerate() {
        *byte = (index % 251) as u8;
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
    let mut zip = ::zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = ::zip::write::SimpleFileOptions::default().compression_level(Some(1));
    zip.start_file("program", options).unwrap();
    zip.write_all(program).unwrap();
    zip.finish().unwrap().into_inner()
}

fn walk(
    session: &Session,
    wheel: &[u8],
    prepare: fn(Task<'_>) -> Task<'_>,
) -> (Vec<Binary>, Reading) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(wheel).unwrap();
    let task = prepare(Task::new(session, &[file.path()]));
    let mut binaries = Vec::new();
    task.walk(PlainFiles::Drop, |binary| {
        binaries.push(binary);
        ControlFlow::Continue(())
    });
    (binaries, task.finish())
}

fn stored_size(binary: &Binary) -> usize {
    let source = binary.files()[0].host().source();
    let parts = source.stored_parts(0..source.len());
    parts
        .iter()
        .map(|part| (part.end - part.start) as usize)
        .sum()
}

fn assert_each_is_found(session: &Session, parts: &[(usize, &[u8])]) {
    let (binaries, reading) = walk(session, &wheel(&program(parts)), |task| task);
    assert_eq!(reading.problems(), []);
    let found = binaries[0].containers().map(|container| container.offset());
    let placed = parts.iter().map(|&(offset, _)| offset as u64);
    assert_eq!(found.collect::<Vec<_>>(), placed.collect::<Vec<_>>());
    for image in binaries[0].images() {
        image.decode().unwrap();
    }
}

/// The figures are those of `readelf --segments`.
#[test]
fn host_code_is_an_executable_segment_that_does_not_start_the_file() {
    let apart = include_bytes!("../../../tests/fixtures/aarch64_rela.so");
    let segment = 0x863c..0x863c + 0x18;
    assert_eq!(code_segments(apart), Some(vec![segment]));
    let with_data = include_bytes!("../../../tests/fixtures/whole.so");
    assert_eq!(code_segments(with_data), Some(Vec::new()));
}

#[test]
fn a_gpus_code_is_no_host_code() {
    let code_object = include_bytes!("../../../tests/fixtures/gfx942.hsaco");
    assert_eq!(code_segments(code_object), None);
    assert_eq!(code_segments(CUBIN), None);
}

#[test]
fn only_the_head_the_tail_the_margins_and_chunks_with_a_match_are_stored() {
    let wheel = wheel(&program(&[(border(3) + 100_000, FATBIN)]));
    let (binaries, _) = walk(&Session::new(), &wheel, |task| task);
    assert_eq!(
        stored_size(&binaries[0]),
        border(2) + 18 * 2 * MARGIN as usize
    );

    let (binaries, _) = walk(&Session::new(), &wheel, |task| task.storing_host_code());
    assert_eq!(stored_size(&binaries[0]), PROGRAM_SIZE);
}

#[test]
fn device_code_amid_host_code_is_found() {
    let parts = [
        (border(2) + 100_000, FATBIN),
        (border(8) + 200_000, CUBIN),
        (border(14) + 300_000, BUNDLE),
    ];
    assert_each_is_found(&Session::new(), &parts);
}

/// Each has a program of its own, since finding one may fill the holes.
#[test]
fn a_signature_across_the_border_of_two_chunks_is_found() {
    for part in [
        (border(5) - 1, FATBIN),
        (border(5) - 2, CUBIN),
        (border(5) - 23, BUNDLE),
    ] {
        assert_each_is_found(&Session::new(), &[part]);
    }
}

#[test]
fn a_deep_search_finds_ptx_amid_host_code() {
    let session = Session::new().read_options(ReadOptions::default().deep(true));
    assert_each_is_found(&session, &[(border(5) + 100_032, PTX)]);
}

#[test]
fn a_member_reads_as_the_file_that_was_put_in_within_a_limit_of_its_own_size() {
    let program = program(&[(CODE_START, FATBIN)]);
    let session = Session::new().max_unpacked_size(PROGRAM_SIZE as u64);
    let (binaries, _) = walk(&session, &wheel(&program), |task| task);
    assert!(stored_size(&binaries[0]) < PROGRAM_SIZE);
    let source = binaries[0].files()[0].host().source();
    assert!(*source.read_all().unwrap() == *program);
}

#[test]
fn the_checksum_covers_the_host_code() {
    let sound = program(&[(CODE_START, FATBIN)]);
    let mut changed = sound.clone();
    changed[border(8) + 100_000] ^= 1;
    let [sound_sum, changed_sum] = [&sound, &changed].map(|bytes| {
        let mut checksum = flate2::Crc::new();
        checksum.update(bytes);
        checksum.sum().to_le_bytes()
    });

    let mut wheel = wheel(&changed);
    for offset in memchr::memmem::find_iter(&wheel.clone(), &changed_sum) {
        wheel[offset..][..4].copy_from_slice(&sound_sum);
    }
    let (binaries, reading) = walk(&Session::new(), &wheel, |task| task);
    assert!(binaries.is_empty());
    assert!(reading.problems()[0].to_string().contains("checksum"));
}

struct FullDisk;

impl FillHoles for FullDisk {
    fn fill(&self, _file: &File, _holes: &[Range<u64>]) -> Result<()> {
        Err(io::Error::from(io::ErrorKind::StorageFull).into())
    }
}

/// The hole hides a cubin's section table from the scan, and a part of the container's image.
#[test]
fn device_code_that_reaches_into_a_hole_that_cannot_be_filled_is_a_problem() {
    let start = border(5);
    for (part, hole) in [(CUBIN, 1000..CUBIN.len()), (FATBIN, 1000..1001)] {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&program(&[(start, part)])).unwrap();
        let hole = (start + hole.start) as u64..(start + hole.end) as u64;
        let source = Source::abridged(file, vec![hole], FullDisk).unwrap();

        let host = HostFile::read(source, &ReadOptions::default());
        let full_disk = Error::from(io::Error::from(io::ErrorKind::StorageFull));
        assert!(
            host.problems().contains(&full_disk),
            "{:?}",
            host.problems()
        );
    }
}
