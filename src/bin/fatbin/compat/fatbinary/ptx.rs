//! What fatbinary does to PTX before it stores it.

use fatbinkit::arch::Version;
use memchr::{memchr2, memmem};

const VERSION_DIRECTIVE: &[u8] = b".version";

/// The number after the first `.version`, even one in a comment.
pub(super) fn first_version(text: &[u8]) -> Option<Version> {
    let start = memmem::find(text, VERSION_DIRECTIVE)? + VERSION_DIRECTIVE.len();
    let rest = text[start..].trim_ascii_start();
    let number = rest
        .split(|byte| !byte.is_ascii_digit() && *byte != b'.')
        .next()?;
    let (major, minor) = str::from_utf8(number).ok()?.split_once('.')?;
    Some(Version::new(major.parse().ok()?, minor.parse().ok()?))
}

/// The text without comments, and without blanks that follow white space.
pub(super) fn strip(text: &[u8]) -> Vec<u8> {
    let mut stripped = Vec::with_capacity(text.len());
    let mut position = 0;
    let mut is_in_string = false;
    while let Some(rest @ [byte, ..]) = text.get(position..) {
        let previous = text[..position].last().copied();
        if *byte == b'"' && previous != Some(b'\\') {
            is_in_string = !is_in_string;
        }
        let skipped = if is_in_string {
            0
        } else {
            length_to_skip(rest, previous)
        };
        if skipped == 0 {
            stripped.push(*byte);
        }
        position += skipped.max(1);
    }
    stripped
}

fn length_to_skip(rest: &[u8], previous: Option<u8>) -> usize {
    match rest {
        [b'/', b'/', ..] => memchr2(b'\r', b'\n', rest).unwrap_or(rest.len()),
        // The star may be shared, so `/*/` is a whole comment.
        [b'/', b'*', ..] => match memmem::find(&rest[1..], b"*/") {
            Some(end) => "/".len() + end + "*/".len(),
            None => rest.len(),
        },
        [b' ' | b'\t', ..] if matches!(previous, Some(b' ' | b'\t'..=b'\r')) => 1,
        _ => 0,
    }
}
