//! Packages that are recognised and not opened.

use std::borrow::Cow;

use crate::bytes::{self, Fields};
use crate::elf;
use crate::error::Result;
use crate::source::Source;

/// The offset of a magic, the magic, and what it means.
const MAGICS: &[(usize, &[u8], &str)] = &[
    (0, &[0xed, 0xab, 0xee, 0xdb], "an RPM package"),
    (0, b"hsqs", "a squashfs image"),
    (0, b"sqsh\0", "a squashfs image"),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7z archive"),
    (0, b"Rar!\x1a\x07", "a RAR archive"),
    (0, b"070701", "a cpio archive"),
    (0, b"070702", "a cpio archive"),
    (0, b"070707", "a cpio archive"),
    (0, b"MSCF\0\0\0\0", "a Windows cabinet"),
    (0, b"xar!\0", "a xar archive"),
    (0, b"<bigaf>\n", "an AIX archive"),
    (0, &[0x04, 0x22, 0x4d, 0x18], "compressed with LZ4"),
    (0, &[0x02, 0x21, 0x4c, 0x18], "compressed with LZ4"),
    (0, b"LZIP\x01", "compressed with lzip"),
    (0, b"\x89LZO\0", "compressed with lzop"),
    (0, b"MSWIM\0\0\0", "a Windows image"),
    (0, b"QFI\xfb\0\0\0", "a qcow2 image"),
    (32, b"SIF_MAGIC", "an Apptainer image"),
    (1024, &[0xe2, 0xe1, 0xf5, 0xe0], "an EROFS image"),
];
const LZMA_UNKNOWN_SIZE: &[u8] = &[0xff; 8];
/// Where a disc has its first volume descriptor.
const DISC_MAGIC_AT: u64 = 0x8000;
const DISC_MAGIC_SIZE: u64 = 7;

const APPIMAGE_MAGIC_AT: usize = 8;
const APPIMAGE_MAGIC: &[u8] = b"AI\x02";
const PYINSTALLER_MAGIC: &[u8] = b"MEI\x0c\x0b\x0a\x0b\x0e";
/// Enough to hold a section table, and for compressed data to be sure to have a zero in it.
const TAIL_SIZE: u64 = 8192;

/// The name of the format, for a file that is no binary and starts with `head`.
pub(super) fn by_magic(file: &Source, head: &[u8]) -> Result<Option<&'static str>> {
    for &(offset, magic, format) in MAGICS {
        if head.get(offset..offset + magic.len()) == Some(magic) {
            return Ok(Some(format));
        }
    }
    match head {
        // The third byte has the width of the codes, from 9 to 16 bits.
        [0x1f, 0x9d, 0x89..=0x90, ..] => return Ok(Some("compressed with compress")),
        // The size of the dictionary varies with the level.
        [0x5d, 0, 0, _, _, rest @ ..] if rest.starts_with(LZMA_UNKNOWN_SIZE) => {
            return Ok(Some("compressed with LZMA"));
        }
        _ => {}
    }
    if is_binary_cpio(head) {
        return Ok(Some("a cpio archive"));
    }
    if is_ext_image(head) {
        return Ok(Some("an ext2, ext3 or ext4 image"));
    }
    Ok(match &*file.peek(DISC_MAGIC_AT, DISC_MAGIC_SIZE)? {
        b"\x01CD001\x01" => Some("an ISO image"),
        b"\0BEA01\x01" => Some("a UDF image"),
        _ => None,
    })
}

/// Its magic is short, so the superblock's other small fields must be valid too.
fn is_ext_image(head: &[u8]) -> bool {
    const BLOCK_SIZE_SHIFT_AT: usize = 0x418;
    const MAGIC_AT: usize = 0x438;
    const ERROR_POLICY_AT: usize = 0x43c;
    const REVISION_AT: usize = 0x44c;

    head.u16_at(MAGIC_AT) == 0xef53
        && head.u32_at(BLOCK_SIZE_SHIFT_AT) <= 6
        && (1..=3).contains(&head.u16_at(ERROR_POLICY_AT))
        && head.u32_at(REVISION_AT) <= 1
}

/// The format that `cpio -o` writes by default. Its magic is short, so the first name must have its
/// stated length too.
fn is_binary_cpio(head: &[u8]) -> bool {
    const MAGIC: u16 = 0o070707;
    const NAME_SIZE_AT: usize = 20;
    const NAME_AT: usize = 26;

    let name_size = match head.u16_at(0) {
        MAGIC => head.u16_at(NAME_SIZE_AT),
        swapped if swapped.swap_bytes() == MAGIC => head.u16_at(NAME_SIZE_AT).swap_bytes(),
        _ => return false,
    };
    let name = bytes::until_nul(head.get(NAME_AT..).unwrap_or_default());
    !name.is_empty() && name.len() + 1 == usize::from(name_size)
}

/// Whether it is a script that carries a package along.
pub(super) fn is_self_extracting(file: &Source, head: &[u8]) -> Result<bool> {
    Ok(head.starts_with(b"#!") && is_payload(&tail(file)?))
}

/// The name of the format, for a program that carries a package along.
pub(super) fn inside_program(file: &Source, head: &[u8]) -> Result<Option<&'static str>> {
    let marker = head.get(APPIMAGE_MAGIC_AT..).unwrap_or_default();
    if head.starts_with(elf::MAGIC) && marker.starts_with(APPIMAGE_MAGIC) {
        return Ok(Some("an AppImage"));
    }
    let is_bundle = memchr::memmem::find(&tail(file)?, PYINSTALLER_MAGIC).is_some();
    Ok(is_bundle.then_some("a PyInstaller bundle"))
}

fn tail(file: &Source) -> Result<Cow<'_, [u8]>> {
    file.peek(file.len().saturating_sub(TAIL_SIZE), TAIL_SIZE)
}

/// Whether the end of a script is binary data, or base64.
fn is_payload(tail: &[u8]) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(byte);
    let first_half = tail.get(..TAIL_SIZE as usize / 2);
    tail.contains(&0) || first_half.is_some_and(|half| half.iter().all(is_base64))
}
