//! Images outside any container, recognised by their content.

use super::image::{Image, Kind, Payload};
use super::{Container, Detail, Format};
use crate::arch::{Sm, Suffix, Target, Version};
use crate::bytes::Fields;
use crate::codec::{self, Compression};
use crate::elf::{self, Elf};
use crate::error::{Error, Result, cut_short};
use crate::limits::MAX_PTX_PREAMBLE;
use crate::module::{amdgpu, cubin_header, opencl, ptx_text, text_cubin};
use crate::source::Source;

const LTO_MAGIC: &[u8] = &[0xed, 0x43, 0x4e, 0x7f];
const TILE_MAGIC: &[u8] = b"\x7fTileIR\0";
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", &[0xde, 0xc0, 0x17, 0x0b]];

pub struct Identity {
    pub kind: Kind,
    pub target: Option<Target>,
    pub version: Option<Version>,
}

/// Recognises an image by its first bytes. The target is what those show: a cubin's suffix may lie deeper.
pub fn identify(head: &[u8]) -> Option<Identity> {
    let found = |kind, target, version| {
        Some(Identity {
            kind,
            target,
            version,
        })
    };
    if head.starts_with(elf::MAGIC) {
        let header = elf::Header::parse(head).ok()?;
        return match header.machine {
            elf::EM_CUDA => {
                let version = Version(1, header.abi_version.into());
                found(
                    Kind::Cubin,
                    Some(Target::Nvidia(cubin_header::header_sm(&header))),
                    Some(version),
                )
            }
            elf::EM_AMDGPU => found(
                Kind::Amdgpu,
                amdgpu::target(&header),
                Some(Version(amdgpu::version(&header), 0)),
            ),
            _ if opencl::is_intel(&header) => found(Kind::Opencl, None, None),
            _ => None,
        };
    }
    if head.starts_with(LTO_MAGIC) && head.len() >= 24 {
        let version = Some(Version(head[4].into(), head[5].into()));
        // OptiX IR has the same wrapper, with another level.
        let kind = if head.u16_at(14) == 2 {
            Kind::Unknown
        } else {
            Kind::LtoIr
        };
        return found(kind, lto_target(head).map(Target::Nvidia), version);
    }
    if head.starts_with(TILE_MAGIC) {
        return found(
            Kind::TileIr,
            None,
            Some(Version(head.u16_at(8).swap_bytes(), 0)),
        );
    }
    if head.starts_with(opencl::SPIRV_MAGIC) {
        let [_, minor, major, _] = head.array(4);
        return found(Kind::Spirv, None, Some(Version(major.into(), minor.into())));
    }
    if BITCODE_MAGICS.iter().any(|magic| head.starts_with(magic)) {
        return found(Kind::Bitcode, None, None);
    }
    if head.starts_with(opencl::POCL_MAGIC) {
        return found(Kind::Opencl, None, Some(Version(head.u16_at(16), 0)));
    }
    if text_cubin::is_text_cubin(head) {
        return found(
            Kind::Cubin,
            text_cubin::target(head).map(Target::Nvidia),
            None,
        );
    }
    let header = ptx_text::Header::parse(head)?;
    found(
        Kind::Ptx,
        Some(Target::Nvidia(header.target)),
        Some(header.version),
    )
}

/// The wrapper's fields are pairs of a tag and a value, ended by tag 0. It does not record `f`.
fn lto_target(head: &[u8]) -> Option<Sm> {
    const SM_TIMES_TEN: u16 = 1;
    const IS_SPECIFIC: u16 = 0x20;
    let fields = head
        .get(usize::from(head.u16_at(12))..)?
        .chunks_exact(4)
        .map(|field| (field.u16_at(0), field.u16_at(2)));
    let value = |wanted| {
        fields
            .clone()
            .take_while(|(tag, _)| *tag != 0)
            .find(|(tag, _)| *tag == wanted)
            .map(|field| field.1)
    };
    let suffix = if value(IS_SPECIFIC) == Some(1) {
        Suffix::Specific
    } else {
        Suffix::Plain
    };
    Some(Sm {
        number: u32::from(value(SM_TIMES_TEN)?) / 10,
        suffix,
    })
}

/// Whether an image that holds `content` may carry `label`. `is_whole` says that `content` has its suffix.
pub fn label_fits(kind: Kind, label: &Target, content: &Target, is_whole: bool) -> bool {
    match (label, content) {
        // sm_21 code is compiled from compute_20.
        (Target::Nvidia(label), Target::Nvidia(content)) if kind == Kind::Ptx => {
            label == content || label.number == 21
        }
        // Outside PTX, `f` is at most a hint in the content.
        (Target::Nvidia(label), Target::Nvidia(content)) => {
            let [label_is_a, content_is_a] =
                [label, content].map(|sm| sm.suffix == Suffix::Specific);
            label.number == content.number
                && (label_is_a == content_is_a || (label_is_a && !is_whole))
        }
        (Target::Amd(label), Target::Amd(content)) => {
            let agree = |label: Option<bool>, content: Option<bool>| {
                label.zip(content).is_none_or(|(a, b)| a == b)
            };
            label.processor == content.processor
                && agree(label.xnack, content.xnack)
                && agree(label.sramecc, content.sramecc)
        }
        _ => true,
    }
}

/// The image that fills `payload`, labelled from its content.
pub(crate) fn image(payload: Payload, head: &[u8]) -> Image {
    let identity = identify(head).unwrap_or(Identity {
        kind: Kind::Unknown,
        target: None,
        version: None,
    });
    Image::new(identity.kind, identity.target, identity.version, payload)
}

/// Wraps one image, and completes its label from the whole of its content, which also shows it to be sound.
fn container(mut image: Image) -> Result<Container> {
    if let Some(target) = image.build_info()?.target.clone() {
        image.target = Some(target);
    }
    Ok(Container::new(
        Format::Bare,
        image.offset(),
        image.stored_size(),
        vec![image],
        Detail::None,
    ))
}

/// A file that is one image. `None` when it is something else.
pub(crate) fn read_file(file: &Source, limit: u64) -> Result<Option<Container>> {
    let mut head = file.peek(0, 4096)?;
    if ptx_text::may_start_later(&head) {
        head = file.peek(0, MAX_PTX_PREAMBLE)?;
    }
    if identify(&head).is_none() && !opencl::is_amd_wrapper(file, &head) {
        return Ok(None);
    }
    let mut image = image(Payload::plain(file, 0, file.len(), limit)?, &head);
    if image.kind == Kind::Unknown && head.starts_with(elf::MAGIC) {
        image.kind = Kind::Opencl;
    }
    container(image).map(Some)
}

/// The cubin or AMD code object that starts at `offset` of a larger file.
pub(crate) fn read_elf(file: &Source, offset: u64, end: u64, limit: u64) -> Result<Container> {
    let rest = file.slice(offset, end - offset)?;
    let head = rest.peek(0, 64)?;
    if !matches!(
        elf::Header::parse(&head)?.machine,
        elf::EM_CUDA | elf::EM_AMDGPU
    ) {
        return Err(Error::new("is not device code"));
    }
    let elf = Elf::parse(&rest)?;
    if elf.sections.is_empty() || elf.extent() > rest.len() {
        return Err(cut_short(elf.extent(), rest.len(), "file"));
    }
    container(image(
        Payload::plain(file, offset, elf.extent(), limit)?,
        &head,
    ))
}

/// The zstd frame at `offset`, if it unpacks to a cubin.
pub(crate) fn read_zstd(file: &Source, offset: u64, limit: u64) -> Option<Container> {
    let stored = file
        .slice(offset, codec::zstd_frame_length(file, offset)?)
        .ok()?;
    let mut head = Vec::new();
    let mut stream = codec::stream(Compression::Zstd, &stored).ok()?;
    codec::read_exactly(&mut stream, 64, &mut head).ok()?;
    identify(&head).filter(|identity| identity.kind == Kind::Cubin)?;
    let size = match codec::zstd_content_size(&stored.peek(0, 18).ok()?) {
        Some(size) => size,
        None => {
            64 + std::io::copy(
                &mut std::io::Read::take(stream, limit),
                &mut std::io::sink(),
            )
            .ok()?
        }
    };
    container(image(
        Payload {
            stored,
            offset,
            compression: Compression::Zstd,
            size,
            part: None,
            limit,
        },
        &head,
    ))
    .ok()
}

/// The NUL-terminated PTX text around the `.version` at `offset`. It starts no earlier than `start`.
pub(crate) fn read_ptx_string(
    file: &Source,
    offset: u64,
    start: u64,
    limit: u64,
) -> Option<Container> {
    ptx_text::Header::parse(&file.peek(offset, 1024).ok()?)?;
    let end = offset + file.string_length(offset, limit).ok()??;
    let from = offset.saturating_sub(4096).max(start);
    let before = file.read(from, offset - from).ok()?;
    let text_length = before
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        .count();
    let banner = memchr::memmem::find(&before[before.len() - text_length..], b"//")
        .map_or(0, |at| text_length - at);
    [offset - banner as u64, offset]
        .into_iter()
        .find_map(|first| {
            let text = file.read(first, end - first).ok()?;
            let image = image(Payload::plain(file, first, end - first, limit).ok()?, &text);
            // Compilers and JIT libraries hold PTX fragments and templates too; those define nothing.
            image
                .module()
                .ok()
                .filter(|module| image.kind == Kind::Ptx && !module.functions().is_empty())?;
            container(image).ok()
        })
}
