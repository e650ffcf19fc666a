//! One `--image` or `--image3`, and the entry that it makes.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use fatbinkit::Kind;
use fatbinkit::arch::{Sm, Version};
use fatbinkit::raw::{EntryBuilder, EntryHeader, EntryKind, Origin, identify};

use super::ptx;
use crate::compat::flags::Arguments;

const ELF_32_BIT_MAGIC: &[u8] = b"\x7fELF\x01";

pub(super) struct ImageSpec {
    kind: Kind,
    sm: Sm,
    pub file: PathBuf,
}

impl ImageSpec {
    pub fn parse(text: &str) -> Result<Self> {
        let mut pairs = Vec::new();
        for pair in text.split(',') {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            ensure!(
                matches!(key, "kind" | "sm" | "file" | "profile"),
                "Keyword '{key}' is not defined for an image"
            );
            pairs.push((key, value));
        }
        let value = |wanted: &str| match pairs.iter().find(|(key, _)| *key == wanted) {
            Some(&(_, value)) => Ok(value),
            None => bail!("The image '{text}' has no {wanted}="),
        };

        let (kind, sm) = match value("profile") {
            Ok(profile) => {
                // Old compilers wrote `sm_20@compute_20` too.
                let label = profile.split_once('@').map_or(profile, |(label, _)| label);
                label.split_once('_').unwrap_or((profile, ""))
            }
            Err(_) => (value("kind")?, value("sm")?),
        };
        let kind = match kind {
            "elf" | "sm" => Kind::Cubin,
            "ptx" | "compute" => Kind::Ptx,
            "nvvm" | "lto" => Kind::LtoIr,
            "tileir" => Kind::TileIr,
            _ => bail!("The image kind '{kind}' is not known"),
        };
        let sm = Sm::parse(sm).with_context(|| format!("'{sm}' is not an SM number"))?;
        Ok(Self {
            kind,
            sm,
            file: value("file")?.into(),
        })
    }

    pub fn entry(&self, arguments: &Arguments) -> Result<EntryBuilder> {
        let mut content = std::fs::read(&self.file).context("Could not open input file")?;
        let version = self.code_version(&content, arguments)?;
        if self.kind == Kind::Ptx {
            content = ptx::strip(&content);
        }

        let (entry_kind, options) = match self.kind {
            Kind::Ptx => (EntryKind::PTX, arguments.value("cmdline")),
            Kind::LtoIr => (EntryKind::LTO_IR, arguments.value("cicc-cmdline")),
            Kind::TileIr => (EntryKind::TILE_IR, arguments.value("tileir-cmdline")),
            _ => (EntryKind::CUBIN, None),
        };
        let mut origin = Origin::default();
        origin.identifier = arguments.value("ident").unwrap_or_default().as_bytes();
        origin.options = options.unwrap_or_default().as_bytes();
        for (name, flag) in [
            ("debug", EntryHeader::DEBUG),
            ("cuda", EntryHeader::CUDA),
            ("opencl", EntryHeader::OPENCL),
        ] {
            if arguments.has(name) {
                origin.flags |= flag;
            }
        }
        if arguments.has("32") {
            origin.flags &= !EntryHeader::IS_64_BIT;
        }
        Ok(EntryBuilder::new(
            entry_kind, self.sm, version, content, origin,
        ))
    }

    /// Fails unless the content is what the flags say.
    fn code_version(&self, content: &[u8], arguments: &Arguments) -> Result<Version> {
        if self.kind == Kind::Ptx {
            return ptx::first_version(content).context("could not find ptx version");
        }
        // OptiX IR is NVVM IR too.
        let is_suited =
            |kind| kind == self.kind || (kind, self.kind) == (Kind::OptixIr, Kind::LtoIr);
        let identity = match identify(content) {
            Some(identity) if is_suited(identity.label.kind) => identity,
            _ => bail!("it is not {}", self.kind.name()),
        };
        if self.kind == Kind::Cubin {
            let has_number = identity
                .label
                .sm()
                .is_none_or(|held| held.number == self.sm.number);
            ensure!(has_number, "the cubin is not for sm_{}", self.sm.number);
            let is_32_bit = content.starts_with(ELF_32_BIT_MAGIC);
            ensure!(
                is_32_bit == arguments.has("32"),
                "the cubin's pointer size is not the one given by -32 or -64"
            );
        }
        identity.version.context("it is not an ELF cubin")
    }
}
