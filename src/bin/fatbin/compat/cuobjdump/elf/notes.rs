//! The notes that say which tools made a cubin, and for what.

use std::io::{self, Write};

use fatbinkit::raw::CubinSection;
use object::Endianness;
use object::elf::FileHeader64;
use object::read::elf::NoteIterator;

use super::{Page, damaged, string_at, words};

const ALIGNMENT: u64 = 4;
const CUDA_NOTE: u32 = 1000;
const TOOL_NOTE: u32 = 2000;

/// A tool's note has six words, of which the last five are offsets into the strings that follow.
const TOOL_HEADER_SIZE: usize = 24;
const TOOL_STRINGS: [&str; 4] = ["Name", "Version", "Branch", "Command Line Arguments"];
/// Before CUDA 13, a tool's note has the toolkit, in tenths, in the place of its own version.
const FIRST_TOOLKIT: u32 = 120;
/// The first version of the CUDA note that names the toolkit.
const VERSION_WITH_TOOLKIT: u16 = 2;

pub(super) fn print(section: &CubinSection<'_>, page: &mut Page) -> io::Result<()> {
    if !section.name.starts_with(b".note.nv.") {
        return Ok(());
    }
    let broken = |_| damaged("has a note that is cut short");
    let endian = Endianness::Little;
    let notes = NoteIterator::<FileHeader64<Endianness>>::new(endian, ALIGNMENT, section.data);
    for (index, note) in notes.map_err(broken)?.enumerate() {
        let note = note.map_err(broken)?;
        let (kind, content) = (note.n_type(endian).0, note.desc());
        let description = match kind {
            CUDA_NOTE => "NVIDIA CUDA Information",
            TOOL_NOTE => "NVIDIA CUDA Toolkit Information",
            _ => "Unknown Note Type",
        };
        let owner = String::from_utf8_lossy(note.name());
        writeln!(page, "Entry: {}", index + 1)?;
        writeln!(page, "  {:<22} {:<16} Description", "Owner", "Data size")?;
        writeln!(page, "  {owner:<22} {:<16} {description}", content.len())?;
        match kind {
            CUDA_NOTE => print_cuda_note(content, page)?,
            TOOL_NOTE => print_tool_note(content, index == 0, page)?,
            _ => {}
        }
    }
    Ok(())
}

fn print_cuda_note(content: &[u8], page: &mut Page) -> io::Result<()> {
    let [version, sm, toolkit, ..] = content.as_chunks().0 else {
        return Err(damaged("has a CUDA note that is cut short"));
    };
    let [version, sm, toolkit] = [*version, *sm, *toolkit].map(u16::from_le_bytes);
    writeln!(
        page,
        "\tNote Version: {version}\n\tCUDA Virtual SM: sm_{sm}"
    )?;
    if version >= VERSION_WITH_TOOLKIT {
        writeln!(
            page,
            "\tCUDA Tool Kit Version: {}.{}",
            toolkit / 10,
            toolkit % 10
        )?;
    }
    Ok(())
}

fn print_tool_note(content: &[u8], is_first: bool, page: &mut Page) -> io::Result<()> {
    let Some((header, strings)) = content.split_at_checked(TOOL_HEADER_SIZE) else {
        return Err(damaged("has a tool's note that is cut short"));
    };
    let header = words(header);
    match header[0] {
        toolkit @ FIRST_TOOLKIT.. => writeln!(
            page,
            "\tTool Kit Version: {}.{}",
            toolkit / 10,
            toolkit % 10
        )?,
        version if is_first => writeln!(page, "\tNote Version: {version}")?,
        _ => {}
    }
    let object_file = string_at(strings, header[1] as usize)?;
    if !object_file.is_empty() {
        page.put(&[b"\tObject File: ", object_file, b"\n"])?;
    }
    for (title, &offset) in TOOL_STRINGS.iter().zip(&header[2..]) {
        write!(page, "\tTool {title}: ")?;
        page.put(&[string_at(strings, offset as usize)?, b"\n"])?;
    }
    Ok(())
}
