//! The text of cuobjdump's blocks: an entry's header, resource usage and symbols.

use std::io::{self, Write};

use fatbinkit::StackSize;
use fatbinkit::raw::{Cubin, CubinFunction, CubinSymbol, EntryHeader, EntryKind};

use super::Release;
use super::elf::symbols;

const UNTYPED_KIND: u8 = object::elf::STT_NOTYPE.0;
const SECTION_KIND: u8 = object::elf::STT_SECTION.0;

pub(super) fn header(entry: &EntryHeader, indent: &str) -> Vec<u8> {
    let (kind, options_name) = match entry.kind() {
        EntryKind::PTX | EntryKind::RELOCATABLE_PTX => ("ptx", Some("ptxasOptions")),
        EntryKind::CUBIN => ("elf", None),
        EntryKind::GROUP => ("concatenated entry", None),
        EntryKind::LTO_IR => ("nvvm", Some("nvvmOptions")),
        EntryKind::TILE_IR => ("tile ir", Some("tileIROptions")),
        _ => ("unknown", None),
    };
    let title = format!("Fatbin {kind} code:");
    let mut text = format!(
        "{title}\n{}\n{}",
        "=".repeat(title.len()),
        header_fields(entry)
    )
    .into_bytes();
    if let Some(identifier) = entry.identifier() {
        text.extend([b"identifier = ", identifier, b"\n"].concat());
    }
    if let (Some(name), Some(options)) = (options_name, entry.options()) {
        text.extend([name.as_bytes(), b" = ", options, b"\n"].concat());
    }

    let mut block = b"\n".to_vec();
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        block.extend(indent.as_bytes());
        block.extend(line);
    }
    block
}

fn header_fields(entry: &EntryHeader) -> String {
    let first_set = |names: &[(u64, &'static str)]| {
        names
            .iter()
            .find(|(flag, _)| entry.has_flag(*flag))
            .map(|(_, name)| *name)
    };
    let mut text = String::new();
    if entry.kind() != EntryKind::GROUP {
        text += &format!("arch = sm_{}\n", entry.sm());
    }
    let version = entry.code_version();
    text += &format!("code version = [{},{}]\n", version.major, version.minor);
    if let Some(producer) =
        first_set(&[(EntryHeader::CUDA, "cuda"), (EntryHeader::OPENCL, "opencl")])
    {
        text += &format!("producer = {producer}\n");
    }
    let host = first_set(&[
        (EntryHeader::LINUX, "linux"),
        (EntryHeader::MAC, "mac"),
        (EntryHeader::WINDOWS, "windows"),
    ]);
    text += &format!("host = {}\n", host.unwrap_or("unknown"));
    let bits = if entry.has_flag(EntryHeader::IS_64_BIT) {
        64
    } else {
        32
    };
    text += &format!("compile_size = {bits}bit\n");
    if entry.has_flag(EntryHeader::DEBUG) {
        text += "has debug info\n";
    }
    if entry.is_compressed() {
        text += "compressed\n";
    }
    text
}

fn constant_banks(banks: &[(u32, u64)]) -> String {
    let words: Vec<_> = banks
        .iter()
        .map(|(bank, size)| format!(" CONSTANT[{bank}]:{size}"))
        .collect();
    words.concat()
}

pub(super) fn resource_usage(
    cubin: &Cubin<'_>,
    functions: &[&CubinFunction<'_>],
    text: &mut Vec<u8>,
) -> io::Result<()> {
    writeln!(text, "\nResource usage:\n Common:")?;
    writeln!(
        text,
        "  GLOBAL:{}{}",
        cubin.global_size(),
        constant_banks(cubin.constant_banks())
    )?;
    for function in functions {
        let registers = match function.registers {
            Some(registers) if function.is_kernel => registers,
            _ => function.header_registers,
        };
        let stack = match function.stack {
            StackSize::Bytes(bytes) => bytes.to_string(),
            StackSize::Unbounded => "UNKNOWN".into(),
            _ => "0".into(),
        };
        let CubinFunction { shared, local, .. } = function;
        let constants = constant_banks(&function.constant_banks);
        text.extend([b" Function ", function.name, b":\n"].concat());
        write!(
            text,
            "  REG:{registers} STACK:{stack} SHARED:{shared} LOCAL:{local}{constants}"
        )?;
        writeln!(text, " TEXTURE:0 SURFACE:0 SAMPLER:0")?;
    }
    Ok(())
}

pub(super) fn symbols(cubin: &Cubin<'_>, release: Release, text: &mut Vec<u8>) -> io::Result<()> {
    writeln!(text, "\nsymbols:")?;
    // The table opens with a null record.
    for symbol in cubin
        .symbols()
        .skip(1)
        .filter(|symbol| symbol.kind != SECTION_KIND)
    {
        let kind = match release {
            // That release has no name for a symbol without a type.
            Release::Cuda12 if symbol.kind == UNTYPED_KIND => "?",
            _ => symbols::kind(&symbol),
        };
        let binding = symbols::binding(&symbol);
        let visibility = symbols::visibility(&symbol);
        let marks = symbols::marks(&symbol);
        let undefined = if symbol.is_defined { "" } else { "U" };
        match release {
            Release::Cuda13 => {
                let marks = if marks.is_empty() { "-" } else { &marks };
                write!(
                    text,
                    "{kind:<14}{binding:<8}{visibility:<11}{marks:<34}{undefined:<3}"
                )?;
            }
            Release::Cuda12 => {
                let other = other_in_cuda_12(&symbol, &marks);
                write!(
                    text,
                    "STT_{kind:<12} STB_{binding:<6} {other:<12} {undefined:<1} "
                )?;
            }
        }
        text.extend([symbol.name, b"\n"].concat());
    }
    Ok(())
}

/// That release has one column for visibility and marks, and no name for most mixtures of them.
fn other_in_cuda_12(symbol: &CubinSymbol<'_>, marks: &str) -> String {
    let is_mixture = symbol.visibility() != 0 || symbol.other & CubinSymbol::MANAGED != 0;
    if symbol.other == symbol.visibility() {
        "STV_DEFAULT".into()
    } else if is_mixture || marks.is_empty() {
        "STO_?".into()
    } else {
        format!("STO_{marks}")
    }
}
