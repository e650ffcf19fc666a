//! An `ar` archive with some members replaced. They keep their symbols, so the index needs only new offsets.

use std::collections::HashMap;

use super::splice::{Edits, Splice};
use crate::bytes::Fields;
use crate::error::{Error, Result};
use crate::host::archive::{Archive, HEADER_SIZE, Record};
use crate::source::Source;

/// `replacements` has one item for each of [`Archive::members`]; `None` keeps the member.
pub fn rebuild_archive(
    source: &Source,
    archive: &Archive,
    replacements: Vec<Option<Splice>>,
) -> Result<Splice> {
    if archive.is_thin {
        return Err(Error::new(
            "is a thin archive, whose members are files of their own; prune those",
        ));
    }
    let (mut edits, mut new_offsets, mut growth) = (Edits::default(), HashMap::new(), 0i64);
    let mut replacements = replacements.into_iter();
    for record in &archive.records {
        new_offsets.insert(
            record.header_offset,
            record.header_offset.saturating_add_signed(growth),
        );
        let Some(mut content) = (!record.is_table())
            .then(|| replacements.next())
            .flatten()
            .flatten()
        else {
            continue;
        };
        let old_size = record.content.clone()?.len();
        // Shrinking by a multiple of 8 keeps later members as aligned as they were.
        content.pad_to(if archive.is_universal {
            old_size
        } else {
            old_size - old_size.saturating_sub(content.len()) / 8 * 8
        });
        if !archive.is_universal {
            let name_size = record.content_offset - record.header_offset - HEADER_SIZE;
            edits.overwrite(
                record.header_offset + 48,
                format!("{:<10}", name_size + content.len()).as_bytes(),
            );
        }
        growth += content.len() as i64 - old_size as i64;
        edits.replace(record.content_offset, old_size, content);
    }
    for (position, record) in archive
        .records
        .iter()
        .enumerate()
        .filter(|(_, record)| record.is_table())
    {
        let mut table = record.content.clone()?.read_all()?.into_owned();
        move_index(record, position, &mut table, &new_offsets);
        edits.overwrite(record.content_offset, &table);
    }
    edits.apply(source)
}

fn move_index(record: &Record, position: usize, table: &mut [u8], new_offsets: &HashMap<u64, u64>) {
    // The width of a number, whether it is big-endian, and the count, first place and spacing of the member offsets.
    let (width, is_big_endian, count, first, step) = match &record.name[..] {
        b"/" if position == 0 => (4, true, table.u32_at(0).swap_bytes().into(), 4, 4),
        // The second index of a Windows library.
        b"/" => (4, false, table.u32_at(0).into(), 4, 4),
        b"/SYM64/" => (8, true, table.u64_at(0).swap_bytes(), 8, 8),
        name if name.starts_with(b"__.SYMDEF_64") => (8, false, table.u64_at(0) / 16, 16, 16),
        name if name.starts_with(b"__.SYMDEF") => (4, false, u64::from(table.u32_at(0)) / 8, 8, 8),
        _ => return,
    };
    let fields = table
        .get_mut(first..)
        .unwrap_or_default()
        .chunks_mut(step)
        .filter_map(|field| field.get_mut(..width));
    for field in fields.take(count as usize) {
        if is_big_endian {
            field.reverse();
        }
        let old = field.word_at(0, width);
        field.copy_from_slice(&new_offsets.get(&old).unwrap_or(&old).to_le_bytes()[..width]);
        if is_big_endian {
            field.reverse();
        }
    }
}
