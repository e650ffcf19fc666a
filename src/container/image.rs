use std::ops::Range;
use std::sync::OnceLock;

use super::bare;
use super::entry::EntryHeader;
use crate::arch::{Sm, Target, Version};
use crate::codec::{self, Compression};
use crate::error::{Error, Result};
use crate::module::{self, BuildInfo, Module, ptx_text};
use crate::source::{self, Source};
use crate::{bytes, elf};

/// What an image holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// NVIDIA machine code: an ELF file, or text before CUDA 3.
    Cubin,
    /// NVIDIA's virtual assembly, which the driver compiles.
    Ptx,
    /// NVVM IR for link-time optimisation.
    LtoIr,
    /// CUDA Tile IR.
    TileIr,
    /// A debug entry of a legacy descriptor.
    Debug,
    /// An AMD code object.
    Amdgpu,
    /// SPIR-V.
    Spirv,
    /// LLVM bitcode.
    Bitcode,
    /// A vendor's OpenCL program binary.
    Opencl,
    /// Anything else. It is listed and copied as it is.
    Unknown,
}

impl Kind {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        self.spellings().0
    }

    /// The usual file extension.
    pub fn extension(self) -> &'static str {
        self.spellings().1
    }

    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Cubin => ("cubin", "cubin"),
            Self::Ptx => ("ptx", "ptx"),
            Self::LtoIr => ("lto-ir", "ltoir"),
            Self::TileIr => ("tile-ir", "tileir"),
            Self::Debug => ("debug", "debug"),
            Self::Amdgpu => ("amdgpu", "hsaco"),
            Self::Spirv => ("spirv", "spv"),
            Self::Bitcode => ("bitcode", "bc"),
            Self::Opencl => ("opencl", "clbin"),
            Self::Unknown => ("unknown", "bin"),
        }
    }

    /// How nvcc or clang spells `target` for an image of this kind.
    #[doc(hidden)]
    pub fn label(self, target: &Target) -> String {
        match (target, self) {
            (Target::Nvidia(sm), Self::Ptx) => format!("compute_{sm}"),
            (Target::Nvidia(sm), Self::LtoIr) => format!("lto_{sm}"),
            (Target::Nvidia(sm), Self::TileIr) => format!("tile_{sm}"),
            (Target::Nvidia(sm), _) => format!("sm_{sm}"),
            (Target::Amd(id), _) => id.to_string(),
            (Target::Named(name), _) => name.clone(),
        }
    }
}

/// Where an image's bytes are, and how to unpack them.
#[derive(Clone, Debug)]
pub(crate) struct Payload {
    /// The stream, without padding.
    pub stored: Source,
    pub offset: u64,
    pub compression: Compression,
    /// What the whole stream unpacks to.
    pub size: u64,
    /// The image's part of the unpacked stream, when several images share one.
    pub part: Option<Range<u64>>,
    pub limit: u64,
}

impl Payload {
    pub fn plain(file: &Source, offset: u64, size: u64, limit: u64) -> Result<Self> {
        Ok(Self {
            stored: file.slice(offset, size)?,
            offset,
            compression: Compression::None,
            size,
            part: None,
            limit,
        })
    }

    fn part(&self) -> Range<u64> {
        self.part.clone().unwrap_or(0..self.size)
    }

    /// Unpacks the image, padding and all.
    pub fn unpack(&self, output: &mut Vec<u8>) -> Result<()> {
        let part = self.part();
        if self.part.is_some() && self.compression != Compression::Lz4 {
            return self.unpack_start(part.end - part.start, output);
        }
        codec::check_size(self.compression, self.stored.len(), self.size, self.limit)?;
        codec::decode(self.compression, &self.stored, self.size, output)?;
        output.truncate(part.end as usize);
        output.drain(..part.start as usize);
        Ok(())
    }

    /// Unpacks the image's first `count` bytes, and as little else as the codec allows.
    pub fn unpack_start(&self, count: u64, output: &mut Vec<u8>) -> Result<()> {
        let part = self.part();
        let count = count.min(part.end - part.start);
        if self.compression == Compression::Lz4 {
            self.unpack(output)?;
            output.truncate(count as usize);
            return Ok(());
        }
        codec::check_size(self.compression, self.stored.len(), count, self.limit)?;
        source::reserve(output, count)?;
        if self.compression == Compression::Zstd && self.part.is_none() {
            return codec::read_zstd_start(&self.stored, count, output)
                .map_err(|error| codec::damaged(self.compression, error));
        }
        let mut stream = codec::stream(self.compression, &self.stored)?;
        let read = codec::skip(&mut stream, part.start)
            .and_then(|()| codec::read_exactly(&mut stream, count, output));
        read.map_err(|error| codec::damaged(self.compression, error))
    }
}

/// One cubin, PTX text or other unit of device code: a label and a byte range. It owns no payload.
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) kind: Kind,
    pub(crate) target: Option<Target>,
    pub(crate) version: Option<Version>,
    pub(crate) payload: Payload,
    pub(crate) stored_size: u64,
    pub(crate) entry: Option<EntryHeader>,
    facts: OnceLock<Box<Result<BuildInfo>>>,
}

impl Image {
    pub(crate) fn new(
        kind: Kind,
        target: Option<Target>,
        version: Option<Version>,
        payload: Payload,
    ) -> Self {
        Self {
            kind,
            target,
            version,
            stored_size: payload.stored.len(),
            payload,
            entry: None,
            facts: OnceLock::new(),
        }
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its label as the compiler spells it: `sm_90a`, `compute_90`, `lto_90` or `gfx90a:xnack+`.
    pub fn arch(&self) -> Option<String> {
        self.target.as_ref().map(|target| self.kind.label(target))
    }

    /// Its code version as (major, minor): the ISA of PTX, or the ELF ABI of a cubin in the minor.
    pub fn version(&self) -> Option<(u16, u16)> {
        self.version.map(|Version(major, minor)| (major, minor))
    }

    /// How it is stored.
    pub fn compression(&self) -> Compression {
        self.payload.compression
    }

    /// Where its stored bytes start in the file. Images that share one compressed stream share this.
    pub fn offset(&self) -> u64 {
        self.payload.offset
    }

    /// Its bytes in the file, with padding and without its header. In a shared stream, its share by size.
    pub fn stored_size(&self) -> u64 {
        self.stored_size
    }

    /// Its unpacked size by the header, which may count a few bytes of padding.
    pub fn size(&self) -> u64 {
        let part = self.payload.part();
        part.end - part.start
    }

    /// Whether [`decode`](Self::decode) can unpack it.
    pub fn is_decodable(&self) -> bool {
        !matches!(
            self.compression(),
            Compression::Obfuscated | Compression::Unknown
        )
    }

    /// Unpacks it: a cubin cut to its ELF extent, PTX without the closing NUL.
    pub fn decode(&self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.decode_into(&mut output)?;
        Ok(output)
    }

    /// As [`decode`](Self::decode), reusing the memory of `output`.
    pub fn decode_into(&self, output: &mut Vec<u8>) -> Result<()> {
        self.payload
            .unpack(output)
            .and_then(|()| self.trim(output))
            .map_err(|error| self.add_context(error))
    }

    fn trim(&self, bytes: &mut Vec<u8>) -> Result<()> {
        match self.kind {
            Kind::Ptx => {
                if self.entry.is_none() {
                    ptx_text::normalize(bytes);
                    // ptxas refuses such a file, and cutting it there would lose code in silence.
                    if bytes[bytes::until_nul(bytes).len()..]
                        .iter()
                        .any(|byte| *byte != 0 && !byte.is_ascii_whitespace())
                    {
                        return Err(Error::new("has a NUL byte in the middle of its text"));
                    }
                }
                bytes.truncate(bytes::until_nul(bytes).len());
            }
            Kind::Cubin if !module::text_cubin::is_text_cubin(bytes) => {
                let extent = elf::Elf::parse(&bytes[..])
                    .map_err(|e| Error::new(format!("is no valid cubin: {e}")))?
                    .extent();
                if extent > bytes.len() as u64 {
                    return Err(crate::error::cut_short(extent, bytes.len() as u64, "image"));
                }
                bytes.truncate(extent as usize);
            }
            _ => {}
        }
        Ok(())
    }

    /// Decodes it and reads its kernels and symbols.
    pub fn module(&self) -> Result<Module> {
        self.module_from(&self.decode()?)
    }

    /// Reads kernels and symbols from the bytes that [`decode_into`](Self::decode_into) gave.
    pub fn module_from(&self, decoded: &[u8]) -> Result<Module> {
        Module::parse(self.kind, decoded).map_err(|error| self.add_context(error))
    }

    #[doc(hidden)]
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }

    #[doc(hidden)]
    pub fn sm(&self) -> Option<Sm> {
        if let Some(Target::Nvidia(sm)) = self.target {
            Some(sm)
        } else {
            None
        }
    }

    #[doc(hidden)]
    pub fn entry(&self) -> Option<&EntryHeader> {
        self.entry.as_ref()
    }

    /// Whether it is a member of a `--concat` group.
    #[doc(hidden)]
    pub fn is_grouped(&self) -> bool {
        self.entry.is_some() && self.payload.part.is_some()
    }

    #[doc(hidden)]
    pub fn is_for_windows(&self) -> bool {
        self.entry
            .as_ref()
            .is_some_and(|entry| entry.flags() & super::entry::WINDOWS != 0)
    }

    /// What the payload says about how it was built. Decoded once, then remembered.
    #[doc(hidden)]
    pub fn build_info(&self) -> Result<&BuildInfo> {
        self.build_info_with(&mut Vec::new())
    }

    /// As [`facts`](Self::facts), reusing the memory of `scratch`.
    #[doc(hidden)]
    pub fn build_info_with(&self, scratch: &mut Vec<u8>) -> Result<&BuildInfo> {
        let facts = self.facts.get_or_init(|| {
            let decoded = self.decode_into(scratch);
            Box::new(decoded.and_then(|()| {
                BuildInfo::read(self.kind, scratch).map_err(|error| self.add_context(error))
            }))
        });
        (**facts).as_ref().map_err(Clone::clone)
    }

    /// Its first 64 bytes, which hold an ELF header.
    pub(crate) fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.payload
            .unpack_start(64, &mut head)
            .map_err(|error| self.add_context(error))?;
        Ok(head)
    }

    /// The stream as it lies in the file.
    #[doc(hidden)]
    pub fn stored_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.payload.stored.read_all()?.into_owned())
    }

    /// Decodes the whole image, and checks that its label agrees with its content.
    #[doc(hidden)]
    pub fn verify(&self, scratch: &mut Vec<u8>) -> Result<()> {
        if self.is_decodable() {
            self.compare_label(self.build_info_with(scratch)?.target.as_ref(), true)
        } else {
            Ok(())
        }
    }

    /// As [`verify`](Self::verify) for what the first bytes show, which is all but a cubin's `a`.
    #[doc(hidden)]
    pub fn verify_start(&self, scratch: &mut Vec<u8>) -> Result<()> {
        if !self.is_decodable() || !matches!(self.kind, Kind::Cubin | Kind::Amdgpu) {
            return self.verify(scratch);
        }
        match bare::identify(&self.head()?).filter(|content| content.kind == self.kind) {
            Some(content) => self.compare_label(content.target.as_ref(), false),
            None => Err(self.add_context(Error::new(format!("holds no {}", self.kind.name())))),
        }
    }

    fn compare_label(&self, content: Option<&Target>, is_whole: bool) -> Result<()> {
        match (&self.target, content) {
            (Some(label), Some(content))
                if !bare::label_fits(self.kind, label, content, is_whole) =>
            {
                Err(self.add_context(Error::new(format!(
                    "is mislabelled: it holds {} code",
                    self.kind.label(content)
                ))))
            }
            _ => Ok(()),
        }
    }

    fn add_context(&self, error: Error) -> Error {
        error.within(
            &format!(
                "the {} image",
                self.arch().unwrap_or_else(|| self.kind.name().into())
            ),
            self.offset(),
        )
    }
}

/// Divides the stored size of one stream among the images that share it, by their unpacked sizes.
pub(super) fn share_stored_size(images: &mut [Image], stored: u64) {
    let total: u128 = images.iter().map(|image| u128::from(image.size())).sum();
    let (mut seen, mut given) = (0, 0);
    for image in images {
        seen += u128::from(image.size());
        let due = seen
            .saturating_mul(stored.into())
            .checked_div(total)
            .unwrap_or(0)
            .min(stored.into()) as u64;
        (image.stored_size, given) = (due - given, due);
    }
}
