//! Files that stand where a binary should be: the results of failed downloads and checkouts.
//!
//! Content decides what a file is. A name only decides whether to complain about it, since a wheel
//! may well hold web pages and empty files.

use super::open::Origin;
use super::package::ZIP_MAGIC;
use crate::container::fatbin;
use crate::elf;
use crate::error::{Error, ErrorKind, Result};
use crate::host::archive;

const BINARY_EXTENSIONS: &[&str] = &[
    "so", "a", "o", "dll", "lib", "obj", "pyd", "dylib", "fatbin", "cubin", "ptx", "hsaco", "whl",
    "conda", "rlib", "exe",
];
const MAGICS: &[&[u8]] = &[elf::MAGIC, archive::MAGIC, fatbin::MAGIC, ZIP_MAGIC];
const WEB_PAGE_OPENINGS: &[&str] = &["<!doctype html", "<html", "<head", "<?xml"];
/// The members of a Windows import library start with this, and are named after their DLL.
const IMPORT_OBJECT_MAGIC: &[u8] = &[0, 0, 0xff, 0xff];

/// In lower case. It is `so` for `libk.so.1.2` too.
fn extension(file_name: &str) -> Option<String> {
    let name = file_name.to_ascii_lowercase();
    // Container images mark a deleted file with an empty one.
    if name.starts_with(".wh.") {
        return None;
    }
    if name
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .ends_with(".so")
    {
        return Some("so".into());
    }
    let (_, extension) = name.rsplit_once('.')?;
    Some(extension.to_owned())
}

/// Whether a file of this name should be a binary or a package.
pub(crate) fn names_binary(file_name: &str) -> bool {
    extension(file_name).is_some_and(|extension| BINARY_EXTENSIONS.contains(&extension.as_str()))
}

fn unknown_header(expected: &str) -> Error {
    Error::damaged(format!("not a valid {expected}: unknown file header"))
}

/// Checks a file of no known format in which the scan found device code.
pub(super) fn check_blob(file_name: &str) -> Result<()> {
    match extension(file_name).as_deref() {
        // With its header gone, a library would pass for a blob of embedded code.
        Some("so" | "dll") => Err(unknown_header("shared library")),
        _ => Ok(()),
    }
}

/// Checks a file of no known format and without device code, which starts with `head`.
pub(super) fn check_unknown_file(file_name: &str, head: &[u8], origin: Origin) -> Result<()> {
    let extension = extension(file_name).unwrap_or_default();
    let should_be_binary =
        origin == Origin::Named || BINARY_EXTENSIONS.contains(&extension.as_str());
    if !should_be_binary || head.starts_with(IMPORT_OBJECT_MAGIC) {
        return Ok(());
    }
    check_download(head)?;

    let is_text = !head.contains(&0);
    if extension == "ptx" || (origin == Origin::Named && is_text && has_ptx_version_line(head)) {
        return Err(Error::damaged(
            "not valid PTX: it must start with .version and .target",
        ));
    }
    // Linker scripts and stubs are text with a library's name.
    if is_text {
        return Ok(());
    }
    match extension.as_str() {
        "so" | "dll" => Err(unknown_header("shared library")),
        "fatbin" | "cubin" => Err(unknown_header(&extension)),
        "whl" => Err(unknown_header("wheel")),
        "hsaco" => Err(unknown_header("AMD code object")),
        _ => Ok(()),
    }
}

fn check_download(head: &[u8]) -> Result<()> {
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
    if WEB_PAGE_OPENINGS
        .iter()
        .any(|opening| text.starts_with(opening))
    {
        return Err(Error::damaged(
            "this is an HTML or XML page, not a binary (saved by a failed download?)",
        ));
    }
    Ok(())
}

fn has_ptx_version_line(head: &[u8]) -> bool {
    opening_text(head)
        .lines()
        .any(|line| line.trim_start().starts_with(".version "))
}

fn opening_text(head: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(head);
    text.trim_ascii_start().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_web_page_is_only_wrong_where_a_binary_should_be() {
        let page = b"\n<!DOCTYPE html>";
        assert!(check_unknown_file("index.html", page, Origin::Found).is_ok());
        assert!(check_unknown_file("index.html", page, Origin::Named).is_err());
        assert!(check_unknown_file("libk.so.1.2", page, Origin::Found).is_err());
    }

    #[test]
    fn a_whiteout_marker_is_no_empty_library() {
        assert!(check_unknown_file(".wh.libk.so", b"", Origin::Found).is_ok());
    }
}
