//! The records of a zip archive, held as their own bytes, so that only named fields change.

use crate::bytes::{Fields, put};
use crate::error::{Error, Result};
use crate::source::Source;

const DESCRIPTOR_MAGIC: &[u8] = b"PK\x07\x08";
const END_MAGIC: &[u8] = b"PK\x05\x06";
const WIDE_END_MAGIC: &[u8] = b"PK\x06\x06";
const LOCATOR_MAGIC: &[u8] = b"PK\x06\x07";

const STORED: u16 = 0;
const DEFLATED: u16 = 8;
/// The checksum and the sizes follow the data.
const HAS_DESCRIPTOR: u16 = 1 << 3;
/// What these two flags mean depends on the method.
const METHOD_OPTIONS: u16 = 0b110;
const VERSION_WITH_DEFLATE: u16 = 20;
const VERSION_WITH_ZIP64: u16 = 45;
const ZIP64_TAG: u16 = 1;
/// A field of 32 bits that has this value stands for one of 64 bits elsewhere.
const WIDE: u32 = u32::MAX;

/// Where the fields lie, from the start of the part that both kinds of header share.
mod shared {
    pub const VERSION_NEEDED: usize = 0;
    pub const FLAGS: usize = 2;
    pub const METHOD: usize = 4;
    pub const CRC: usize = 10;
    pub const PACKED_SIZE: usize = 14;
    pub const SIZE: usize = 18;
    pub const NAME_LENGTH: usize = 22;
    pub const EXTRA_LENGTH: usize = 24;
    /// In the central directory only.
    pub const COMMENT_LENGTH: usize = 26;
    pub const LOCAL_OFFSET: usize = 36;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// In front of the member's data.
    Local,
    /// In the directory at the archive's end.
    Central,
}

impl Place {
    fn magic(self) -> &'static [u8] {
        match self {
            Self::Local => b"PK\x03\x04",
            Self::Central => b"PK\x01\x02",
        }
    }

    fn shared_start(self) -> usize {
        match self {
            Self::Local => 4,
            Self::Central => 6,
        }
    }

    fn fixed_size(self) -> u64 {
        match self {
            Self::Local => 30,
            Self::Central => 46,
        }
    }

    /// The fields that zip64 can widen, in the order in which it stores them.
    fn widenable_fields(self) -> &'static [usize] {
        match self {
            Self::Local => &[shared::SIZE, shared::PACKED_SIZE],
            Self::Central => &[shared::SIZE, shared::PACKED_SIZE, shared::LOCAL_OFFSET],
        }
    }
}

/// What a header says about a member's content.
#[derive(Clone, Copy)]
pub(super) struct Content {
    pub is_deflated: bool,
    pub crc: u32,
    pub size: u64,
    pub packed_size: u64,
}

pub(super) struct Header {
    place: Place,
    fixed: Vec<u8>,
    name: Vec<u8>,
    extra: Vec<u8>,
    comment: Vec<u8>,
}

impl Header {
    /// `None` if something else lies at `offset`.
    pub fn read(source: &Source, offset: u64, place: Place) -> Result<Option<Self>> {
        if !source.peek(offset, 4)?.starts_with(place.magic()) {
            return Ok(None);
        }
        let fixed = source.read(offset, place.fixed_size())?.into_owned();
        let mut position = offset + place.fixed_size();
        // A local header ends before the comment's length, which then reads as 0.
        let mut next = |length_field| {
            let length = u64::from(fixed.u16_at(place.shared_start() + length_field));
            position += length;
            source.read(position - length, length).map(Vec::from)
        };
        Ok(Some(Self {
            place,
            name: next(shared::NAME_LENGTH)?,
            extra: next(shared::EXTRA_LENGTH)?,
            comment: next(shared::COMMENT_LENGTH)?,
            fixed,
        }))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.fixed[..], &self.name, &self.extra, &self.comment].concat()
    }

    pub fn len(&self) -> u64 {
        (self.fixed.len() + self.name.len() + self.extra.len() + self.comment.len()) as u64
    }

    pub fn is_stored(&self) -> bool {
        self.u16(shared::METHOD) == STORED
    }

    pub fn packed_size(&self) -> u64 {
        self.number(shared::PACKED_SIZE)
    }

    pub fn local_offset(&self) -> u64 {
        self.number(shared::LOCAL_OFFSET)
    }

    /// The length of the record that repeats the sizes at `offset`, behind the member's data.
    pub fn descriptor_size(&self, central: &Self, source: &Source, offset: u64) -> Result<u64> {
        if self.u16(shared::FLAGS) & HAS_DESCRIPTOR == 0 {
            return Ok(0);
        }
        let is_wide = self.zip64_range().is_some() || central.number(shared::SIZE) >= WIDE.into();
        let has_magic = source.peek(offset, 4)?.starts_with(DESCRIPTOR_MAGIC);
        let crc_and_sizes = if is_wide { 20 } else { 12 };
        Ok(crc_and_sizes + if has_magic { 4 } else { 0 })
    }

    pub fn set_content(&mut self, content: Content) -> Result<()> {
        let flags = self.u16(shared::FLAGS) & !(HAS_DESCRIPTOR | METHOD_OPTIONS);
        self.set(shared::FLAGS, &flags.to_le_bytes());
        if content.is_deflated {
            self.set(shared::METHOD, &DEFLATED.to_le_bytes());
            // unzip refuses a member that still asks for LZMA's version. Zip64 raises it again.
            self.set(shared::VERSION_NEEDED, &VERSION_WITH_DEFLATE.to_le_bytes());
        }
        self.set(shared::CRC, &content.crc.to_le_bytes());
        self.set_numbers(&[
            (shared::SIZE, content.size),
            (shared::PACKED_SIZE, content.packed_size),
        ])
    }

    pub fn set_local_offset(&mut self, offset: u64) -> Result<()> {
        self.set_numbers(&[(shared::LOCAL_OFFSET, offset)])
    }

    fn u16(&self, field: usize) -> u16 {
        self.fixed.u16_at(self.place.shared_start() + field)
    }

    fn narrow(&self, field: usize) -> u32 {
        self.fixed.u32_at(self.place.shared_start() + field)
    }

    fn set(&mut self, field: usize, bytes: &[u8]) {
        put(&mut self.fixed, self.place.shared_start() + field, bytes);
    }

    fn require_version(&mut self, version: u16) {
        let version = version.max(self.u16(shared::VERSION_NEEDED));
        self.set(shared::VERSION_NEEDED, &version.to_le_bytes());
    }

    /// The zip64 field among the extra ones, with its tag and its length.
    fn zip64_range(&self) -> Option<std::ops::Range<usize>> {
        let mut start = 0;
        while start + 4 <= self.extra.len() {
            let end = start + 4 + usize::from(self.extra.u16_at(start + 2));
            if self.extra.u16_at(start) == ZIP64_TAG && end <= self.extra.len() {
                return Some(start..end);
            }
            start = end;
        }
        None
    }

    fn zip64_values(&self) -> &[u8] {
        self.zip64_range()
            .map_or(&[], |range| &self.extra[range][4..])
    }

    fn number(&self, field: usize) -> u64 {
        let fields = self.place.widenable_fields().iter();
        let mut wide_fields = fields.filter(|&&other| self.narrow(other) == WIDE);
        match wide_fields.position(|&other| other == field) {
            Some(position) => self.zip64_values().u64_at(8 * position),
            None => self.narrow(field).into(),
        }
    }

    /// A field that is wide stays so, and one that must be becomes so.
    fn set_numbers(&mut self, changes: &[(usize, u64)]) -> Result<()> {
        let mut numbers = Vec::new();
        for &field in self.place.widenable_fields() {
            let change = changes.iter().find(|(changed, _)| *changed == field);
            numbers.push((field, change.map_or(self.number(field), |&(_, new)| new)));
        }
        // A local header has both sizes in its zip64 field, or neither.
        let are_all_wide = self.place == Place::Local
            && (self.zip64_range().is_some() || numbers.iter().any(|&(_, n)| n >= WIDE.into()));

        let mut values = Vec::new();
        let mut old_length = 0;
        for (field, number) in numbers {
            let was_wide = are_all_wide || self.narrow(field) == WIDE;
            old_length += if was_wide { 8 } else { 0 };
            if was_wide || number >= WIDE.into() {
                values.extend(number.to_le_bytes());
                self.set(field, &WIDE.to_le_bytes());
            } else {
                self.set(field, &(number as u32).to_le_bytes());
            }
        }
        if values.is_empty() {
            return Ok(());
        }

        values.extend(self.zip64_values().get(old_length..).unwrap_or_default());
        let too_long = |_| Error::unsupported("a member's extra fields leave no room for zip64");
        let length = u16::try_from(values.len()).map_err(too_long)?;
        let field = [&ZIP64_TAG.to_le_bytes()[..], &length.to_le_bytes(), &values].concat();
        self.extra.splice(self.zip64_range().unwrap_or(0..0), field);
        let length = u16::try_from(self.extra.len()).map_err(too_long)?;
        self.set(shared::EXTRA_LENGTH, &length.to_le_bytes());
        self.require_version(VERSION_WITH_ZIP64);
        Ok(())
    }
}

/// The central directory, as the records behind it describe it.
pub(super) struct DirectoryExtent {
    pub member_count: u64,
    pub offset: u64,
    pub size: u64,
}

/// `tail`, which is all that followed the old directory, for the new one. The comment is in it.
pub(super) fn updated_tail(mut tail: Vec<u8>, directory: &DirectoryExtent) -> Result<Vec<u8>> {
    const WIDE_END_SIZE_FIELDS: usize = 40;
    const LOCATOR_OFFSET_FIELD: usize = 8;
    const LOCATOR_SIZE: usize = 20;
    const END_SIZE_FIELD: usize = 12;
    const END_OFFSET_FIELD: usize = 16;
    const END_SIZE: usize = 22;

    let directory_end = directory.offset + directory.size;
    if tail.starts_with(END_MAGIC) && directory_end >= WIDE.into() {
        tail.splice(0..0, wide_end(directory.member_count));
    }
    let has = |tail: &[u8], offset: usize, magic, size| {
        tail.get(offset..)
            .is_some_and(|rest| rest.starts_with(magic) && rest.len() >= size)
    };
    let unknown = || Error::unsupported("the zip archive has unknown records behind its directory");

    let mut end = 0;
    if has(&tail, 0, WIDE_END_MAGIC, WIDE_END_SIZE_FIELDS + 16) {
        let fields = [directory.size, directory.offset].map(u64::to_le_bytes);
        put(&mut tail, WIDE_END_SIZE_FIELDS, fields.as_flattened());
        let locator = (tail.u64_at(4) as usize).saturating_add(12);
        if !has(&tail, locator, LOCATOR_MAGIC, LOCATOR_SIZE) {
            return Err(unknown());
        }
        let field = locator + LOCATOR_OFFSET_FIELD;
        put(&mut tail, field, &directory_end.to_le_bytes());
        end = locator + LOCATOR_SIZE;
    }
    if !has(&tail, end, END_MAGIC, END_SIZE) {
        return Err(unknown());
    }
    for (field, value) in [
        (end + END_SIZE_FIELD, directory.size),
        (end + END_OFFSET_FIELD, directory.offset),
    ] {
        if tail.u32_at(field) != WIDE {
            let narrow = u32::try_from(value).unwrap_or(WIDE);
            put(&mut tail, field, &narrow.to_le_bytes());
        }
    }
    Ok(tail)
}

/// A zip64 end record and its locator, without the directory's extent.
fn wide_end(member_count: u64) -> Vec<u8> {
    const REST_OF_RECORD: u64 = 44;

    let mut bytes = WIDE_END_MAGIC.to_vec();
    bytes.extend(REST_OF_RECORD.to_le_bytes());
    let made_by_and_needed = [VERSION_WITH_ZIP64.to_le_bytes(); 2];
    bytes.extend(made_by_and_needed.as_flattened());
    // The numbers of this disk and of the directory's, which are 0, take one word together.
    for word in [0, member_count, member_count, 0, 0] {
        bytes.extend(word.to_le_bytes());
    }
    bytes.extend(LOCATOR_MAGIC);
    bytes.extend([0; 12]);
    let disk_count = 1u32;
    bytes.extend(disk_count.to_le_bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, Read, Seek, SeekFrom};

    use super::*;

    const FAR: u64 = 5 << 30;

    /// An archive that starts with [`FAR`] zeros, which take no memory.
    struct Padded(Cursor<Vec<u8>>, u64);

    impl Read for Padded {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let count = match self.1.checked_sub(FAR) {
                Some(position) => {
                    self.0.set_position(position);
                    self.0.read(buffer)?
                }
                None => io::repeat(0).take(FAR - self.1).read(buffer)?,
            };
            self.1 += count as u64;
            Ok(count)
        }
    }

    impl Seek for Padded {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            let length = FAR + self.0.get_ref().len() as u64;
            self.1 = match to {
                SeekFrom::Start(position) => position,
                SeekFrom::End(delta) => length.saturating_add_signed(delta),
                SeekFrom::Current(delta) => self.1.saturating_add_signed(delta),
            };
            Ok(self.1)
        }
    }

    #[test]
    fn a_member_that_moves_past_4_gib_gets_zip64_records() {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default();
        writer.start_file("k", options).unwrap();
        io::Write::write_all(&mut writer, b"content").unwrap();
        let old = writer.finish().unwrap().into_inner();
        let start = memchr::memmem::find(&old, Place::Central.magic()).unwrap();

        let source = Source::from_bytes(old.clone());
        let header = Header::read(&source, start as u64, Place::Central);
        let mut header = header.unwrap().unwrap();
        let tail = old[start + header.len() as usize..].to_vec();
        header.set_local_offset(FAR).unwrap();
        let directory = DirectoryExtent {
            member_count: 1,
            offset: FAR + start as u64,
            size: header.len(),
        };
        let tail = updated_tail(tail, &directory).unwrap();
        let new = [&old[..start], &header.to_bytes(), &tail].concat();

        let mut archive = zip::ZipArchive::new(Padded(Cursor::new(new), 0)).unwrap();
        assert_eq!(archive.offset(), 0);
        let member = archive.by_name("k").unwrap();
        assert_eq!(io::read_to_string(member).unwrap(), "content");
    }
}
