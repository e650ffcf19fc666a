//! What a user should know about an edit that succeeded.

use std::fmt;

use crate::location::Location;
use crate::text::{count, with_commas};

/// Something about one file. It prints as a sentence that names the file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Remark {
    /// The file.
    pub location: Location,
    /// What there is to say.
    pub kind: RemarkKind,
}

/// What a [`Remark`] says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RemarkKind {
    /// Each container stayed where it was, and what it no longer needs became zeros.
    KeptLength(Obstacle),
    /// The same, for one section of a file that did get shorter.
    SectionKeptLength {
        /// The section's name.
        section: String,
        /// The bytes that became zeros.
        freed: u64,
        /// Why they were not cut.
        obstacle: Obstacle,
    },
    /// Read-only data joined an executable segment. No edit leads to this any more.
    DataMappedWithText,
    /// This many of the freed bytes went to padding between two segments. No edit leads to this
    /// any more.
    PaddingAdded(u64),
    /// A `--concat` group kept the members that were to be removed.
    GroupKept,
    /// The file is in a package inside the input, so it was not changed.
    LeftInPackage,
    /// The wheel is signed, and its `RECORD` changed.
    SignatureIsStale,
    /// The file is a `RECORD` or in `conda-meta`, and could not be read, for this reason.
    ManifestUnread(String),
    /// The file is a link that leads out of a tree, to device code or to a directory.
    LinkNotFollowed,
    /// The file is a pipe, a socket or a device, which the copy of a tree lacks.
    NotCopied,
    /// A compressed HIP bundle kept the images that were to be removed.
    BundleKept,
    /// A HIP bundle inside a host file was plain, and is now compressed.
    BundleCompressed,
    /// This many embedded containers were not changed, because a relocation points into each.
    EmbeddedKept(usize),
    /// The file is of a format that can be signed. Where bytes were freed, `KeptLength` says so.
    MayBeSigned,
}

/// Why containers cannot be moved, or freed bytes cannot be cut from a file.
///
/// `NotPositionIndependent`, `UnreferencedContainer`, `WritableSegment` and `AlignmentTakesSaving`
/// stop no edit any more.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// The file is not ELF, but this.
    NotElf(String),
    /// It is ELF for a processor other than x86-64 and AArch64.
    OtherProcessor,
    /// It has no section headers.
    NoSectionHeaders,
    /// Its containers are not in the fatbin sections.
    OutsideSections,
    /// Its containers lie closer together than their alignment allows.
    Unaligned,
    /// A symbol, relocation or pointer leads into the middle of a container.
    ReferenceIntoContainer,
    /// It is not position-independent, so nothing lists the pointers to its containers.
    NotPositionIndependent,
    /// No relocation points to the container at this address.
    UnreferencedContainer(u64),
    /// The section is not in a read-only segment.
    WritableSegment,
    /// Less than a page was freed.
    LessThanPage,
    /// The program header table is full.
    NoRoomForSegment,
    /// Padding would take as much as was freed.
    AlignmentTakesSaving,
    /// The freed bytes lie between containers whose addresses the program may hold.
    AddressHeld,
    /// The freed bytes lie in pieces that each hold no whole page.
    Scattered,
    /// The freed bytes are part of a segment that cannot be split, such as `PT_GNU_RELRO`.
    InsideOtherSegment,
    /// Its segments are out of order, or disagree with its sections.
    UnusualSegments,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.location)?;
        match &self.kind {
            RemarkKind::KeptLength(obstacle) => write!(
                f,
                "the result has the same length, because {obstacle}. The freed bytes are \
                 now zeros, which compress well"
            ),
            RemarkKind::SectionKeptLength {
                section,
                freed,
                obstacle,
            } => {
                write!(
                    f,
                    "{} freed bytes of {section} were zeroed and not cut, because {obstacle}",
                    with_commas(*freed)
                )
            }
            RemarkKind::DataMappedWithText => f.write_str(
                "the read-only data after the device code is now mapped with the program text",
            ),
            RemarkKind::PaddingAdded(bytes) => write!(
                f,
                "{} bytes of the saving went to padding between two segments",
                with_commas(*bytes)
            ),
            RemarkKind::GroupKept => {
                f.write_str("a --concat group was kept whole, because it cannot be made smaller")
            }
            RemarkKind::LeftInPackage => {
                f.write_str("left alone, because it is in an archive inside the archive")
            }
            RemarkKind::ManifestUnread(cause) => write!(f, "not updated: {cause}"),
            RemarkKind::LinkNotFollowed => {
                f.write_str("not followed, because it is a link that leads out of the given paths")
            }
            RemarkKind::MayBeSigned => f.write_str("if it was signed, sign it again"),
            RemarkKind::NotCopied => f.write_str("not copied, because it is not a regular file"),
            RemarkKind::SignatureIsStale => {
                f.write_str("the wheel's signature no longer matches its RECORD; sign it again")
            }
            RemarkKind::EmbeddedKept(number) => write!(
                f,
                "{} kept whole, because the program has pointers to the images inside",
                count(*number, "embedded container")
            ),
            RemarkKind::BundleKept => f.write_str(
                "a compressed HIP bundle was kept whole, because it cannot be made smaller",
            ),
            RemarkKind::BundleCompressed => f.write_str(
                "its HIP bundles are now compressed, which older HIP runtimes cannot load",
            ),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotElf(host) => write!(
                f,
                "it is a {host}, and only ELF files can be resized (if it was signed, sign it again)"
            ),
            Self::OtherProcessor => f.write_str("only x86-64 and AArch64 files can be resized"),
            Self::NoSectionHeaders => f.write_str("it has no section headers"),
            Self::OutsideSections => f.write_str("its containers lie outside the fatbin sections"),
            Self::Unaligned => f.write_str("its containers are not aligned"),
            Self::ReferenceIntoContainer => {
                f.write_str("a pointer leads into the middle of a container")
            }
            Self::NotPositionIndependent => {
                f.write_str("it is not position-independent, so no relocation names its containers")
            }
            Self::UnreferencedContainer(address) => write!(
                f,
                "no relocation names the container at address {address:#x}"
            ),
            Self::WritableSegment => {
                f.write_str("its fatbin section is not in a read-only segment")
            }
            Self::LessThanPage => f.write_str("less than a page was freed"),
            Self::NoRoomForSegment => f.write_str("there is no room for another program header"),
            Self::AlignmentTakesSaving => {
                f.write_str("the alignment of its segments would use up the saving")
            }
            Self::AddressHeld => {
                f.write_str("the program may hold the addresses of containers, which cannot move")
            }
            Self::Scattered => f.write_str("the freed bytes lie in pieces without a whole page"),
            Self::InsideOtherSegment => {
                f.write_str("the freed bytes lie in a segment that cannot be split")
            }
            Self::UnusualSegments => f.write_str("its segments are not laid out as a linker would"),
        }
    }
}
