//! `ar` archives of every flavour, and Mach-O universal binaries: files that hold members whole.
//!
//! The `ar` reader is our own because it must still give the members that come before damage.

use std::ops::Range;
use std::path::Path;

use object::Architecture;
use object::macho::FAT_MAGIC;
use object::read::ReadCache;
use object::read::macho::{FatArch, MachOFatFile32};

use crate::bytes::{self, Fields};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::{Limit, MAX_ARCHIVE_MEMBERS};
use crate::platform;
use crate::source::{Source, truncated_file};
use crate::text::with_commas;

pub(crate) const MAGIC: &[u8] = b"!<arch>\n";
const THIN_MAGIC: &[u8] = b"!<thin>\n";

pub(crate) const HEADER_SIZE: u64 = 60;
const NAME_FIELD: Range<usize> = 0..16;
pub(crate) const SIZE_FIELD: Range<usize> = 48..58;
const HEADER_END: &[u8] = b"`\n";
const LONGEST_NAME: usize = 4096;

/// The names of an archive's own tables.
pub(crate) mod table {
    pub const INDEX: &[u8] = b"/";
    pub const WIDE_INDEX: &[u8] = b"/SYM64/";
    pub const ARM64EC_INDEX: &[u8] = b"/<ECSYMBOLS>/";
    pub const LONG_NAMES: &[u8] = b"//";
    pub const BSD_INDEX_PREFIX: &[u8] = b"__.SYMDEF";
    pub const BSD_WIDE_INDEX_PREFIX: &[u8] = b"__.SYMDEF_64";
}

/// A static library: GNU, BSD, thin, Windows `.lib` or Rust `.rlib`. A Mach-O universal binary
/// reads as one too.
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
    pub(crate) flavor: Flavor,
    damage: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flavor {
    Ordinary,
    /// The members are files of their own.
    Thin,
    /// A Mach-O file with one member for each processor.
    Universal,
}

/// A member, or one of the archive's own tables.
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
        is_table(&self.name)
    }
}

fn is_table(name: &[u8]) -> bool {
    matches!(
        name,
        table::INDEX | table::WIDE_INDEX | table::ARM64EC_INDEX | table::LONG_NAMES
    ) || name.starts_with(table::BSD_INDEX_PREFIX)
}

impl Flavor {
    fn of(head: &[u8]) -> Option<Self> {
        // Java class files have the universal magic too, followed by a version of 45 or more.
        let has_slice_count = (1..32).contains(&head.big_endian_u32_at(4));
        match head {
            MAGIC => Some(Self::Ordinary),
            THIN_MAGIC => Some(Self::Thin),
            _ if head.big_endian_u32_at(0) == FAT_MAGIC && has_slice_count => Some(Self::Universal),
            _ => None,
        }
    }
}

impl Archive {
    /// Reads the member list, or gives `None` when `source` is not an archive.
    ///
    /// A thin archive names files on disk, relative to `directory`. Without one, its members are
    /// errors.
    pub fn read(source: &Source, directory: Option<&Path>) -> Option<Self> {
        let flavor = Flavor::of(&source.peek(0, MAGIC.len() as u64).ok()?)?;
        let mut reader = Reader {
            source,
            flavor,
            directory,
            long_names: Vec::new(),
            records: Vec::new(),
        };
        let outcome = match flavor {
            Flavor::Ordinary | Flavor::Thin => reader.read_records(),
            Flavor::Universal => reader.read_slices(),
        };
        Some(Self {
            records: reader.records,
            flavor,
            damage: outcome.err(),
        })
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
        self.flavor == Flavor::Thin
    }
}

struct Reader<'a> {
    source: &'a Source,
    flavor: Flavor,
    directory: Option<&'a Path>,
    long_names: Vec<u8>,
    records: Vec<Record>,
}

/// What a header's name field says.
#[derive(Default)]
struct Name {
    name: Vec<u8>,
    /// BSD archives put a long name before the content, and count it in the size.
    length_before_content: u64,
    /// A thin archive that took in an ordinary one names that, and a member's offset in it.
    nested_offset: Option<u64>,
}

fn invalid_header() -> Error {
    Error::damaged("has no valid header")
}

impl Reader<'_> {
    fn read_slices(&mut self) -> Result<()> {
        let cache = ReadCache::new(self.source.reader());
        let file = MachOFatFile32::parse(&cache)
            .map_err(|error| Error::damaged(format!("has a damaged slice table: {error}")))?;
        for slice in file.arches() {
            let name = match slice.architecture() {
                Architecture::I386 => "i386".into(),
                Architecture::X86_64 => "x86_64".into(),
                Architecture::Aarch64 => "arm64".into(),
                _ => format!("cpu{}", slice.cputype().0),
            };
            let (offset, size) = slice.file_range();
            self.records.push(Record {
                name: name.into_bytes(),
                header_offset: offset,
                content_offset: offset,
                content: self
                    .source
                    .slice(offset, size)
                    .map_err(|error| error.within("the slice", offset)),
            });
        }
        Ok(())
    }

    fn read_records(&mut self) -> Result<()> {
        let mut offset = MAGIC.len() as u64;
        while offset < self.source.len() {
            if self.records.len() as u64 > MAX_ARCHIVE_MEMBERS {
                let message = format!(
                    "has more members than the limit of {}",
                    with_commas(MAX_ARCHIVE_MEMBERS)
                );
                return Err(
                    Error::new(ErrorKind::LimitExceeded(Limit::LibraryMembers), message).at(offset),
                );
            }
            let end = self
                .read_record(offset)
                .map_err(|error| error.within("the archive member", offset))?;
            offset = end.next_multiple_of(2);
        }
        self.check_index()
    }

    /// Reads one record, and gives its end. What there is of a truncated one is kept.
    fn read_record(&mut self, header_offset: u64) -> Result<u64> {
        let header = self.source.read(header_offset, HEADER_SIZE)?;
        let size = match decimal(&header[SIZE_FIELD]) {
            Some(size) if header.ends_with(HEADER_END) => size,
            _ => return Err(invalid_header()),
        };
        let header_end = header_offset + HEADER_SIZE;
        let name = self.read_name(header[NAME_FIELD].trim_ascii_end(), header_end)?;
        if name.length_before_content > size {
            return Err(invalid_header());
        }

        let content_offset = header_end + name.length_before_content;
        let is_external = self.flavor == Flavor::Thin && !is_table(&name.name);
        let end = if is_external {
            header_end
        } else {
            header_end + size
        };
        let content = if is_external {
            self.external_member(&name, size)
        } else {
            let start = content_offset.min(self.source.len());
            self.source.slice(start, end.min(self.source.len()) - start)
        };
        if name.name == table::LONG_NAMES {
            self.long_names = content.clone()?.read_all()?.into_owned();
        }
        self.records.push(Record {
            name: name.name,
            header_offset,
            content_offset,
            content,
        });

        if end > self.source.len() {
            return Err(truncated_file(size, self.source.len() - header_end));
        }
        Ok(end)
    }

    fn read_name(&self, field: &[u8], header_end: u64) -> Result<Name> {
        if let Some(length) = field.strip_prefix(b"#1/").and_then(decimal) {
            let stored = self
                .source
                .read(header_end, length.min(LONGEST_NAME as u64))?;
            return Ok(Name {
                name: bytes::until_nul(&stored).to_vec(),
                length_before_content: length,
                nested_offset: None,
            });
        }
        let name = match field {
            [b'/', reference @ ..] if reference.first().is_some_and(u8::is_ascii_digit) => {
                return self.look_up_long_name(reference).ok_or_else(invalid_header);
            }
            [b'/', ..] => field,
            [name @ .., b'/'] | name => name,
        };
        Ok(Name {
            name: name.to_vec(),
            ..Name::default()
        })
    }

    /// `reference` is an offset in the table of long names, perhaps followed by `:NESTED_OFFSET`.
    fn look_up_long_name(&self, reference: &[u8]) -> Option<Name> {
        let mut parts = reference.splitn(2, |&byte| byte == b':');
        let offset = decimal(parts.next()?)?;
        let rest = bytes::start(self.long_names.get(offset as usize..)?, LONGEST_NAME);
        let name = rest.split(|&byte| byte == b'\n' || byte == 0).next()?;
        Some(Name {
            name: name.strip_suffix(b"/").unwrap_or(name).to_vec(),
            length_before_content: 0,
            nested_offset: parts.next().and_then(decimal),
        })
    }

    fn external_member(&self, name: &Name, size: u64) -> Result<Source> {
        let Some(directory) = self.directory else {
            return Err(Error::unsupported(
                "belongs to a thin archive that is not itself a file on disk, so it cannot be \
                 found",
            ));
        };
        let path = directory.join(platform::path_from_bytes(&name.name));
        let file = Source::reopening(path)
            .map_err(|error| error.about("is missing from its thin archive:"))?;
        match name.nested_offset {
            Some(offset) => file.slice(offset.saturating_add(HEADER_SIZE), size),
            None => Ok(file),
        }
    }

    /// An archive that is cut between two members shows it only in its symbol index.
    fn check_index(&self) -> Result<()> {
        let index = match self.records.first() {
            Some(first) if first.name == table::INDEX => first.content.clone()?,
            _ => return Ok(()),
        };
        let symbol_count = index.peek(0, 4)?.big_endian_u32_at(0);
        let offsets = index.peek(4, u64::from(symbol_count) * 4)?;
        let last_member = offsets
            .chunks_exact(4)
            .map(|offset| offset.big_endian_u32_at(0))
            .max();
        let last_member = u64::from(last_member.unwrap_or(0));
        if last_member >= self.source.len() {
            let error = truncated_file(last_member + HEADER_SIZE, self.source.len());
            return Err(error.within("the symbol index", MAGIC.len() as u64));
        }
        Ok(())
    }
}

fn decimal(field: &[u8]) -> Option<u64> {
    std::str::from_utf8(field).ok()?.trim().parse().ok()
}
