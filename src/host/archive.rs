//! `ar` archives of every flavour, and Mach-O universal binaries: files whose members lie in them whole.

use std::path::Path;

use crate::bytes::{self, Fields};
use crate::error::{Error, Result, cut_short};
use crate::source::Source;

const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";
const UNIVERSAL_MAGIC: &[u8] = &[0xca, 0xfe, 0xba, 0xbe];
pub(crate) const HEADER_SIZE: u64 = 60;

/// A static library: GNU, BSD, thin, Windows `.lib` or Rust `.rlib`. A Mach-O universal binary reads as one too.
///
/// ```
/// use fatbinkit::{Archive, Source};
///
/// let bytes = format!("!<arch>\n{:<48}{:<10}`\nhi", "note.txt/", 2).into_bytes();
/// let archive = Archive::read(&Source::from_bytes(bytes), None).expect("it has the magic");
/// let (name, content) = archive.members().next().unwrap();
/// assert_eq!((name.as_str(), content?.len()), ("note.txt", 2));
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Debug)]
pub struct Archive {
    pub(crate) records: Vec<Record>,
    pub(crate) is_thin: bool,
    pub(crate) is_universal: bool,
    damage: Option<Error>,
}

/// A member or one of the archive's own tables.
#[derive(Debug)]
pub(crate) struct Record {
    pub name: Vec<u8>,
    pub header_offset: u64,
    /// After the header and, in BSD archives, the name.
    pub content_offset: u64,
    pub content: Result<Source>,
}

impl Record {
    pub fn is_table(&self) -> bool {
        matches!(&self.name[..], b"/" | b"//" | b"/SYM64/" | b"/<ECSYMBOLS>/")
            || self.name.starts_with(b"__.SYMDEF")
    }
}

impl Archive {
    /// Reads the member list, or gives `None` when `source` is no archive.
    ///
    /// A thin archive names files on disk, relative to `directory`. Without one, its members are errors.
    pub fn read(source: &Source, directory: Option<&Path>) -> Option<Self> {
        let head = source.peek(0, 8).ok()?;
        // Java class files have the same magic, followed by a version of 45 or more.
        let is_universal =
            head.starts_with(UNIVERSAL_MAGIC) && (1..32).contains(&head.u32_at(4).swap_bytes());
        if *head != *MAGIC && *head != *THIN_MAGIC && !is_universal {
            return None;
        }
        let mut archive = Self {
            records: Vec::new(),
            is_thin: *head == *THIN_MAGIC,
            is_universal,
            damage: None,
        };
        let walk = if is_universal {
            archive.read_slices(source)
        } else {
            archive.read_records(source, directory)
        };
        archive.damage = walk.err();
        Some(archive)
    }

    /// Each member's name and content, in order.
    pub fn members(&self) -> impl Iterator<Item = (String, Result<Source>)> {
        let members = self.records.iter().filter(|record| !record.is_table());
        members.map(|record| (bytes::text(&record.name), record.content.clone()))
    }

    /// What ended the member list early. The members before it are still given.
    pub fn damage(&self) -> Option<&Error> {
        self.damage.as_ref()
    }

    /// Whether the members lie outside the archive.
    pub fn is_thin(&self) -> bool {
        self.is_thin
    }

    fn read_slices(&mut self, source: &Source) -> Result<()> {
        let count = source.read(4, 4)?.u32_at(0).swap_bytes();
        for slice in source
            .read(8, u64::from(count) * 20)
            .map_err(|error| error.within("the slice table", 8))?
            .chunks(20)
        {
            let [cpu, offset, size] =
                [0, 8, 12].map(|field| u64::from(slice.u32_at(field).swap_bytes()));
            let name = match cpu {
                7 => "i386".into(),
                0x100_0007 => "x86_64".into(),
                0x100_000c => "arm64".into(),
                other => format!("cpu{other}"),
            };
            let content = source
                .slice(offset, size)
                .map_err(|error| error.within("the slice", offset));
            self.records.push(Record {
                name: name.into_bytes(),
                header_offset: offset,
                content_offset: offset,
                content,
            });
        }
        Ok(())
    }

    fn read_records(&mut self, source: &Source, directory: Option<&Path>) -> Result<()> {
        let (mut offset, mut long_names) = (MAGIC.len() as u64, Vec::new());
        while offset < source.len() {
            if self.records.len() as u64 > crate::limits::MAX_ARCHIVE_MEMBERS {
                return Err(Error::at(
                    offset,
                    "has more members than the limit of 1,000,000",
                ));
            }
            let next = self.read_record(source, offset, &mut long_names, directory);
            offset = next
                .map_err(|error| error.within("the archive member", offset))?
                .next_multiple_of(2);
        }
        self.check_index(source)
    }

    /// Reads one record and gives its end.
    fn read_record(
        &mut self,
        source: &Source,
        offset: u64,
        long_names: &mut Vec<u8>,
        directory: Option<&Path>,
    ) -> Result<u64> {
        let header = source.read(offset, HEADER_SIZE)?;
        let invalid = || Error::new("has no valid header");
        let size = decimal(&header[48..58])
            .filter(|_| header.ends_with(b"`\n"))
            .ok_or_else(invalid)?;
        let (field, start) = (header[..16].trim_ascii_end(), offset + HEADER_SIZE);
        let (mut content_offset, mut nested_offset) = (start, None);
        let name = if let Some(length) = field.strip_prefix(b"#1/").and_then(decimal) {
            content_offset += Some(length)
                .filter(|&length| length <= size)
                .ok_or_else(invalid)?;
            bytes::until_nul(&source.read(start, length.min(4096))?).to_vec()
        } else if let Some(reference) = field
            .strip_prefix(b"/")
            .filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))
        {
            // A thin archive that took in an ordinary one writes `/NAME:OFFSET`.
            let mut parts = reference.splitn(2, |&byte| byte == b':');
            let name = parts
                .next()
                .and_then(decimal)
                .and_then(|at| long_names.get(at as usize..))
                .ok_or_else(invalid)?;
            nested_offset = parts.next().and_then(decimal);
            let name = &name[..memchr::memchr2(b'\n', 0, name)
                .unwrap_or(name.len())
                .min(4096)];
            name.strip_suffix(b"/").unwrap_or(name).to_vec()
        } else {
            field
                .strip_suffix(b"/")
                .filter(|_| !field.starts_with(b"/"))
                .unwrap_or(field)
                .to_vec()
        };
        let mut record = Record {
            name,
            header_offset: offset,
            content_offset,
            content: Err(invalid()),
        };
        let is_external = self.is_thin && !record.is_table();
        let end = if is_external { start } else { start + size };
        let available = source.len().saturating_sub(content_offset);
        record.content = match is_external {
            true => external_member(directory, &record.name, nested_offset, size),
            false => source.slice(
                content_offset.min(source.len()),
                (end - content_offset).min(available),
            ),
        };
        if record.name == b"//" {
            *long_names = record.content.clone()?.read_all()?.into_owned();
        }
        self.records.push(record);
        if end > source.len() {
            Err(cut_short(size, source.len() - start, "file"))
        } else {
            Ok(end)
        }
    }

    /// An archive cut between two members shows it only in its symbol index.
    fn check_index(&self, source: &Source) -> Result<()> {
        let Some(index) = self.records.first().filter(|record| record.name == b"/") else {
            return Ok(());
        };
        let index = index.content.clone()?;
        let offsets = index.peek(4, u64::from(index.peek(0, 4)?.u32_at(0).swap_bytes()) * 4)?;
        match offsets
            .chunks_exact(4)
            .map(|offset| u64::from(offset.u32_at(0).swap_bytes()))
            .max()
        {
            Some(last) if last >= source.len() => {
                Err(cut_short(last + HEADER_SIZE, source.len(), "file")
                    .within("the symbol index", 8))
            }
            _ => Ok(()),
        }
    }
}

fn external_member(
    directory: Option<&Path>,
    name: &[u8],
    nested_offset: Option<u64>,
    size: u64,
) -> Result<Source> {
    let refusal =
        "belongs to a thin archive that is not itself a file on disk, so it cannot be found";
    let path = directory
        .ok_or_else(|| Error::new(refusal))?
        .join(crate::platform::path_from_bytes(name));
    let file = Source::reopening(path)
        .map_err(|error| Error::new(format!("is missing from its thin archive: {error}")))?;
    nested_offset.map_or(Ok(file.clone()), |offset| {
        file.slice(offset.saturating_add(HEADER_SIZE), size)
    })
}

fn decimal(field: &[u8]) -> Option<u64> {
    std::str::from_utf8(field).ok()?.trim().parse().ok()
}
