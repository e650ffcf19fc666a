//! The members of zip and tar archives, and of single compressed files.

use std::cell::Cell;
use std::io::{BufReader, Cursor, Read, Seek};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use fatbinkit::Source;
use fatbinkit::internal::with_commas;

use super::Settings;
use super::open::{Content, Entry};
use super::spool::{Budget, spool};

const TAR_BLOCK: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArchiveFormat {
    Zip,
    Tar,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl ArchiveFormat {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            _ if is_tar(head) => Self::Tar,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            // pzstd starts with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Bzip2,
            _ => return None,
        })
    }
}

/// By its magic or, for the oldest format, which has none, by its header's checksum.
fn is_tar(head: &[u8]) -> bool {
    let has_checksum = |block: &[u8]| {
        let sum: u32 = block
            .iter()
            .enumerate()
            .map(|(at, &byte)| {
                if (148..156).contains(&at) {
                    32
                } else {
                    u32::from(byte)
                }
            })
            .sum();
        tar::Header::from_byte_slice(block)
            .cksum()
            .is_ok_and(|stored| stored == sum)
    };
    matches!(head.get(257..263), Some(b"ustar\0" | b"ustar "))
        || head.get(..TAR_BLOCK).is_some_and(has_checksum)
}

pub fn too_many_members(settings: &Settings) -> String {
    format!(
        "the archive has more than the limit of {} members (see --max-members)",
        with_commas(settings.max_members)
    )
}

type Members<'a> = &'a mut dyn Iterator<Item = Entry>;

/// Hands `visit` the members. Those before any damage are still visited.
pub fn members(
    archive: &Entry,
    source: &Source,
    packing: ArchiveFormat,
    settings: &Settings,
    visit: impl FnOnce(Members<'_>),
) -> Result<()> {
    let budget = archive
        .budget
        .clone()
        .unwrap_or_else(|| Arc::new(Budget::new(settings.max_unpacked_size)));
    let member = |name: &str, content| Entry {
        budget: Some(budget.clone()),
        ..archive.member(name, content)
    };
    let reader = BufReader::with_capacity(64 << 10, source.reader());
    let mut stream: Box<dyn Read> = match packing {
        ArchiveFormat::Zip => return zip_members(source, settings, &budget, member, visit),
        ArchiveFormat::Tar => Box::new(reader),
        ArchiveFormat::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        ArchiveFormat::Xz => Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader)),
        ArchiveFormat::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
        ArchiveFormat::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(reader)?;
            decoder.window_log_max(31)?;
            Box::new(decoder)
        }
    };
    let mut head = Vec::new();
    (&mut stream)
        .take(TAR_BLOCK as u64)
        .read_to_end(&mut head)
        .context("the compressed stream is damaged")?;
    let is_tar = is_tar(&head);
    let mut stream = Cursor::new(head).chain(stream);
    if is_tar {
        return tar_members(stream, settings, &budget, member, visit);
    }
    // A single compressed file keeps its name.
    let content = Content::Unpacked(spool(&mut stream, Some(&budget))?);
    visit(&mut std::iter::once(Entry {
        name: archive.name.clone(),
        ..member("", content)
    }));
    Ok(())
}

/// Counts what a tar reader takes, to cap its metadata too and to tell a proper end from a cut.
struct Metered<'a, R> {
    inner: R,
    budget: &'a Budget,
    /// The bytes that may still be read before the next member's content starts.
    allowance: &'a Cell<u64>,
    ran_out: &'a Cell<bool>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.ran_out.set(count == 0 && !buffer.is_empty());
        self.budget
            .spend(count as u64)
            .map_err(std::io::Error::other)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| std::io::Error::other("a member's header is too long"))?);
        Ok(count)
    }
}

fn tar_members(
    stream: impl Read,
    settings: &Settings,
    budget: &Budget,
    member: impl Fn(&str, Content) -> Entry,
    visit: impl FnOnce(Members<'_>),
) -> Result<()> {
    const LONGEST_HEADER: u64 = 16 << 20;
    let (allowance, ran_out) = (Cell::new(LONGEST_HEADER), Cell::new(false));
    let mut archive = tar::Archive::new(Metered {
        inner: stream,
        budget,
        allowance: &allowance,
        ran_out: &ran_out,
    });
    let (mut failure, mut is_complete) = (None, false);
    let unpack =
        |(count, entry): (usize, std::io::Result<tar::Entry<'_, _>>)| -> Result<Option<Entry>> {
            ensure!(
                (count as u64) < settings.max_members,
                too_many_members(settings)
            );
            let mut entry = entry.context("the tar archive is damaged or truncated")?;
            let (name, size, kind) = (
                String::from_utf8_lossy(&entry.path_bytes()).into_owned(),
                entry.size(),
                entry.header().entry_type(),
            );
            allowance.set(size.saturating_add(LONGEST_HEADER));
            if !(kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous()) {
                return Ok(None);
            }
            budget.check(size)?;
            let content = spool(&mut entry, None).with_context(|| format!("member {name}"))?;
            ensure!(
                content.len() == size,
                "member {name} claims {} bytes but the archive ends after {} (truncated download?)",
                with_commas(size),
                with_commas(content.len())
            );
            allowance.set(LONGEST_HEADER);
            Ok(Some(member(
                name.trim_start_matches("./"),
                Content::Unpacked(content),
            )))
        };
    let unpacked = archive
        .entries()?
        .enumerate()
        .map(unpack)
        .map_while(|result| result.map_err(|error| failure = Some(error)).ok());
    let end = std::iter::from_fn(|| {
        is_complete = true;
        None
    });
    visit(&mut unpacked.flatten().chain(end));
    if let Some(error) = failure {
        return Err(error);
    }
    if is_complete {
        ensure!(
            !ran_out.get(),
            "the tar archive has no end marker (truncated download?)"
        );
        // The compressor's checksum comes after the end marker.
        allowance.set(u64::MAX);
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink())
            .context("the compressed stream is damaged or truncated")?;
    }
    Ok(())
}

/// A zip member that a worker thread will unpack.
pub struct ZipMember(Box<Unpack>);

type Unpack = dyn FnOnce(Option<&Budget>) -> Result<Source> + Send;

impl ZipMember {
    pub fn unpack(self, budget: Option<&Budget>) -> Result<Source> {
        self.0(budget)
    }
}

pub fn open_zip(
    source: &Source,
) -> Result<zip::ZipArchive<impl Read + Seek + Clone + Send + Sync + use<>>> {
    zip::ZipArchive::new(source.reader())
        .map_err(|error| anyhow!("the zip archive is damaged or truncated: {error}"))
}

fn zip_members(
    source: &Source,
    settings: &Settings,
    budget: &Budget,
    member: impl Fn(&str, Content) -> Entry,
    visit: impl FnOnce(Members<'_>),
) -> Result<()> {
    let archive = open_zip(source)?;
    ensure!(
        archive.len() as u64 <= settings.max_members,
        too_many_members(settings)
    );
    budget.check(
        archive
            .decompressed_size()
            .unwrap_or(0)
            .try_into()
            .unwrap_or(u64::MAX),
    )?;
    let names = archive
        .file_names_raw()
        .map(String::from_utf8_lossy)
        .enumerate()
        .filter(|(_, name)| !name.ends_with('/'));
    visit(&mut names.map(|(index, name)| {
        let mut archive = archive.clone();
        member(
            &name,
            Content::Zip(ZipMember(Box::new(move |budget| {
                spool(&mut archive.by_index(index)?, budget)
            }))),
        )
    }));
    Ok(())
}
