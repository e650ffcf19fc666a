//! cuobjdump's dumps: each entry's header, and what the flags ask for of its content.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use fatbinkit::input::ImageRef;
use fatbinkit::output::no_scratch_space;
use fatbinkit::raw::{Cubin, CubinFunction, EntryHeader};
use fatbinkit::{Image, Kind, toolchain};

use super::{Job, Release, blocks, cubin_target, stop_on_error};
use crate::compat::text::Level;

const NVDISASM_VARIABLE: &str = "NVDISASM_PATH";

/// What to print. It is apart from the job so that threads can share it.
struct Wanted<'a> {
    ptx: bool,
    resources: bool,
    symbols: bool,
    nvdisasm: Option<PathBuf>,
    functions: Vec<&'a str>,
    release: Release,
}

struct Entry<'a> {
    image: ImageRef<'a>,
    /// The header of the group that it opens. That is printed even if `-arch` leaves no member.
    group: Option<&'a EntryHeader>,
    has_arch: bool,
}

impl AsRef<Image> for Entry<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

/// What follows an entry's header.
#[derive(Default)]
struct Body {
    text: Vec<u8>,
    /// Which of the functions that `-fun` names it has.
    named_functions: Vec<Vec<u8>>,
}

pub(super) struct Dump<'a> {
    job: &'a Job<'a>,
    wanted: Wanted<'a>,
    found_functions: HashSet<Vec<u8>>,
}

impl<'a> Dump<'a> {
    pub fn new(job: &'a Job<'a>) -> Result<Self> {
        let arguments = job.arguments;
        let wanted = Wanted {
            ptx: arguments.has("dump-ptx"),
            resources: arguments.has("dump-resource-usage"),
            symbols: arguments.has("dump-elf-symbols"),
            nvdisasm: arguments.has("dump-sass").then(find_nvdisasm).transpose()?,
            functions: arguments.list("function"),
            release: job.release,
        };
        Ok(Self {
            job,
            wanted,
            found_functions: HashSet::new(),
        })
    }

    pub fn add(&mut self, images: Vec<ImageRef<'_>>) -> Result<()> {
        let job = self.job;
        let entries = images.into_iter().map(|image| Entry {
            image,
            group: image.container().get().group_starting_at(image.index()),
            has_arch: job.has_arch(image),
        });
        let entries = entries.take_while(|_| job.out.flow().is_continue());

        let read = |entry: &Entry<'_>, buffer: &mut Vec<u8>| {
            if entry.has_arch {
                self.wanted.body(entry.image, buffer)
            } else {
                Ok(Body::default())
            }
        };
        let flow = job.session.map_images(entries, read, |entry, body| {
            stop_on_error(body.map(|body| {
                print_headers(job, &entry);
                job.print(&body.text);
                self.found_functions.extend(body.named_functions);
            }))
        });
        flow.break_value().map_or(Ok(()), Err)
    }

    pub fn finish(&self) {
        if !self.wanted.resources && self.wanted.nvdisasm.is_none() {
            return;
        }
        for name in &self.wanted.functions {
            if !self.found_functions.contains(name.as_bytes()) {
                self.job.say(
                    Level::Warning,
                    &format!("Function listed in --function '{name}' not found"),
                );
            }
        }
    }
}

fn print_headers(job: &Job<'_>, entry: &Entry<'_>) {
    if let Some(group) = entry.group {
        job.print(&blocks::header(group, ""));
    }
    if entry.has_arch
        && let Some(header) = entry.image.entry()
    {
        let indent = if entry.image.is_grouped() { "\t" } else { "" };
        job.print(&blocks::header(header, indent));
    }
}

/// The original looks beside itself too.
fn find_nvdisasm() -> Result<PathBuf> {
    let own_path = std::env::args_os()
        .next()
        .map(PathBuf::from)
        .unwrap_or_default();
    let beside = Some(own_path.with_file_name("nvdisasm"))
        .filter(|path| path.is_absolute() && path.is_file());
    let given = std::env::var_os(NVDISASM_VARIABLE)
        .map(PathBuf::from)
        .or(beside);
    toolchain::find("nvdisasm", given.as_deref())
        .map_err(|error| anyhow!("{error}, or point to it with {NVDISASM_VARIABLE}"))
}

impl Wanted<'_> {
    fn body(&self, image: ImageRef<'_>, buffer: &mut Vec<u8>) -> Result<Body> {
        let reads_cubins = self.resources || self.symbols || self.nvdisasm.is_some();
        match image.kind() {
            Kind::Ptx if self.ptx => {
                image.decode_into(buffer)?;
                Ok(Body {
                    text: [buffer, &b"\n"[..]].concat(),
                    ..Body::default()
                })
            }
            Kind::Cubin if reads_cubins => {
                image.decode_into(buffer)?;
                self.cubin_body(image, buffer)
            }
            _ => Ok(Body::default()),
        }
    }

    fn cubin_body(&self, image: ImageRef<'_>, content: &[u8]) -> Result<Body> {
        let cubin = Cubin::parse(content)?;
        let mut body = Body::default();
        let mut functions: Vec<_> = cubin.functions().iter().collect();
        if !self.functions.is_empty() {
            functions.retain(|function| {
                self.functions
                    .iter()
                    .any(|name| name.as_bytes() == function.name)
            });
            body.named_functions = functions
                .iter()
                .map(|function| function.name.to_vec())
                .collect();
        }

        if self.resources {
            blocks::resource_usage(&cubin, &functions, &mut body.text)?;
        }
        if let Some(nvdisasm) = &self.nvdisasm {
            let target = cubin_target(image);
            writeln!(body.text, "\n\tcode for sm_{target}")?;
            if self.functions.is_empty() {
                body.text
                    .extend(disassemble(nvdisasm, content, &["-pb", "-hex", "-novliw"])?);
            } else {
                for function in functions {
                    body.text
                        .extend(disassemble_function(nvdisasm, function, target.number)?);
                }
            }
        }
        if self.symbols {
            blocks::symbols(&cubin, self.release, &mut body.text)?;
        }
        Ok(body)
    }
}

fn disassemble(nvdisasm: &Path, code: &[u8], flags: &[&str]) -> Result<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new().map_err(no_scratch_space)?;
    file.write_all(code).map_err(no_scratch_space)?;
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
fn disassemble_function(nvdisasm: &Path, function: &CubinFunction<'_>, sm: u32) -> Result<Vec<u8>> {
    let listing = disassemble(nvdisasm, function.code, &["-b", &format!("SM{sm}"), "-hex"])?;
    Ok([
        b"\t\tFunction : ",
        function.name,
        b"\n",
        &listing,
        b"\t\t..........\n\n\n",
    ]
    .concat())
}
