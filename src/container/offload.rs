//! LLVM's offloading records, as found in `.llvm.offloading`.

use super::bare;
use super::payload::Payload;
use super::{Container, Detail, Extent, Format, Image, fatbin};
use crate::arch::Target;
use crate::bytes::{self, Fields};
use crate::error::{Error, Result};
use crate::limits::MAX_LISTED_IMAGES;
use crate::source::Source;

pub(crate) const MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
const ALIGNMENT: u64 = 8;

mod header {
    pub const SIZE: u64 = 32;
    pub const VERSION_AT: usize = 4;
    pub const RECORD_SIZE_AT: usize = 8;
    pub const ENTRIES_AT: usize = 16;
    /// From version 2. A record of version 1 has one entry.
    pub const ENTRY_COUNT_AT: usize = 24;
}

mod entry {
    pub const SIZE: u64 = 40;
    pub const FLAGS_AT: usize = 4;
    pub const STRINGS_AT: usize = 8;
    pub const STRING_COUNT_AT: usize = 16;
    pub const IMAGE_AT: usize = 24;
    pub const IMAGE_SIZE_AT: usize = 32;
    /// From version 2.
    pub const HAS_NO_IMAGE: u32 = 1;
}

/// A row of an entry's table of strings.
mod string {
    pub const KEY_AT: usize = 0;
    pub const VALUE_AT: usize = 8;
    /// From version 2. In version 1 a value ends with a NUL.
    pub const VALUE_SIZE_AT: usize = 16;
    pub const MOST_ROWS: u64 = 64;
    pub const LONGEST_VALUE: u64 = 1024;
}

/// Reads the records of one source file.
///
/// Nothing marks where those end, so a repeated label starts the next container.
pub(crate) fn read(extent: Extent<'_>) -> Result<Container> {
    let first = Record::read(extent)?;
    let mut images = first.images()?;
    let mut end = first.extent.end;
    while images.len() as u64 <= MAX_LISTED_IMAGES {
        let next =
            extent.starting_at(extent.start + (end - extent.start).next_multiple_of(ALIGNMENT));
        if next.len() == 0 || *extent.file.peek(next.start, MAGIC.len() as u64)? != *MAGIC {
            break;
        }
        // Damage in the next record is reported when it is read as a container of its own.
        let Ok(record) = Record::read(next) else {
            break;
        };
        let Ok(more) = record.images() else { break };
        if more
            .iter()
            .any(|new| images.iter().any(|old| old.label == new.label))
        {
            break;
        }
        images.extend(more);
        end = record.extent.end;
    }
    Ok(Container::new(
        Format::LlvmOffload,
        extent.start,
        end - extent.start,
        images,
        Detail::None,
    ))
}

struct Record<'a> {
    extent: Extent<'a>,
    /// Its own bytes. Every offset in a record counts from their start.
    source: Source,
    version: u32,
    entries_offset: u64,
    entry_count: u64,
}

impl<'a> Record<'a> {
    fn read(extent: Extent<'a>) -> Result<Self> {
        let fields = extent.file.read(extent.start, header::SIZE)?;
        let version = fields.u32_at(header::VERSION_AT);
        let entry_count = match version {
            1 => 1,
            2 => fields.u64_at(header::ENTRY_COUNT_AT),
            _ => {
                return Err(Error::unsupported(format!(
                    "is an offloading record of version {version}, and only 1 and 2 are known"
                )));
            }
        };
        let size = fields.u64_at(header::RECORD_SIZE_AT);
        extent.check_fits(size)?;
        if size < header::SIZE || entry_count > MAX_LISTED_IMAGES {
            return Err(Error::damaged("has no valid offloading header"));
        }
        let extent = Extent {
            end: extent.start + size,
            ..extent
        };
        Ok(Self {
            extent,
            source: extent.source()?,
            version,
            entries_offset: fields.u64_at(header::ENTRIES_AT),
            entry_count,
        })
    }

    fn images(&self) -> Result<Vec<Image>> {
        let points_outside =
            |_| Error::damaged("is an offloading record that points outside itself");
        let entries = self
            .source
            .read(self.entries_offset, self.entry_count * entry::SIZE)
            .map_err(points_outside)?;

        let mut images = Vec::new();
        for fields in entries.chunks(entry::SIZE as usize) {
            if self.version >= 2 && fields.u32_at(entry::FLAGS_AT) & entry::HAS_NO_IMAGE != 0 {
                continue;
            }
            let offset = fields.u64_at(entry::IMAGE_AT);
            let content = self
                .source
                .slice(offset, fields.u64_at(entry::IMAGE_SIZE_AT))
                .map_err(points_outside)?;
            let start = self.extent.start + offset;
            let place = Extent {
                start,
                end: start + content.len(),
                ..self.extent
            };

            let head = bare::head_of(&content)?;
            if head.starts_with(fatbin::MAGIC) {
                images.extend(fatbin::read(place)?.into_sound()?.images);
                continue;
            }
            let payload = Payload::plain(place.file, start, place.len(), place.max_image_size)?;
            let mut image = Image::from_content(payload, &head);
            if let Some(target) = self.target_of(fields).map_err(points_outside)? {
                image.label.target = Some(target);
            }
            images.push(image);
        }
        Ok(images)
    }

    /// The entry's `arch` string, or else its `triple`.
    fn target_of(&self, entry: &[u8]) -> Result<Option<Target>> {
        let row_size = if self.version == 1 { 16 } else { 24 };
        let row_count = entry.u64_at(entry::STRING_COUNT_AT).min(string::MOST_ROWS);
        let rows = self
            .source
            .read(entry.u64_at(entry::STRINGS_AT), row_count * row_size)?;

        let mut arch = None;
        let mut triple = None;
        for row in rows.chunks(row_size as usize) {
            match self.source.name_at(row.u64_at(string::KEY_AT))?.as_str() {
                "arch" => arch = Target::from_label(&self.value_of(row)?),
                "triple" => triple = Target::from_label(&self.value_of(row)?),
                _ => {}
            }
        }
        Ok(arch.or(triple))
    }

    fn value_of(&self, row: &[u8]) -> Result<String> {
        let offset = row.u64_at(string::VALUE_AT);
        if self.version == 1 {
            return self.source.name_at(offset);
        }
        let size = row.u64_at(string::VALUE_SIZE_AT).min(string::LONGEST_VALUE);
        Ok(bytes::text(bytes::until_nul(
            &self.source.read(offset, size)?,
        )))
    }
}
