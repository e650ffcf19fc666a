//! PTX as text: its encodings, its tokens and its header.

use super::{BuildInfo, DebugInfo, Stage};
use crate::arch::driver::MinDriver;
use crate::arch::{Sm, Target, Version};
use crate::bytes;
use crate::error::{Error, Result};

const UTF8_BOM: &[u8] = &[0xef, 0xbb, 0xbf];

/// The text as UTF-8, if it is UTF-16 with or without a byte-order mark.
pub fn from_utf16(bytes: &[u8]) -> Option<String> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] | [9..=126, 0, 9..=126, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 9..=126, 0, 9..=126, ..] => u16::from_be_bytes,
        _ => return None,
    };
    let units: Vec<u16> = bytes
        .as_chunks::<2>()
        .0
        .iter()
        .map(|&pair| unit(pair))
        .collect();
    Some(String::from_utf16_lossy(&units))
}

/// Undoes what editors add and ptxas rejects: UTF-16 and a byte-order mark.
pub fn normalize(bytes: &mut Vec<u8>) {
    if let Some(text) = from_utf16(bytes) {
        *bytes = text.into_bytes();
    }
    if bytes.starts_with(UTF8_BOM) {
        bytes.drain(..UTF8_BOM.len());
    }
}

/// Words, strings and single marks, without comments. A dot starts a new word, except inside a number.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    pub position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text: bytes::until_nul(text),
            position: if text.starts_with(UTF8_BOM) {
                UTF8_BOM.len()
            } else {
                0
            },
        }
    }

    pub fn peek(&self) -> Option<&'a [u8]> {
        self.clone().next()
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let is_word =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%');
        loop {
            let rest = self.text.get(self.position..)?;
            let (length, is_token) = match rest {
                [] => return None,
                [first, ..] if first.is_ascii_whitespace() => (1, false),
                [b'/', b'/', ..] => (
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                    false,
                ),
                [b'/', b'*', after @ ..] => (
                    memchr::memmem::find(after, b"*/").map_or(rest.len(), |end| end + 4),
                    false,
                ),
                [b'"', after @ ..] => (
                    memchr::memchr2(b'"', b'\n', after).map_or(rest.len(), |end| end + 2),
                    true,
                ),
                [b'0'..=b'9', ..] => (
                    rest.iter()
                        .take_while(|byte| is_word(byte) || **byte == b'.')
                        .count(),
                    true,
                ),
                [first, after @ ..] if *first == b'.' || is_word(first) => (
                    1 + after.iter().take_while(|byte| is_word(byte)).count(),
                    true,
                ),
                _ => (1, true),
            };
            self.position += length;
            if is_token {
                return Some(&rest[..length]);
            }
        }
    }
}

/// Whether a file that starts with `head` is all comments so far, so that a PTX header could still follow.
pub(crate) fn may_start_later(head: &[u8]) -> bool {
    let mut head = head.to_vec();
    normalize(&mut head);
    !head.contains(&0)
        && Tokens::new(&head)
            .next()
            .is_none_or(|first| first.starts_with(b".") || first == b"/")
}

pub struct Header {
    pub version: Version,
    pub target: Sm,
    pub is_debug: bool,
    pub is_32_bit: bool,
}

impl Header {
    pub fn parse(text: &[u8]) -> Option<Self> {
        if let Some(text) = from_utf16(text).filter(|text| from_utf16(text.as_bytes()).is_none()) {
            return Self::parse(text.as_bytes());
        }
        let mut tokens = Tokens::new(text)
            .map(|token| bytes::text(&token[..token.len().min(64)]).to_ascii_lowercase());
        tokens.next().filter(|token| token == ".version")?;
        let version = Version::parse(&tokens.next()?)?;
        tokens.next().filter(|token| token == ".target")?;
        let (mut target, mut is_debug) = (None, false);
        let following = loop {
            let word = tokens.next()?;
            target = Sm::from_label(&word).or(target);
            is_debug |= word == "debug";
            match tokens.next() {
                Some(comma) if comma == "," => {}
                other => break other,
            }
        };
        let is_64_bit =
            following.as_deref() == Some(".address_size") && tokens.next().as_deref() == Some("64");
        Some(Self {
            version,
            target: target?,
            is_debug,
            is_32_bit: !is_64_bit,
        })
    }
}

pub(super) fn header(text: &[u8]) -> Result<Header> {
    Header::parse(text)
        .ok_or_else(|| Error::new("is not PTX: it does not start with .version and .target"))
}

pub(super) fn facts(text: &[u8]) -> Result<BuildInfo> {
    let header = header(text)?;
    let (mut depth, mut has_lines) = (0i64, false);
    for token in Tokens::new(text) {
        match token {
            b"{" | b"(" => depth += 1,
            b"}" | b")" => depth -= 1,
            b".loc" => has_lines = true,
            _ => {}
        }
    }
    if depth != 0 {
        return Err(unfinished());
    }
    let debug = if has_lines {
        DebugInfo::Lines
    } else {
        DebugInfo::None
    };
    Ok(BuildInfo {
        target: Some(Target::Nvidia(header.target)),
        toolkit: banner_toolkit(text).or(Some(MinDriver::ptx(header.version).cuda)),
        virtual_sm: Some(header.target.number),
        debug: Some(if header.is_debug {
            DebugInfo::Full
        } else {
            debug
        }),
        stage: Some(Stage::Ir),
    })
}

pub(super) fn unfinished() -> Error {
    Error::new("ends inside a function or a declaration (truncated file?)")
}

/// The release named in nvcc's opening comment, which packing removes.
fn banner_toolkit(text: &[u8]) -> Option<Version> {
    let head = bytes::text(&text[..text.len().min(512)]);
    Version::parse(
        head.split_once("Cuda compilation tools, release ")?
            .1
            .split(',')
            .next()?,
    )
}

/// From the first `.version` in the raw text, even one inside a comment, as fatbinary reads it.
pub fn first_version(text: &[u8]) -> Option<Version> {
    let rest = text[memchr::memmem::find(text, b".version")? + 8..].trim_ascii_start();
    let length = rest
        .iter()
        .take_while(|byte| byte.is_ascii_digit() || **byte == b'.')
        .count();
    Version::parse(std::str::from_utf8(&rest[..length]).ok()?)
}

/// Drops comments and repeated blanks exactly as fatbinary 13 does.
pub fn strip(text: &[u8]) -> Vec<u8> {
    let (mut stripped, mut position, mut is_in_string) = (Vec::with_capacity(text.len()), 0, false);
    while let Some(rest @ [byte, ..]) = text.get(position..) {
        let previous = position.checked_sub(1).map(|before| text[before]);
        is_in_string ^= *byte == b'"' && previous != Some(b'\\');
        position += match rest {
            [b'/', b'/', ..] if !is_in_string => {
                memchr::memchr2(b'\r', b'\n', rest).unwrap_or(rest.len())
            }
            // The star may be shared, so `/*/` is a whole comment.
            [b'/', b'*', ..] if !is_in_string => {
                memchr::memmem::find(&rest[1..], b"*/").map_or(rest.len(), |end| end + 3)
            }
            [b' ' | b'\t', ..]
                if !is_in_string && matches!(previous, Some(b' ' | b'\t'..=b'\r')) =>
            {
                1
            }
            _ => {
                stripped.push(*byte);
                1
            }
        };
    }
    stripped
}
