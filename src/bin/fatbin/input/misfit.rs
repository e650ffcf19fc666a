//! Files that stand where a binary should be: the results of failed downloads and checkouts.

const BINARY_EXTENSIONS: [&str; 16] = [
    "so", "a", "o", "dll", "lib", "obj", "pyd", "dylib", "fatbin", "cubin", "ptx", "hsaco", "whl",
    "conda", "rlib", "exe",
];

pub const NO_HEADER: &str =
    "the file's name promises a binary, but it starts with no known header (damaged?)";

/// In lower case; `so` for `libk.so.1.2` too.
fn extension(name: &str) -> Option<String> {
    let base = crate::names::base_name(name).to_ascii_lowercase();
    let is_versioned = base
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .ends_with(".so");
    let extension = if is_versioned {
        "so"
    } else {
        base.rsplit_once('.')?.1
    };
    // Container images mark a deleted file with an empty one.
    (!base.starts_with(".wh.")).then(|| extension.to_owned())
}

pub fn is_shared_library(name: &str) -> bool {
    matches!(extension(name).as_deref(), Some("so" | "dll"))
}

/// Why a file of no known format is trouble, and not just a file without device code.
///
/// Content decides what a file is. Among files that the user did not name, the name only decides whether to
/// complain, since a wheel may well hold web pages and empty files.
pub fn diagnose(name: &str, head: &[u8], is_named: bool) -> Option<&'static str> {
    let extension = extension(name);
    let extension = extension.as_deref();
    let promises_binary = extension.is_some_and(|extension| BINARY_EXTENSIONS.contains(&extension));
    if !is_named && !promises_binary {
        return None;
    }
    let text = String::from_utf8_lossy(head).to_ascii_lowercase();
    let text = text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']);
    let is_cut_magic = [
        &b"\x7fELF"[..],
        b"!<arch>\n",
        b"PK\x03\x04",
        &[0x50, 0xed, 0x55, 0xba],
    ]
    .iter()
    .any(|magic| magic.starts_with(head));
    let is_text = !head.contains(&0);
    Some(match () {
        // The members of a Windows import library are named after their DLL.
        () if head.starts_with(&[0, 0, 0xff, 0xff]) => return None,
        () if head.is_empty() => "the file is empty (failed download?)",
        () if is_cut_magic => "the file ends after its first bytes (truncated download?)",
        () if text.starts_with("version https://git-lfs") => {
            "this is a Git LFS pointer, not the file itself; run `git lfs pull`"
        }
        () if ["<!doctype html", "<html", "<head", "<?xml"]
            .iter()
            .any(|start| text.starts_with(start)) =>
        {
            "this is an HTML or XML page, not a binary (an error page saved by a failed download?)"
        }
        () if extension == Some("ptx")
            || (is_named
                && is_text
                && text
                    .lines()
                    .any(|line| line.trim_start().starts_with(".version "))) =>
        {
            "this is not valid PTX: it must start with .version and .target"
        }
        // Linker scripts and stubs are text with a library's name.
        () if !is_text
            && matches!(
                extension,
                Some("so" | "fatbin" | "cubin" | "whl" | "dll" | "hsaco")
            ) =>
        {
            NO_HEADER
        }
        () => return None,
    })
}

/// Whether reading found no known format and nothing inside.
pub fn is_unrecognised(host: &fatbinkit::HostFile) -> bool {
    host.shape() == fatbinkit::internal::HostKind::Other && host.containers().is_empty()
}
