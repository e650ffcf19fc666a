//! One image: a label and a byte range, decoded on request.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::fatbin::{EntryHeader, EntryKind};
use super::payload::Payload;
use crate::arch::{Platform, Sm, Suffix, Target, Vendor, Version};
use crate::bytes;
use crate::codec::Compression;
use crate::elf::{self, Elf};
use crate::error::{Error, Result};
use crate::module::cubin::NamesAtStart;
use crate::module::{
    self, BuildInfo, Evidence, Identity, Kind, Label, Module, ptx, text_cubin, tile,
};
use crate::module::{KernelBody, body};
use crate::source::Source;

/// One cubin, PTX text or other unit of device code: a label and a byte range. It owns no payload.
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) label: Label,
    pub(crate) version: Option<Version>,
    pub(super) payload: Payload,
    pub(super) stored_size: u64,
    pub(super) entry: Option<EntryHeader>,
    build_info: OnceLock<Box<Result<BuildInfo>>>,
    is_relocatable: OnceLock<Result<bool>>,
}

impl Image {
    pub(super) fn new(identity: Identity, payload: Payload) -> Self {
        let version = match identity.label.kind {
            Kind::TileIr => identity.version.map(tile::true_version),
            _ => identity.version,
        };
        Self {
            label: identity.label,
            version,
            stored_size: payload.stored.len(),
            payload,
            entry: None,
            build_info: OnceLock::new(),
            is_relocatable: OnceLock::new(),
        }
    }

    /// The image that fills `payload` and starts with `head`, labelled from its content.
    pub(super) fn from_content(payload: Payload, head: &[u8]) -> Self {
        let unknown = Identity::new(Kind::Unknown, None, None);
        Self::new(module::identify(head).unwrap_or(unknown), payload)
    }

    /// Its kind and target.
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// What it holds.
    pub fn kind(&self) -> Kind {
        self.label.kind
    }

    /// Its label as the compiler spells it: `sm_90a`, `compute_90`, `lto_90` or `gfx90a:xnack+`.
    pub fn arch(&self) -> Option<String> {
        self.label.arch()
    }

    /// Its code version as (major, minor): the ISA of PTX, the version of Tile IR, or the ELF ABI of a cubin in the minor.
    pub fn version(&self) -> Option<(u16, u16)> {
        self.version.map(|version| (version.major, version.minor))
    }

    /// How it is stored.
    pub fn compression(&self) -> Compression {
        self.payload.compression
    }

    /// Where its stored bytes start in the file. Images that share one compressed stream share
    /// this.
    pub fn offset(&self) -> u64 {
        self.payload.offset
    }

    /// Its bytes in the file, with padding and without its header. In a shared stream, its share by
    /// size.
    pub fn stored_size(&self) -> u64 {
        self.stored_size
    }

    /// Its unpacked size by the header, which may count a few bytes of padding.
    pub fn size(&self) -> u64 {
        self.payload.image_size()
    }

    /// Whether [`decode`](Self::decode) can unpack it.
    pub fn is_decodable(&self) -> bool {
        !matches!(
            self.compression(),
            Compression::Obfuscated | Compression::Unknown
        )
    }

    /// Unpacks it: a cubin or Tile IR cut to its own extent, PTX without the closing NUL.
    pub fn decode(&self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.decode_into(&mut output)?;
        Ok(output)
    }

    /// As [`decode`](Self::decode), reusing the memory of `output`.
    pub fn decode_into(&self, output: &mut Vec<u8>) -> Result<()> {
        let decoded = self.payload.unpack(output).and_then(|()| self.trim(output));
        decoded.map_err(|error| self.add_context(error))
    }

    /// Cuts off the padding.
    fn trim(&self, bytes: &mut Vec<u8>) -> Result<()> {
        match self.kind() {
            Kind::Ptx => {
                if self.entry.is_none() {
                    tidy_loose_ptx(bytes)?;
                }
                bytes.truncate(bytes::until_nul(bytes).len());
            }
            Kind::Cubin if !text_cubin::is_text_cubin(bytes) => {
                let elf =
                    Elf::parse(&bytes[..]).map_err(|error| error.about("is not a valid cubin:"))?;
                elf.check_fits(bytes)?;
                bytes.truncate(elf.extent() as usize);
            }
            Kind::TileIr => bytes.truncate(tile::Bytecode::parse(bytes)?.length),
            _ => {}
        }
        Ok(())
    }

    /// Decodes it and reads its kernels and symbols.
    pub fn module(&self) -> Result<Module> {
        self.module_with(&mut Vec::new())
    }

    pub(crate) fn module_with(&self, buffer: &mut Vec<u8>) -> Result<Module> {
        self.decode_into(buffer)?;
        self.module_from(buffer)
    }

    /// Reads kernels and symbols from the bytes that [`decode_into`](Self::decode_into) gave.
    pub fn module_from(&self, decoded: &[u8]) -> Result<Module> {
        Module::parse(self.kind(), decoded).map_err(|error| self.add_context(error))
    }

    /// The names of a compressed cubin's functions, if they can be had without unpacking it all.
    pub(crate) fn function_names_at_start<'a>(
        &self,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Option<Vec<Cow<'a, str>>>> {
        if self.kind() != Kind::Cubin || !self.payload.is_one_zstd_frame() {
            return Ok(None);
        }
        let is_enough =
            |start: &[u8]| !matches!(NamesAtStart::read(start), NamesAtStart::Unfinished);
        self.payload
            .unpack_until(buffer, is_enough)
            .map_err(|error| self.add_context(error))?;
        match NamesAtStart::read(buffer) {
            NamesAtStart::All(names) => Ok(Some(
                names.into_iter().map(String::from_utf8_lossy).collect(),
            )),
            NamesAtStart::Unfinished | NamesAtStart::Elsewhere => Ok(None),
        }
    }

    /// Decodes it, and tells for each kernel whether it has a body.
    pub fn bodies(&self) -> Result<Vec<KernelBody>> {
        self.bodies_with(&mut Vec::new())
    }

    pub(crate) fn bodies_with(&self, buffer: &mut Vec<u8>) -> Result<Vec<KernelBody>> {
        self.decode_into(buffer)?;
        self.bodies_from(buffer)
    }

    pub(crate) fn bodies_from(&self, decoded: &[u8]) -> Result<Vec<KernelBody>> {
        body::read(self.kind(), decoded).map_err(|error| self.add_context(error))
    }

    pub(crate) fn bodies_and_mixes_with(&self, buffer: &mut Vec<u8>) -> Result<Vec<KernelBody>> {
        self.decode_into(buffer)?;
        body::read_with_mixes(self.kind(), buffer).map_err(|error| self.add_context(error))
    }

    /// Decodes it, and reads each function's figures, body and instructions.
    pub(crate) fn functions_with(&self, buffer: &mut Vec<u8>) -> Result<Vec<body::FunctionCode>> {
        if self.kind() == Kind::Cubin {
            // Its padding is never looked at, and to find it the tables would be read twice.
            let unpacked = self.payload.unpack(buffer);
            unpacked.map_err(|error| self.add_context(error))?;
        } else {
            self.decode_into(buffer)?;
        }
        body::read_functions(self.kind(), buffer).map_err(|error| self.add_context(error))
    }

    /// Whether kernels and symbols can be read from it.
    pub(crate) fn has_module(&self) -> bool {
        Module::can_read(self.kind()) && self.is_decodable()
    }

    /// Its label, with the `a` that only its header's copy of the cubin's records may show. nvcc
    /// labels a Tile cubin sm_100 although it is sm_100a code, which runs on no other GPU.
    pub(crate) fn true_label(&self) -> Label {
        let is_specific = self.entry().is_some_and(EntryHeader::compat_marks_specific);
        match self.sm() {
            Some(sm) if is_specific => Label::nvidia(
                self.kind(),
                Sm {
                    suffix: Suffix::Specific,
                    ..sm
                },
            ),
            _ => self.label.clone(),
        }
    }

    pub(crate) fn target(&self) -> Option<&Target> {
        self.label.target.as_ref()
    }

    pub(crate) fn vendor(&self) -> Option<Vendor> {
        self.target()?.vendor()
    }

    pub(crate) fn sm(&self) -> Option<Sm> {
        self.label.sm()
    }

    /// Its header, if it is an entry of a fatbin.
    pub fn entry(&self) -> Option<&EntryHeader> {
        self.entry.as_ref()
    }

    /// Whether it is PTX that a device link keeps of its inputs, under their module ids.
    pub(crate) fn is_link_input(&self) -> bool {
        self.entry()
            .is_some_and(|entry| entry.kind() == EntryKind::RELOCATABLE_PTX)
    }

    /// Whether it is a member of a `--concat` group.
    pub fn is_grouped(&self) -> bool {
        self.entry.is_some() && self.is_part_of_stream()
    }

    /// Whether it was compressed with others, as in a `--concat` group or a compressed bundle.
    pub(crate) fn is_part_of_stream(&self) -> bool {
        self.payload.part.is_some()
    }

    pub(crate) fn platform(&self) -> Platform {
        match &self.entry {
            Some(entry) if entry.has_flag(EntryHeader::WINDOWS) => Platform::Windows,
            _ => Platform::Linux,
        }
    }

    /// What its content says about how it was built. It is decoded once, and the answer is kept.
    pub fn build_info(&self) -> Result<&BuildInfo> {
        self.build_info_with(&mut Vec::new())
    }

    pub(crate) fn build_info_with(&self, buffer: &mut Vec<u8>) -> Result<&BuildInfo> {
        let kept = self
            .build_info
            .get_or_init(|| Box::new(self.read_build_info(buffer)));
        Result::as_ref(kept).map_err(Error::clone)
    }

    fn read_build_info(&self, buffer: &mut Vec<u8>) -> Result<BuildInfo> {
        self.decode_into(buffer)?;
        BuildInfo::read(self.kind(), buffer).map_err(|error| self.add_context(error))
    }

    /// Whether it is an ELF file that must still be linked. The answer is kept.
    pub(crate) fn is_relocatable(&self) -> Result<bool> {
        let read = || {
            let header = elf::Header::parse(&self.head()?);
            Ok(header.is_ok_and(|header| header.is_relocatable()))
        };
        self.is_relocatable.get_or_init(read).clone()
    }

    /// Its first bytes: enough for an ELF header.
    fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::new();
        self.payload
            .unpack_start(elf::HEADER_SIZE, &mut head)
            .map_err(|error| self.add_context(error))?;
        Ok(head)
    }

    /// The stream as it lies in the file.
    pub(crate) fn stored_stream(&self) -> &Source {
        &self.payload.stored
    }

    pub(crate) fn stored_bytes(&self) -> Result<Cow<'_, [u8]>> {
        self.payload.stored.read_all()
    }

    /// The bytes by which two images are compared: unpacked, or as stored where that cannot be
    /// done.
    pub(crate) fn content_into(&self, output: &mut Vec<u8>) -> Result<()> {
        if self.is_decodable() {
            return self.decode_into(output);
        }
        *output = self.stored_bytes()?.into_owned();
        Ok(())
    }

    /// Decodes the whole image, and checks that its label agrees with its content.
    pub(crate) fn verify(&self, buffer: &mut Vec<u8>) -> Result<()> {
        if !self.is_decodable() {
            return Ok(());
        }
        let content = self.build_info_with(buffer)?;
        self.check_label(content.target.as_ref(), content.evidence())
    }

    /// As [`verify`](Self::verify), but of machine code only the ELF header is decoded.
    pub(crate) fn verify_start(&self) -> Result<()> {
        if !self.is_decodable() || !self.kind().is_machine_code() {
            return self.verify(&mut Vec::new());
        }
        match module::identify(&self.head()?) {
            Some(content) if content.label.kind == self.kind() => {
                self.check_label(content.label.target.as_ref(), Evidence::Start)
            }
            _ => Err(self.add_context(Error::damaged(format!("holds no {}", self.kind().name())))),
        }
    }

    /// The memory that [`verify_start`](Self::verify_start) needs.
    pub(crate) fn verify_start_cost(&self) -> u64 {
        if self.kind().is_machine_code() && self.payload.can_stream() {
            0
        } else {
            self.size()
        }
    }

    fn check_label(&self, content: Option<&Target>, evidence: Evidence) -> Result<()> {
        match content {
            Some(content) if !self.label.allows(content, evidence) => {
                let message = format!(
                    "is mislabelled: it holds {} code",
                    self.label.with_target(content)
                );
                Err(self.add_context(Error::damaged(message)))
            }
            _ => Ok(()),
        }
    }

    /// A copy that holds no file open. It can no longer be decoded, but keeps what it has learnt.
    pub(crate) fn detached(&self) -> Self {
        self.stored_in(Source::from_bytes(Vec::new()))
    }

    /// A copy that holds no file open, and can still be decoded.
    pub fn in_memory(&self) -> Result<Self> {
        Ok(self.stored_in(Source::from_bytes(self.stored_bytes()?.into_owned())))
    }

    /// The same image, whose stream has been copied to `stream`.
    pub(crate) fn stored_in(&self, stream: Source) -> Self {
        let mut copy = self.clone();
        copy.payload.stored = stream;
        copy
    }

    pub(super) fn shares_stream_with(&self, other: &Self) -> bool {
        self.is_part_of_stream() && other.is_part_of_stream() && self.offset() == other.offset()
    }

    pub(crate) fn add_context(&self, error: Error) -> Error {
        error.within(&format!("the {} image", self.label), self.offset())
    }
}

/// PTX outside a fatbin entry may have been saved by an editor.
fn tidy_loose_ptx(text: &mut Vec<u8>) -> Result<()> {
    if let Cow::Owned(decoded) = ptx::without_editor_encoding(text) {
        *text = decoded;
    }
    // ptxas refuses such a file, and cutting it at the NUL would lose code in silence.
    let after_nul = &text[bytes::until_nul(text).len()..];
    if after_nul
        .iter()
        .any(|byte| *byte != 0 && !byte.is_ascii_whitespace())
    {
        return Err(Error::damaged("has a NUL byte in the middle of its text"));
    }
    Ok(())
}

/// Divides the stored size of one stream among the images that share it, by their unpacked sizes.
pub(super) fn share_stored_size(images: &mut [Image], stored: u64) {
    let total: u128 = images.iter().map(|image| u128::from(image.size())).sum();
    // Rounding the running totals, and not each share, makes the shares add up.
    let mut unpacked_so_far = 0;
    let mut stored_so_far = 0;
    for image in images {
        unpacked_so_far += u128::from(image.size());
        let due = unpacked_so_far.saturating_mul(stored.into()) / total.max(1);
        let due = due.min(stored.into()) as u64;
        image.stored_size = due - stored_so_far;
        stored_so_far = due;
    }
}
