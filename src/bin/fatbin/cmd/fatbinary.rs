//! Standing in for NVIDIA's fatbinary 13.5.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use fatbinkit::internal::fatbin_write::{self, DEFAULT_LEVEL, EntryBuilder, Origin};
use fatbinkit::internal::{Sm, bare, entry, ptx_text};
use fatbinkit::{Compression, Kind};

use crate::nvidia_flags::{Arguments, Flag, flag};
use crate::nvidia_text;
use crate::options::read_text;
use crate::output::{Format, Output, file};

const FLAGS: &[Flag] = &[
    flag("create", "create", "FILE", "Write the fatbin"),
    flag(
        "embedded-fatbin",
        "fatbin",
        "FILE",
        "Write it as C, for nvcc to include",
    ),
    flag(
        "image3",
        "image3",
        "kind=K,sm=N,file=F",
        "Add an image: elf, ptx, nvvm or tileir",
    ),
    flag(
        "image",
        "image",
        "profile=P,file=F",
        "Add an image, as CUDA 12 spelt it",
    ),
    flag("image2", "image2", "kind=K,file=F", ""),
    flag("ident", "ident", "NAME", "Record the source file's name"),
    flag(
        "cmdline",
        "cmdline",
        "OPTIONS",
        "Record ptxas options with PTX",
    ),
    flag(
        "cicc-cmdline",
        "cicc-cmdline",
        "OPTIONS",
        "Record cicc options with LTO-IR",
    ),
    flag(
        "tileir-cmdline",
        "tileir-cmdline",
        "OPTIONS",
        "Record options with Tile IR",
    ),
    flag("compress", "compress", "", "With =false, compress nothing"),
    flag("compress-all", "compress-all", "", "Compress cubins too"),
    flag(
        "compress-mode",
        "compress-mode",
        "MODE",
        "default, size, speed, balance or none",
    ),
    flag("concat", "concat", "", "Compress like images as one group"),
    flag("debug", "g", "", "Mark a debug build"),
    flag("device-c", "c", "", "Mark relocatable code"),
    flag("link", "link", "", "Mark the result of a device link"),
    flag("no-asm", "no-asm", "", "Write a C array, and no assembly"),
    flag("32", "32", "", "Mark 32-bit code"),
    flag("64", "64", "", "Mark 64-bit code (the default)"),
    flag("cuda", "cuda", "", ""),
    flag("opencl", "opencl", "", ""),
];

pub fn main(words: &[OsString]) -> ExitCode {
    let out = Output::new(Format::Table);
    let status = Arguments::parse(words, FLAGS, read_text)
        .and_then(|arguments| run(&out, &arguments))
        .map(|()| 0);
    nvidia_text::finish(&out, "fatbinary", status)
}

fn run(out: &Output, arguments: &Arguments) -> Result<()> {
    if arguments.has("version") {
        out.raw(nvidia_text::version("fatbinary", "13.5").as_bytes());
        return Ok(());
    }
    if arguments.has("help") || arguments.is_empty() {
        out.raw(
            nvidia_text::help(
                "fatbinary [options]",
                FLAGS,
                "fatbinary --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin",
            )
            .as_bytes(),
        );
        return Ok(());
    }
    ensure!(
        arguments.files.is_empty(),
        "Unknown argument '{}'; images are given with --image3",
        arguments.files[0].display()
    );
    ensure!(
        !arguments.has("image2"),
        "--image2 is not supported; `fatbin pack` takes host objects and libraries"
    );
    let outputs = [
        arguments.value("create"),
        arguments.value("embedded-fatbin"),
    ];
    ensure!(
        outputs.iter().any(Option::is_some),
        "No output was named; give --create or --embedded-fatbin"
    );
    let specs = arguments
        .values("image")
        .chain(arguments.values("image3"))
        .map(Spec::parse)
        .collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = specs.iter().map(|spec| spec.file.clone()).collect();
    outputs
        .iter()
        .flatten()
        .try_for_each(|output| file::refuse_input_as_output(Path::new(output), &inputs))?;
    let drafts = specs
        .iter()
        .map(|spec| {
            spec.draft(arguments)
                .with_context(|| spec.file.display().to_string())
        })
        .collect::<Result<_>>()?;
    let fatbin = fatbin_write::container(compress(drafts, arguments)?)?;
    outputs[0].map_or(Ok(()), |path| file::write(Path::new(path), &fatbin))?;
    outputs[1].map_or(Ok(()), |path| {
        file::write(Path::new(path), embedded(&fatbin, arguments).as_bytes())
    })
}

struct Spec {
    kind: Kind,
    sm: Sm,
    file: PathBuf,
}

impl Spec {
    fn parse(text: &str) -> Result<Self> {
        let pairs: Vec<_> = text
            .split(',')
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
            .collect();
        if let Some((key, _)) = pairs
            .iter()
            .find(|(key, _)| !matches!(*key, "kind" | "sm" | "file" | "profile"))
        {
            bail!("Keyword '{key}' is not defined for an image");
        }
        let value = |wanted: &str| {
            pairs
                .iter()
                .find(|(key, _)| *key == wanted)
                .map(|(_, value)| *value)
                .with_context(|| format!("The image '{text}' has no {wanted}="))
        };
        let (kind, sm) = match value("profile") {
            // Old compilers wrote `sm_20@compute_20` too.
            Ok(profile) => profile
                .split('@')
                .next()
                .and_then(|label| label.split_once('_'))
                .unwrap_or((profile, "")),
            Err(_) => (value("kind")?, value("sm")?),
        };
        let kind = match kind {
            "elf" | "sm" => Kind::Cubin,
            "ptx" | "compute" => Kind::Ptx,
            "nvvm" | "lto" => Kind::LtoIr,
            "tileir" => Kind::TileIr,
            _ => bail!("The image kind '{kind}' is not known"),
        };
        Ok(Self {
            kind,
            sm: Sm::parse(sm).with_context(|| format!("'{sm}' is not an SM number"))?,
            file: value("file")?.into(),
        })
    }

    fn draft(&self, arguments: &Arguments) -> Result<EntryBuilder> {
        let content = std::fs::read(&self.file).context("Could not open input file")?;
        let identity = bare::identify(&content)
            .filter(|identity| identity.kind == self.kind || identity.kind == Kind::Unknown);
        let (kind_code, options) = match self.kind {
            Kind::Ptx => (entry::PTX, "cmdline"),
            Kind::LtoIr => (entry::LTO_IR, "cicc-cmdline"),
            Kind::TileIr => (entry::TILE_IR, "tileir-cmdline"),
            _ => (entry::CUBIN, ""),
        };
        let (version, content) = match (self.kind, identity) {
            (Kind::Ptx, _) => (
                ptx_text::first_version(&content).context("could not find ptx version")?,
                ptx_text::strip(&content),
            ),
            (_, None) => bail!("it is not {}", self.kind.name()),
            (kind, Some(identity)) => {
                let is_other_number = matches!(identity.target, Some(fatbinkit::internal::Target::Nvidia(held)) if held.number != self.sm.number);
                ensure!(
                    kind != Kind::Cubin || !is_other_number,
                    "the cubin is not for sm_{}",
                    self.sm.number
                );
                ensure!(
                    kind != Kind::Cubin || (content.get(4) == Some(&1)) == arguments.has("32"),
                    "the cubin's pointer size is not the one given by -32 or -64"
                );
                (identity.version.context("it is not an ELF cubin")?, content)
            }
        };
        let bits = [
            ("debug", entry::DEBUG),
            ("cuda", entry::CUDA),
            ("opencl", entry::OPENCL),
        ];
        let flags = bits
            .iter()
            .filter(|(name, _)| arguments.has(name))
            .fold(entry::LINUX, |flags, (_, bit)| flags | bit);
        let origin = Origin {
            flags: flags
                | if arguments.has("32") {
                    0
                } else {
                    entry::IS_64_BIT
                },
            identifier: arguments.value("ident").unwrap_or_default().as_bytes(),
            options: arguments.value(options).unwrap_or_default().as_bytes(),
        };
        Ok(EntryBuilder::new(
            kind_code, self.sm, version, content, origin,
        ))
    }
}

fn compress(mut drafts: Vec<EntryBuilder>, arguments: &Arguments) -> Result<Vec<EntryBuilder>> {
    let mode = arguments.value("compress-mode").unwrap_or("default");
    let (codec, level) = match mode {
        "default" | "balance" => (Compression::Zstd, DEFAULT_LEVEL),
        "size" => (Compression::Zstd, 19),
        "speed" => (Compression::Lz4, 0),
        "none" => (Compression::None, 0),
        _ => bail!("Value '{mode}' is not defined for option 'compress-mode'"),
    };
    let codec = if arguments.value("compress") == Some("false") {
        Compression::None
    } else {
        codec
    };
    let covers_cubins = mode == "size"
        || ["compress-all", "debug", "device-c"]
            .iter()
            .any(|name| arguments.has(name));
    if arguments.has("concat") {
        ensure!(codec != Compression::None, "--concat needs compression");
        for class in 0..3 {
            let is_member = |draft: &EntryBuilder| draft.group_class() == Some(class);
            if drafts.iter().filter(|draft| is_member(draft)).count() > 1 {
                let members: Vec<_> = drafts.extract_if(.., |draft| is_member(draft)).collect();
                let like = members[0].entry().clone();
                drafts.push(EntryBuilder::group(members, &like));
            }
        }
    }
    let compress = |draft: EntryBuilder| {
        if covers_cubins || draft.entry().kind_code() != entry::CUBIN {
            draft.compress(codec, level)
        } else {
            Ok(draft)
        }
    };
    Ok(drafts.into_iter().map(compress).collect::<Result<_, _>>()?)
}

/// The C that nvcc includes in its host code. Its names and layout are the interface to nvcc's stubs.
fn embedded(fatbin: &[u8], arguments: &Arguments) -> String {
    const OPEN: &str = "#ifdef __cplusplus\nextern \"C\" {\n#endif\n";
    const CLOSE: &str = "#ifdef __cplusplus\n}\n#endif\n";
    let section = if arguments.has("device-c") {
        "__nv_relfatbin"
    } else {
        ".nv_fatbin"
    };
    let mut text = format!(
        "#ifndef __SKIP_INTERNAL_FATBINARY_HEADERS\n#include \"fatbinary_section.h\"\n#endif\n\
         #define __CUDAFATBINSECTION  \".nvFatBinSegment\"\n#define __CUDAFATBINDATASECTION  \"{section}\"\n"
    );
    let words = fatbin.as_chunks::<8>().0;
    let line = |words: &[[u8; 8]], suffix: &str| {
        let words: Vec<_> = words
            .iter()
            .map(|word| format!("{:#018x}{suffix}", u64::from_le_bytes(*word)))
            .collect();
        words.join(if words.len() == 4 || !suffix.is_empty() {
            ","
        } else {
            ", "
        })
    };
    if arguments.has("no-asm") {
        let lines = words
            .chunks(4)
            .map(|words| line(words, "ull"))
            .collect::<Vec<_>>()
            .join(",\n");
        let _ = write!(
            text,
            "{OPEN}\nstatic const unsigned long long fatbinData[] __attribute__ ((section (__CUDAFATBINDATASECTION)))= {{{lines}\n}};\n\n{CLOSE}\n"
        );
    } else {
        let lines: String = words
            .chunks(4)
            .map(|words| format!("\".quad {}\\n\"\n", line(words, "")))
            .collect();
        let _ = write!(
            text,
            "asm(\n\".section {section}, \\\"a\\\"\\n\"\n\".align 8\\n\"\n\"fatbinData:\\n\"\n{lines}\".text\\n\");\n"
        );
        let _ = write!(
            text,
            "{OPEN}extern const unsigned long long fatbinData[{}];\n{CLOSE}",
            words.len()
        );
    }
    let wrapper = match arguments.has("device-c") {
        true => {
            "#undef __FATIDNAME_CORE\n#undef __FATIDNAME\n#define __FATIDNAME_CORE(x) __fatbinwrap##x\n\
             #define __FATIDNAME(x) __FATIDNAME_CORE(x)\nextern const __fatBinC_Wrapper_t __FATIDNAME(__NV_MODULE_ID)"
        }
        false => "static const __fatBinC_Wrapper_t __fatDeviceText",
    };
    let (version, linked) = if arguments.has("link") {
        (2, "(void**)__cudaPrelinkedFatbins")
    } else {
        (1, "0")
    };
    text + &format!(
        "{OPEN}{wrapper} __attribute__ ((aligned (8))) __attribute__ ((section (__CUDAFATBINSECTION)))= \n\
         \t{{ 0x466243b1, {version}, fatbinData, {linked} }};\n#undef __CUDAFATBINDATASECTION\n#undef __CUDAFATBINSECTION\n{CLOSE}"
    )
}
