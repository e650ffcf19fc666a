//! Nothing is passed over in silence if its name or its magic says that it may hold a binary.
//!
//! Content decides what a file is. A name only decides whether to complain about it, since a wheel
//! may well hold web pages and empty files.

use super::open::{Origin, Place};
use super::promise::{Promise, Strictness};
use super::{tar, unread, zip};
use crate::container::fatbin;
use crate::elf;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{HostFile, HostKind, archive};
use crate::limits::SECTOR_SIZE;
use crate::session::SkipCause;

const MAGICS: &[&[u8]] = &[elf::MAGIC, archive::MAGIC, fatbin::MAGIC, zip::MAGIC];
/// Objects that no GPU compiler writes: the members of a Windows import library, which are named
/// after their DLL, WebAssembly, and Go's.
const FOREIGN_OBJECT_MAGICS: &[&[u8]] = &[&[0, 0, 0xff, 0xff], b"\0asm", b"go object "];

const WEB_PAGE_OPENINGS: &[&str] = &[
    "<!doctype html",
    "<html",
    "<head",
    "<body",
    "<title",
    "<h1",
    "<meta",
    "<script",
    "<!--",
    "<?xml",
    "<error",
];
/// What servers say in plain text, in place of a file.
const REFUSALS: &[&str] = &[
    "not found",
    "forbidden",
    "unauthorized",
    "denied",
    "error",
    "gateway",
    "unavailable",
    "too many requests",
    "bad request",
    "expired",
];
const LONGEST_REFUSAL: usize = 512;
/// Linker scripts, Apple's stubs and manual pages (`ld.so.8`) are text with a library's name.
const STUB_MARKS: &[&str] = &[
    "ld script",
    "input(",
    "input (",
    "group(",
    "group (",
    "output_format",
    "!tapi-tbd",
    ".\\\"",
    ".th ",
    ".so man",
];

/// Whether a file of this name should be a binary or a package.
pub(crate) fn names_binary(file_name: &str) -> bool {
    Promise::of(file_name).is_some()
}

/// Judges a file that was read without a problem, and which starts with `head`.
///
/// It fails if the file is not what it should be, and gives a cause if it is not all read.
pub(super) fn check(host: &HostFile, head: &[u8], place: &Place) -> Result<Option<SkipCause>> {
    let suspect = Suspect {
        head,
        host,
        promise: place.promise(),
        place,
    };
    if host.kind() != HostKind::Other {
        return suspect.if_unread(unread::inside_program(host.source(), head)?);
    }
    if let Some(format) = unread::by_magic(host.source(), head)? {
        return suspect.if_unread(Some(format));
    }
    // Under a package's name, such a script is one that has lost the end of its zip archive.
    let is_package = suspect
        .promise
        .is_some_and(|promise| promise.strictness == Strictness::Package);
    if !is_package && unread::is_self_extracting(host.source(), head)? {
        return suspect.if_unread(Some("a self-extracting script"));
    }
    if suspect.promise == Some(Promise::TAR) && is_pickle(head) {
        return Ok(None);
    }
    if host.containers().is_empty() {
        suspect.check_unknown_file()
    } else {
        suspect.check_blob()
    }
}

/// PyTorch's checkpoints are often named `.pth.tar`, and the older ones are pickles.
fn is_pickle(head: &[u8]) -> bool {
    const PROTOCOL_OPCODE: u8 = 0x80;

    matches!(head, [PROTOCOL_OPCODE, 2..=5, ..])
}

struct Suspect<'a> {
    head: &'a [u8],
    host: &'a HostFile,
    promise: Option<Promise>,
    place: &'a Place,
}

fn unknown_header(promise: Promise) -> Error {
    Error::damaged(format!("not a valid {}: unknown file header", promise.noun))
}

impl Suspect<'_> {
    /// It is an error where the user asked about this very file, unless it is a program with code
    /// of its own. What the scan finds in a package is no answer: the files in it are not told apart.
    fn if_unread(&self, format: Option<&'static str>) -> Result<Option<SkipCause>> {
        let has_own_code =
            self.host.kind() != HostKind::Other && !self.host.containers().is_empty();
        let has_no_answer = self.place.origin == Origin::Named && !has_own_code;
        match format.map(SkipCause::UnreadFormat) {
            Some(cause) if has_no_answer => {
                Err(Error::unsupported(format!("cannot be read: it {cause}")))
            }
            cause => Ok(cause),
        }
    }

    fn should_be_binary(&self) -> bool {
        self.promise.is_some() || self.place.origin != Origin::Found
    }

    /// Programs have no extension, so such a name promises nothing and rules out nothing.
    fn may_be_program(&self) -> bool {
        !self.place.location.file_name().contains('.')
    }

    fn starts_with_zeros(&self) -> bool {
        let mut sector = self.head.iter().take(SECTOR_SIZE as usize);
        !self.head.is_empty() && sector.all(|&byte| byte == 0)
    }

    fn zeroed(&self) -> Error {
        let noun = self.promise.map_or("binary", |promise| promise.noun);
        Error::damaged(format!(
            "not a valid {noun}: unknown file header, all zeros (unfinished download?)"
        ))
    }

    /// A file of no known format, in which the scan found device code. With its header gone, a
    /// library would pass for such a blob, of whose code any one part is enough.
    fn check_blob(&self) -> Result<Option<SkipCause>> {
        if self.starts_with_zeros() && (self.should_be_binary() || self.may_be_program()) {
            return Err(self.zeroed());
        }
        match self.promise {
            Some(promise) if promise.strictness == Strictness::Shared => {
                Ok(Some(SkipCause::Misnamed(promise.noun)))
            }
            Some(promise) => Err(unknown_header(promise)),
            None => Ok(None),
        }
    }

    /// A file of no known format, and without device code.
    fn check_unknown_file(&self) -> Result<Option<SkipCause>> {
        let is_named = self.place.origin == Origin::Named;
        let mut foreign_magics = FOREIGN_OBJECT_MAGICS.iter();
        if foreign_magics.any(|magic| self.head.starts_with(magic)) {
            return Ok(None);
        }
        if self.starts_with_zeros() {
            return self.check_zeros();
        }
        if self.promise.is_none() && !is_named {
            return Ok(None);
        }
        self.check_download()?;

        let text = (!self.head.contains(&0)).then(|| opening_text(self.head));
        let is_ptx = self.promise == Some(Promise::PTX);
        if is_ptx || (is_named && text.as_deref().is_some_and(has_ptx_version_line)) {
            return Err(Error::damaged(
                "not valid PTX: it must start with .version and .target",
            ));
        }
        let Some(promise) = self.promise else {
            return Ok(None);
        };
        let doubt = Some(SkipCause::Misnamed(promise.noun));
        match (promise.strictness, text) {
            (Strictness::Binary, Some(text)) if is_stub(&text) => Ok(None),
            (_, Some(text)) if is_refusal(&text) => Err(Error::damaged(
                "this is a server's error message, not a binary (saved by a failed download?)",
            )),
            (_, Some(text)) if is_link_as_text(&text) => Ok(None),
            (Strictness::Shared, Some(_)) => Ok(None),
            (Strictness::Shared, None) | (Strictness::Binary, Some(_)) => Ok(doubt),
            (Strictness::Binary, None) | (Strictness::Package, _) => Err(unknown_header(promise)),
        }
    }

    fn check_zeros(&self) -> Result<Option<SkipCause>> {
        let is_all_zeros = self.head.iter().all(|&byte| byte == 0);
        if self.promise == Some(Promise::TAR) && is_all_zeros {
            // A tar archive without members is nothing but zeros, and saved images have many.
            match self.host.source().len() {
                tar::END_MARKER_SIZE => return Ok(None),
                tar::USUAL_RECORD_SIZE if self.place.is_decompressed => return Ok(None),
                tar::USUAL_RECORD_SIZE => return Ok(Some(SkipCause::Misnamed(Promise::TAR.noun))),
                _ => {}
            }
        }
        if self.should_be_binary() {
            Err(self.zeroed())
        } else {
            Ok(None)
        }
    }

    fn check_download(&self) -> Result<()> {
        let head = self.head;
        if head.is_empty() {
            return Err(Error::new(
                ErrorKind::Truncated,
                "the file is empty (failed download?)",
            ));
        }
        if MAGICS.iter().any(|magic| magic.starts_with(head)) {
            return Err(Error::new(
                ErrorKind::Truncated,
                "the file ends after its first bytes (truncated download?)",
            ));
        }
        let text = opening_text(head);
        if text.starts_with("version https://git-lfs") {
            return Err(Error::damaged(
                "this is a Git LFS pointer, not the file itself; run `git lfs pull`",
            ));
        }
        let mut openings = WEB_PAGE_OPENINGS.iter();
        if openings.any(|opening| text.starts_with(opening)) {
            return Err(Error::damaged(
                "this is an HTML or XML page, not a binary (saved by a failed download?)",
            ));
        }
        if is_json(&text) && (self.promise.is_some() || self.may_be_program()) {
            return Err(Error::damaged(
                "this is JSON, not a binary (saved by a failed download?)",
            ));
        }
        Ok(())
    }
}

fn is_json(text: &str) -> bool {
    let Some(inside) = text.strip_prefix(['{', '[']) else {
        return false;
    };
    inside.trim_start().starts_with(['"', '{', '}', ']'])
}

fn is_refusal(text: &str) -> bool {
    let is_prose =
        text.len() <= LONGEST_REFUSAL && !text.starts_with('#') && !is_link_as_text(text);
    text.starts_with("http/") || (is_prose && REFUSALS.iter().any(|words| text.contains(words)))
}

fn is_stub(text: &str) -> bool {
    STUB_MARKS.iter().any(|mark| text.contains(mark))
}

/// Where links cannot be made, git and zip leave a file that holds the target's path.
fn is_link_as_text(text: &str) -> bool {
    !text.contains(char::is_whitespace) && Promise::of(text).is_some()
}

fn has_ptx_version_line(text: &str) -> bool {
    text.lines()
        .any(|line| line.trim_start().starts_with(".version "))
}

fn opening_text(head: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(head);
    text.trim_ascii().to_ascii_lowercase()
}
