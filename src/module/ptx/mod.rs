//! PTX text: its encoding, its header, and how it was built.

pub(crate) mod declarations;
pub(crate) mod extent;
pub(crate) mod instructions;
pub(super) mod routines;
pub(crate) mod text;
pub(crate) mod tokens;

use std::borrow::Cow;

use encoding_rs::Encoding;

use super::{BuildInfo, DebugInfo, Stage};
use crate::arch::{MinDriver, Sm, Target, Version};
use crate::bytes;
use crate::error::{Error, ErrorKind, Result};
use tokens::Tokens;

/// Undoes what editors add and ptxas rejects: a byte-order mark, and the UTF-16 that it announces.
pub(crate) fn without_editor_encoding(text: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(text) {
        Some((encoding, _)) => Cow::Owned(encoding.decode(text).0.into_owned().into_bytes()),
        None => Cow::Borrowed(text),
    }
}

/// Whether a PTX header could still follow in a file that starts with `head`: it is all comments
/// so far, or ends inside a comment's opening or the header.
pub(crate) fn may_start_later(head: &[u8]) -> bool {
    let head = without_editor_encoding(head);
    let first_token = Tokens::new(&head).next();
    !head.contains(&0) && matches!(first_token, None | Some([b'.', ..] | b"/"))
}

/// Whether `token` opens a declaration outside any function. A function's prototype needs no
/// semicolon, so one of these ends it too.
pub(crate) fn starts_declaration(token: &[u8]) -> bool {
    const DIRECTIVES: &[&str] = &[
        ".visible", ".extern", ".weak", ".common", ".entry", ".func", ".alias", ".global",
        ".const", ".shared", ".local", ".reg", ".param", ".tex", ".section",
    ];
    DIRECTIVES
        .iter()
        .any(|directive| token.eq_ignore_ascii_case(directive.as_bytes()))
}

/// The directives that open every PTX file.
pub(crate) struct Header {
    pub version: Version,
    pub target: Sm,
    pub is_debug: bool,
    pub is_64_bit: bool,
}

impl Header {
    pub fn parse(text: &[u8]) -> Option<Self> {
        const LONGEST_WORD: usize = 64;

        let text = without_editor_encoding(text);
        let mut words = Tokens::new(&text)
            .map(|token| bytes::text(bytes::start(token, LONGEST_WORD)).to_ascii_lowercase())
            .peekable();

        words.next_if_eq(".version")?;
        let version = Version::parse(&words.next()?)?;

        words.next_if_eq(".target")?;
        let mut target = None;
        let mut is_debug = false;
        loop {
            let word = words.next()?;
            target = Sm::from_label(&word).or(target);
            is_debug |= word == "debug";
            if words.next_if_eq(",").is_none() {
                break;
            }
        }

        let is_64_bit =
            words.next_if_eq(".address_size").is_some() && words.next_if_eq("64").is_some();
        Some(Self {
            version,
            target: target?,
            is_debug,
            is_64_bit,
        })
    }

    fn require(text: &[u8]) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::damaged("is not PTX: it does not start with .version and .target")
        })
    }
}

pub(super) fn build_info(text: &[u8]) -> Result<BuildInfo> {
    let header = Header::require(text)?;
    let mut open_brackets = 0i64;
    let mut debug = DebugInfo::None;
    for token in Tokens::new(text) {
        match token {
            b"{" | b"(" => open_brackets += 1,
            b"}" | b")" => open_brackets -= 1,
            b".loc" => debug = DebugInfo::Lines,
            _ => {}
        }
    }
    if open_brackets != 0 {
        return Err(unfinished());
    }
    if header.is_debug {
        debug = DebugInfo::Full;
    }

    let toolkit = toolkit_in_banner(text).unwrap_or(MinDriver::of_ptx(header.version).cuda());
    Ok(BuildInfo {
        target: Some(Target::Nvidia(header.target)),
        toolkit: Some(toolkit),
        virtual_sm: Some(header.target.number),
        debug: Some(debug),
        stage: Some(Stage::Ir),
        ..BuildInfo::default()
    })
}

fn unfinished() -> Error {
    Error::new(
        ErrorKind::Truncated,
        "ends inside a function or a declaration (truncated file?)",
    )
}

/// The release named in nvcc's opening comment. Packing removes that comment.
fn toolkit_in_banner(text: &[u8]) -> Option<Version> {
    const LONGEST_BANNER: usize = 512;

    let banner = bytes::text(bytes::start(text, LONGEST_BANNER));
    let (_, rest) = banner.split_once("Cuda compilation tools, release ")?;
    Version::parse(rest.split(',').next()?)
}
