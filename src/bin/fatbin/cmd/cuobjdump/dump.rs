//! cuobjdump's dumps: the block for each entry, resource usage, symbols, PTX and disassembly.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fatbinkit::internal::cubin::{Cubin, Routine, UNBOUNDED_STACK};
use fatbinkit::internal::entry::{self, EntryHeader};

use fatbinkit::{Image, Kind};

use super::Job;
use super::listing::cubin_target;
use crate::input::Located;
use crate::resolve::tools;

/// What to print, apart from the job so that threads can share it.
struct Wanted<'a> {
    ptx: bool,
    resources: bool,
    symbols: bool,
    nvdisasm: Option<PathBuf>,
    functions: Vec<&'a str>,
    is_old_release: bool,
}

pub(super) struct Dump<'a> {
    job: &'a Job<'a>,
    wanted: Wanted<'a>,
    found_functions: HashSet<Vec<u8>>,
}

impl<'a> Dump<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let arguments = job.arguments;
        let beside = std::env::args_os()
            .next()
            .map(|program| Path::new(&program).with_file_name("nvdisasm"))
            .filter(|path| path.is_absolute() && path.is_file());
        let given = std::env::var_os("NVDISASM_PATH")
            .map(PathBuf::from)
            .or(beside);
        let wanted = Wanted {
            ptx: arguments.has("dump-ptx"),
            resources: arguments.has("dump-resource-usage"),
            symbols: arguments.has("dump-elf-symbols"),
            nvdisasm: arguments
                .has("dump-sass")
                .then(|| tools::find("nvdisasm", given.as_deref(), "NVDISASM_PATH"))
                .transpose()?,
            functions: arguments.list("function"),
            is_old_release: job.is_old_release,
        };
        Ok(Self {
            job,
            wanted,
            found_functions: HashSet::new(),
        })
    }

    pub fn add(&mut self, images: Vec<(Located<'_>, &Image)>) -> Result<()> {
        let (job, wanted) = (self.job, &self.wanted);
        let has_failed = std::cell::Cell::new(false);
        let mut outcome = Ok(());
        // A group's block is printed even when `-arch` leaves none of its members.
        let images = images.into_iter().map(|(at, image)| {
            (
                (
                    at.container.group_starting_at(at.index),
                    job.has_arch(image),
                ),
                image,
            )
        });
        let images = images
            .filter(|((group, is_wanted), _)| *is_wanted || group.is_some())
            .take_while(|_| !job.cx.out.is_closed() && !has_failed.get());
        let read = |&(_, is_wanted): &(_, bool), image: &Image, buffer: &mut Vec<u8>| {
            is_wanted.then(|| wanted.body(image, buffer)).transpose()
        };
        job.cx
            .input
            .pipeline
            .images(images, read, |(group, _), image, body| match body {
                _ if has_failed.get() => {}
                Ok(body) => {
                    group.iter().for_each(|group| job.print(&block(group, "")));
                    let Some((text, functions)) = body else {
                        return;
                    };
                    image.entry().iter().for_each(|entry| {
                        job.print(&block(entry, if image.is_grouped() { "\t" } else { "" }))
                    });
                    job.print(&text);
                    self.found_functions.extend(functions);
                }
                Err(error) => {
                    has_failed.set(true);
                    outcome = Err(error);
                }
            });
        outcome
    }

    pub fn finish(&self) {
        let uses_functions = self.wanted.resources || self.wanted.nvdisasm.is_some();
        for name in self
            .wanted
            .functions
            .iter()
            .filter(|name| uses_functions && !self.found_functions.contains(name.as_bytes()))
        {
            self.job.say(
                "warning",
                &format!("Function listed in --function '{name}' not found"),
            );
        }
    }
}

fn block(entry: &EntryHeader, indent: &str) -> Vec<u8> {
    let (kind, options) = match entry.kind_code() {
        entry::PTX | entry::RELOCATABLE_PTX => ("ptx", Some("ptxasOptions")),
        entry::CUBIN => ("elf", None),
        entry::GROUP => ("concatenated entry", None),
        entry::LTO_IR => ("nvvm", Some("nvvmOptions")),
        entry::TILE_IR => ("tileir", Some("tileirOptions")),
        _ => ("unknown", None),
    };
    let (title, version, flags) = (
        format!("Fatbin {kind} code:"),
        entry.code_version(),
        entry.flags(),
    );
    let named = |names: &[(u64, &'static str)]| {
        names
            .iter()
            .find(|(bit, _)| flags & bit != 0)
            .map(|(_, name)| *name)
    };
    let mut text = format!("{title}\n{}\n", "=".repeat(title.len()));
    text.extend((entry.kind_code() != entry::GROUP).then(|| format!("arch = sm_{}\n", entry.sm())));
    text += &format!("code version = [{},{}]\n", version.0, version.1);
    text.extend(named(&[
        (entry::CUDA, "producer = cuda\n"),
        (entry::OPENCL, "producer = opencl\n"),
    ]));
    text += &format!(
        "host = {}\n",
        named(&[
            (entry::LINUX, "linux"),
            (entry::MAC, "mac"),
            (entry::WINDOWS, "windows")
        ])
        .unwrap_or("unknown")
    );
    text +=
        named(&[(entry::IS_64_BIT, "compile_size = 64bit\n")]).unwrap_or("compile_size = 32bit\n");
    text.extend(named(&[(entry::DEBUG, "has debug info\n")]));
    text.extend(entry.is_compressed().then_some("compressed\n"));
    let mut text = text.into_bytes();
    for (name, value) in [
        (Some("identifier"), entry.identifier()),
        (options, entry.options()),
    ] {
        text.extend(
            name.zip(value)
                .map(|(name, value)| [name.as_bytes(), b" = ", value, b"\n"].concat())
                .unwrap_or_default(),
        );
    }
    let lines = text
        .split_inclusive(|&byte| byte == b'\n')
        .flat_map(|line| [indent.as_bytes(), line]);
    std::iter::once(&b"\n"[..])
        .chain(lines)
        .flatten()
        .copied()
        .collect()
}

impl Wanted<'_> {
    /// What follows an entry's block, and which of the functions asked for it has.
    fn body(&self, image: &Image, buffer: &mut Vec<u8>) -> Result<(Vec<u8>, Vec<Vec<u8>>)> {
        let reads_cubins = self.resources || self.symbols || self.nvdisasm.is_some();
        let mut text = Vec::new();
        if image.kind() == Kind::Ptx && self.ptx {
            image.decode_into(buffer)?;
            text = [buffer, &b"\n"[..]].concat();
        }
        if image.kind() != Kind::Cubin || !reads_cubins {
            return Ok((text, Vec::new()));
        }
        image.decode_into(buffer)?;
        let cubin = Cubin::parse(buffer)?;
        let is_wanted = |routine: &&Routine<'_>| {
            self.functions.is_empty()
                || self
                    .functions
                    .iter()
                    .any(|name| name.as_bytes() == routine.name)
        };
        let routines: Vec<_> = cubin.routines.iter().filter(is_wanted).collect();
        if self.resources {
            resource_usage(&cubin, &routines, &mut text)?;
        }
        if let Some(nvdisasm) = &self.nvdisasm {
            writeln!(text, "\n\tcode for sm_{}", cubin_target(image))?;
            if self.functions.is_empty() {
                text.extend(disassemble(nvdisasm, buffer, &["-pb", "-hex", "-novliw"])?);
            }
            for routine in routines.iter().filter(|_| !self.functions.is_empty()) {
                text.extend(disassemble_function(
                    nvdisasm,
                    routine,
                    cubin_target(image).number,
                )?);
            }
        }
        if self.symbols {
            symbols(&cubin, self.is_old_release, &mut text)?;
        }
        Ok((
            text,
            routines
                .iter()
                .filter(|_| !self.functions.is_empty())
                .map(|routine| routine.name.to_vec())
                .collect(),
        ))
    }
}

fn disassemble(nvdisasm: &Path, code: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(code)?;
    let output = Command::new(nvdisasm).arg(file.path()).args(flags).output();
    let output = output.with_context(|| format!("Could not run {}", nvdisasm.display()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}

/// With `-fun`, the original hands nvdisasm the bare code.
fn disassemble_function(nvdisasm: &Path, routine: &Routine<'_>, sm: u32) -> Result<Vec<u8>> {
    let listing = disassemble(nvdisasm, routine.code, &["-b", &format!("SM{sm}"), "-hex"])?;

    Ok([
        b"\t\tFunction : ",
        routine.name,
        b"\n",
        &listing,
        b"\t\t..........\n\n\n",
    ]
    .concat())
}

fn resource_usage(
    cubin: &Cubin<'_>,
    routines: &[&Routine<'_>],
    text: &mut Vec<u8>,
) -> std::io::Result<()> {
    let banks = |banks: &[(u32, u64)]| {
        banks
            .iter()
            .map(|(bank, size)| format!(" CONSTANT[{bank}]:{size}"))
            .collect::<String>()
    };
    writeln!(
        text,
        "\nResource usage:\n Common:\n  GLOBAL:{}{}",
        cubin.global_size,
        banks(&cubin.constant_banks)
    )?;
    for routine in routines {
        let registers = routine
            .registers
            .filter(|_| routine.is_kernel)
            .unwrap_or(routine.header_registers);
        let stack = routine.stack.map_or("0".into(), |stack| {
            if stack == UNBOUNDED_STACK {
                "UNKNOWN".into()
            } else {
                stack.to_string()
            }
        });
        let (shared, local, constants) = (
            routine.shared.unwrap_or(0),
            routine.local,
            banks(&routine.constant_banks),
        );
        text.extend([b" Function ", routine.name, b":\n"].concat());
        writeln!(
            text,
            "  REG:{registers} STACK:{stack} SHARED:{shared} LOCAL:{local}{constants} TEXTURE:0 SURFACE:0 SAMPLER:0"
        )?;
    }
    Ok(())
}

fn symbols(cubin: &Cubin<'_>, is_old_release: bool, text: &mut Vec<u8>) -> std::io::Result<()> {
    const SECTION: u8 = 3;
    writeln!(text, "\nsymbols:")?;
    for symbol in cubin
        .symbols
        .iter()
        .skip(1)
        .filter(|symbol| symbol.kind != SECTION)
    {
        let kind = match symbol.kind {
            0 if !is_old_release => "NOTYPE",
            1 => "OBJECT",
            2 => "FUNC",
            10 => "CUDA_TEXTURE",
            11 => "CUDA_SAMPLER",
            12 => "CUDA_SURFACE",
            13 => "CUDA_OBJECT",
            _ => "?",
        };
        let binding = ["LOCAL", "GLOBAL", "WEAK"]
            .get(usize::from(symbol.binding))
            .unwrap_or(&"?");
        let visibility =
            ["DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"][usize::from(symbol.other & 3)];
        let space = [
            "",
            "GLOBAL",
            "SHARED",
            "LOCAL",
            "CONSTANT",
            "RESERVED_SHARED",
            "",
            "",
        ][usize::from(symbol.other >> 5)];
        let marks = [
            space,
            if symbol.other & 0x10 != 0 {
                "ENTRY"
            } else {
                ""
            },
            if symbol.other & 4 != 0 { "MANAGED" } else { "" },
        ];
        let other = Some(
            marks
                .into_iter()
                .filter(|mark| !mark.is_empty())
                .collect::<Vec<_>>()
                .join("|"),
        )
        .filter(|other| !other.is_empty());
        let undefined = if symbol.section == 0 { "U" } else { "" };
        if is_old_release {
            let other = match (symbol.other, other) {
                (0..=3, _) => "STV_DEFAULT".into(),
                (_, Some(other)) if symbol.other & 7 == 0 => format!("STO_{other}"),
                _ => "STO_?".into(),
            };
            write!(
                text,
                "STT_{kind:<12} STB_{binding:<6} {other:<12} {undefined:<1} "
            )?;
        } else {
            write!(
                text,
                "{kind:<14}{binding:<8}{visibility:<11}{:<34}{undefined:<3}",
                other.as_deref().unwrap_or("-")
            )?;
        }
        text.extend([cubin.symbol_name(symbol), b"\n"].concat());
    }
    Ok(())
}
