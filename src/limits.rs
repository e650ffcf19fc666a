//! Every limit on untrusted input, in one place.

/// A limit that an input can exceed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// The bytes that one image unpacks to.
    ImageSize,
    /// The bytes that one archive unpacks to, with all archives inside it.
    UnpackedSize,
    /// The members of one archive.
    Members,
    /// The bytes that one offload bundle unpacks to. It cannot be changed.
    BundleSize,
    /// The members of one static library. It cannot be raised.
    LibraryMembers,
    /// How deep archives lie inside archives. It cannot be changed.
    Nesting,
}

/// The default cap on one unpacked image. The largest seen in a shipped library is 160 MB.
pub(crate) const MAX_IMAGE_SIZE: u64 = 2 << 30;
/// The default cap on the bytes unpacked from one archive.
pub(crate) const MAX_UNPACKED_SIZE: u64 = 64 << 30;
/// The default cap on the members of one archive.
pub(crate) const MAX_ARCHIVE_MEMBERS: u64 = 1_000_000;
/// How deep archives may lie inside archives.
pub(crate) const MAX_ARCHIVE_NESTING: usize = 8;
/// The driver is reported to read a container's size as a signed 32-bit number.
pub(crate) const MAX_CONTAINER_SIZE: u64 = i32::MAX as u64;
/// The longest path, identifier or target name that is read from a file.
pub(crate) const MAX_NAME_LENGTH: u64 = 64 << 10;
/// The most images in one offload bundle or legacy descriptor. Real ones hold a few dozen.
pub(crate) const MAX_LISTED_IMAGES: u64 = 4096;
/// How far into a text file its `.version` line may lie.
pub(crate) const MAX_PTX_PREAMBLE: u64 = 1 << 20;
/// Enough of a file or an image to tell what it is, unless it is PTX after long comments.
pub(crate) const HEAD_SIZE: u64 = 4096;
/// The least that a disk or a download loses. No header or padding has this many zeros.
pub(crate) const SECTOR_SIZE: u64 = 512;
