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

use super::{Job, Release, blocks, cubin_target, elf, stop_on_error};
use crate::compat::text::Level;

const NVDISASM_VARIABLE: &str = "NVDISASM_PATH";
const FUNCTION_TITLE: &[u8] = b"\t\tFunction : ";

/// What to print. It is apart from the job so that threads can share it.
struct Wanted<'a> {
    ptx: bool,
    elf: bool,
    resources: bool,
    symbols: bool,
    nvdisasm: Option<PathBuf>,
    functions: Vec<&'a str>,
    /// The index of the one function's symbol.
    function_index: Option<u32>,
    is_sorted: bool,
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
            elf: arguments.has("dump-elf"),
            resources: arguments.has("dump-resource-usage"),
            symbols: arguments.has("dump-elf-symbols"),
            nvdisasm: arguments.has("dump-sass").then(find_nvdisasm).transpose()?,
            functions: arguments.list("function"),
            function_index: function_index(arguments.value("function-index"))?,
            is_sorted: arguments.has("sort-functions"),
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

/// A number as C writes it. The null symbol's index stands for all functions.
fn function_index(text: Option<&str>) -> Result<Option<u32>> {
    let Some(text) = text else {
        return Ok(None);
    };
    let index = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16),
        None if text.starts_with('0') => u32::from_str_radix(text, 8),
        None => text.parse(),
    };
    let index = index.map_err(|_| anyhow!("'{text}': expected a number"))?;
    Ok((index != 0).then_some(index))
}

/// nvdisasm's listing, with its functions in the order of their names.
fn sorted_by_function(listing: &[u8]) -> Vec<u8> {
    let mut starts: Vec<_> = memchr::memmem::find_iter(listing, FUNCTION_TITLE).collect();
    starts.push(listing.len());
    let mut functions: Vec<_> = starts
        .windows(2)
        .map(|pair| &listing[pair[0]..pair[1]])
        .collect();
    functions.sort_by_key(|text| text.split(|&byte| byte == b'\n').next());
    [&listing[..starts[0]], &functions.concat()].concat()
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
        let reads_cubins = self.elf || self.resources || self.symbols || self.nvdisasm.is_some();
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
        if self.elf {
            body.text = elf::dump(&cubin, content.len()).map_err(|fault| {
                anyhow!(
                    "Invalid ELF in '{}': the {} image {fault}",
                    image.location(),
                    image.label()
                )
            })?;
        }
        let functions = self.chosen_functions(image, &cubin)?;
        if !self.functions.is_empty() {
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
            if self.functions.is_empty() && self.function_index.is_none() {
                let listing = disassemble(nvdisasm, content, &["-pb", "-hex", "-novliw"])?;
                body.text.extend(if self.is_sorted {
                    sorted_by_function(&listing)
                } else {
                    listing
                });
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

    /// Those that `-res-usage` and `-sass` print.
    fn chosen_functions<'c>(
        &self,
        image: ImageRef<'_>,
        cubin: &'c Cubin<'_>,
    ) -> Result<Vec<&'c CubinFunction<'c>>> {
        let mut functions: Vec<_> = cubin.functions().iter().collect();
        if !self.functions.is_empty() {
            functions.retain(|function| {
                self.functions
                    .iter()
                    .any(|name| name.as_bytes() == function.name)
            });
        }
        if let Some(index) = self.function_index {
            let prints_functions =
                (self.resources || self.nvdisasm.is_some()) && !cubin.functions().is_empty();
            ensure!(
                !prints_functions || (index as usize) < cubin.symbols().count(),
                "The {} image of '{}' has no symbol {index}; -elf lists its symbols",
                image.label(),
                image.location()
            );
            functions.retain(|function| function.symbol_index == index);
        }
        if self.is_sorted {
            functions.sort_by_key(|function| function.name);
        }
        Ok(functions)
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
        FUNCTION_TITLE,
        function.name,
        b"\n",
        &listing,
        b"\t\t..........\n\n\n",
    ]
    .concat())
}
