//! An `ar` archive with some members replaced. They keep their symbols, so the index needs only new
//! offsets.

use std::collections::HashMap;

use super::splice::{Edits, Splice, resized_in_steps};
use crate::bytes::Fields;
use crate::error::{Error, Result};
use crate::host::archive::{Archive, Flavor, HEADER_SIZE, Record, SIZE_FIELD, table};
use crate::location::Location;
use crate::source::Source;

/// Resizing a member by a multiple of this keeps later ones as aligned as they were.
const MEMBER_ALIGNMENT: u64 = 8;

/// The file at `location` with each of `new_files` in its place, or `None` if none is inside it.
pub(super) fn rebuild(
    source: &Source,
    location: &Location,
    new_files: &mut HashMap<Location, Splice>,
) -> Result<Option<Splice>> {
    let Some(archive) = Archive::read(source, None) else {
        return Ok(new_files.remove(location));
    };
    let mut replacements = Vec::new();
    for (index, (name, content)) in archive.members().enumerate() {
        replacements.push(rebuild(
            &content?,
            &location.member(&name, index),
            new_files,
        )?);
    }
    if replacements.iter().all(Option::is_none) {
        return Ok(None);
    }
    let rebuilt = replace_members(source, &archive, replacements);
    rebuilt.map(Some).map_err(|error| error.in_file(location))
}

/// `replacements` has one item for each member.
fn replace_members(
    source: &Source,
    archive: &Archive,
    replacements: Vec<Option<Splice>>,
) -> Result<Splice> {
    let mut edits = Edits::default();
    let mut new_offsets = HashMap::new();
    let mut growth = 0;
    let members = archive.records.iter().filter(|record| !record.is_table());
    for (record, replacement) in members.zip(replacements) {
        new_offsets.insert(
            record.header_offset,
            record.header_offset.saturating_add_signed(growth),
        );
        let Some(mut content) = replacement else {
            continue;
        };
        let old_size = record.content.clone()?.len();
        if archive.flavor == Flavor::Universal {
            if content.len() > old_size {
                return Err(Error::unsupported("a part of a universal file cannot grow"));
            }
            content.pad_to(old_size);
        } else {
            content.pad_to(resized_in_steps(old_size, content.len(), MEMBER_ALIGNMENT));
            // A BSD name lies between the header and the content, and counts in the size.
            let name_size = record.content_offset - record.header_offset - HEADER_SIZE;
            let size = format!(
                "{:<width$}",
                name_size + content.len(),
                width = SIZE_FIELD.len()
            );
            edits.overwrite(
                record.header_offset + SIZE_FIELD.start as u64,
                size.as_bytes(),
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
        if let Some(index) = SymbolIndex::of(record, position, &table) {
            index.move_offsets(&mut table, &new_offsets)?;
            edits.overwrite(record.content_offset, &table);
        }
    }
    edits.apply(source)
}

/// Where a symbol index keeps the offsets of members.
struct SymbolIndex {
    width: usize,
    is_big_endian: bool,
    count: u64,
    /// The distance from each offset to the next. In every layout, the first is that far in too.
    stride: usize,
}

impl SymbolIndex {
    fn of(record: &Record, position: usize, content: &[u8]) -> Option<Self> {
        // A count, and then the offsets.
        let counted = |width, is_big_endian, count| Self {
            width,
            is_big_endian,
            count,
            stride: width,
        };
        // A size in bytes, and then pairs of a name's offset and a member's.
        let bsd = |width: usize| Self {
            width,
            is_big_endian: false,
            count: content.word_at(0, width) / (2 * width as u64),
            stride: 2 * width,
        };
        Some(match &record.name[..] {
            table::INDEX if position == 0 => {
                counted(4, true, content.u32_at(0).swap_bytes().into())
            }
            // The second index of a Windows library.
            table::INDEX => counted(4, false, content.u32_at(0).into()),
            table::WIDE_INDEX => counted(8, true, content.u64_at(0).swap_bytes()),
            name if name.starts_with(table::BSD_WIDE_INDEX_PREFIX) => bsd(8),
            name if name.starts_with(table::BSD_INDEX_PREFIX) => bsd(4),
            _ => return None,
        })
    }

    fn move_offsets(&self, table: &mut [u8], new_offsets: &HashMap<u64, u64>) -> Result<()> {
        for record in table
            .chunks_mut(self.stride)
            .skip(1)
            .take(self.count as usize)
        {
            let Some(field) = record.get_mut(..self.width) else {
                break;
            };
            if self.is_big_endian {
                field.reverse();
            }
            let old = field.word_at(0, self.width);
            let new = *new_offsets.get(&old).unwrap_or(&old);
            field.copy_from_slice(&new.to_le_bytes()[..self.width]);
            if field.word_at(0, self.width) != new {
                return Err(Error::unsupported(
                    "the archive would reach 4 GiB, which its index cannot address",
                ));
            }
            if self.is_big_endian {
                field.reverse();
            }
        }
        Ok(())
    }
}
