//! Standing in for NVIDIA's fatbinary 13.5.

mod embedded;
mod image;
mod ptx;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use fatbinkit::raw::{EntryBuilder, EntryKind, write_fatbin};
use fatbinkit::{Compression, output};

use super::flags::{Arguments, Flag, flag};
use super::text::{self, Level};
use crate::render::Output;
use image::ImageSpec;

pub const PROGRAM: &str = "fatbinary";
const SIZE_MODE_ZSTD_LEVEL: i32 = 19;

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
    flag(
        "id-suffix",
        "id-suffix",
        "TEXT",
        "Add this to the names in the C, as nvcc does for Tile code",
    ),
    flag("key", "k", "KEY", ""),
    flag("32", "32", "", "Mark 32-bit code"),
    flag("64", "64", "", "Mark 64-bit code (the default)"),
    flag("cuda", "cuda", "", ""),
    flag("opencl", "opencl", "", ""),
];

pub fn main(out: &Output, words: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(words, FLAGS)?;
    if arguments.has("version") {
        out.raw(text::version(PROGRAM, "13.5").as_bytes());
    } else if arguments.has("help") || arguments.is_empty() {
        let example = "fatbinary --create=k.fatbin --image3=kind=elf,sm=90,file=k.cubin";
        out.raw(text::help("fatbinary [options]", FLAGS, example).as_bytes());
    } else {
        if arguments.has("key") {
            text::message(
                out,
                PROGRAM,
                Level::Warning,
                "option 'key' has been deprecated",
            );
        }
        create(&arguments)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn create(arguments: &Arguments) -> Result<()> {
    if let Some(stray) = arguments.files.first() {
        bail!(
            "Unknown argument '{}'; images are given with --image3",
            stray.display()
        );
    }
    ensure!(
        !arguments.has("image2"),
        "--image2 is not supported; `fatbin pack` takes host objects and libraries"
    );
    let binary_path = arguments.value("create").map(Path::new);
    let source_path = arguments.value("embedded-fatbin").map(Path::new);
    ensure!(
        binary_path.is_some() || source_path.is_some(),
        "No output was named; give --create or --embedded-fatbin"
    );

    let mut entries = Vec::new();
    for text in arguments.values("image").chain(arguments.values("image3")) {
        let spec = ImageSpec::parse(text)?;
        for path in binary_path.iter().chain(&source_path) {
            output::refuse_if_input(path, &[&spec.file])?;
        }
        entries.push(
            spec.entry(arguments)
                .with_context(|| spec.file.display().to_string())?,
        );
    }

    let fatbin = write_fatbin(compress(entries, arguments)?)?;
    let session = text::session(PROGRAM);
    if let Some(path) = binary_path {
        session.overwrite_file(path, &fatbin)?;
    }
    if let Some(path) = source_path {
        session.overwrite_file(path, embedded::source(&fatbin, arguments).as_bytes())?;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CompressMode {
    Balance,
    Size,
    Speed,
    None,
}

fn compress(mut entries: Vec<EntryBuilder>, arguments: &Arguments) -> Result<Vec<EntryBuilder>> {
    let mut mode = match arguments.value("compress-mode") {
        None | Some("default" | "balance") => CompressMode::Balance,
        Some("size") => CompressMode::Size,
        Some("speed") => CompressMode::Speed,
        Some("none") => CompressMode::None,
        Some(other) => bail!("Value '{other}' is not defined for option 'compress-mode'"),
    };
    if arguments.value("compress") == Some("false") {
        mode = CompressMode::None;
    }
    if arguments.has("concat") {
        ensure!(mode != CompressMode::None, "--concat needs compression");
        entries = EntryBuilder::concatenate(entries);
    }

    let compresses_cubins = mode == CompressMode::Size
        || ["compress-all", "debug", "device-c"]
            .iter()
            .any(|name| arguments.has(name));
    let mut compressed = Vec::new();
    for entry in entries {
        compressed.push(match mode {
            _ if entry.header().kind() == EntryKind::CUBIN && !compresses_cubins => entry,
            CompressMode::Balance => entry.compress(Compression::Zstd)?,
            CompressMode::Size => {
                entry.compress_at_level(Compression::Zstd, SIZE_MODE_ZSTD_LEVEL)?
            }
            CompressMode::Speed => entry.compress(Compression::Lz4)?,
            CompressMode::None => entry,
        });
    }
    Ok(compressed)
}
