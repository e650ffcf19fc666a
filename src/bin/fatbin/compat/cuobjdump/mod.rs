//! Standing in for NVIDIA's cuobjdump 13.5.

mod blocks;
mod dump;
mod elf;
mod listing;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use fatbinkit::arch::{Hardware, Sm, Suffix, Target};
use fatbinkit::input::{self, ContainerRef, ImageRef, InputFile};
use fatbinkit::{Compression, Format, Image, Kind, ReadOptions, Role, Session};

use super::flags::{Arguments, Flag, flag};
use super::text::{self, Level};
use crate::render::{Output, escape, wording};
use dump::Dump;
use listing::Listing;

pub const PROGRAM: &str = "cuobjdump";
const NO_DEVICE_CODE: u8 = 255;
/// A shorter file has an invalid header; a longer one of no known format just has no device code.
const SHORTEST_HEADER: u64 = 16;
/// Set to `12.9` for that release's layout of `-symbols`.
const RELEASE_VARIABLE: &str = "FATBIN_CUOBJDUMP_RELEASE";

const FLAGS: &[Flag] = &[
    flag("list-elf", "lelf", "", "List the cubins"),
    flag("list-ptx", "lptx", "", "List the PTX texts"),
    flag(
        "list-text",
        "ltext",
        "",
        "List each function's machine code",
    ),
    flag(
        "extract-elf",
        "xelf",
        "NAME,...",
        "Write the cubins whose names hold NAME, or all",
    ),
    flag("extract-ptx", "xptx", "NAME,...", "Write PTX likewise"),
    flag(
        "extract-text",
        "xtext",
        "NAME,...",
        "Write functions' machine code likewise",
    ),
    flag("dump-ptx", "ptx", "", "Print the PTX"),
    flag(
        "dump-resource-usage",
        "res-usage",
        "",
        "Print each function's registers and memory",
    ),
    flag(
        "dump-elf-symbols",
        "symbols",
        "",
        "Print each cubin's symbols",
    ),
    flag(
        "dump-elf",
        "elf",
        "",
        "Print each cubin's tables and sections",
    ),
    flag("dump-sass", "sass", "", "Disassemble, by running nvdisasm"),
    flag(
        "all-fatbin",
        "all",
        "",
        "Include relocatable code beside linked code",
    ),
    flag(
        "gpu-architecture",
        "arch",
        "sm_NN",
        "Only this architecture",
    ),
    flag("function", "fun", "NAME,...", "Only these functions"),
    flag(
        "function-index",
        "findex",
        "N",
        "Only the function with this symbol index",
    ),
    flag("sort-functions", "sort", "", "Sort functions by name"),
];

/// The release of cuobjdump whose text is followed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Release {
    Cuda12,
    Cuda13,
}

impl Release {
    fn from_environment() -> Result<Self> {
        match std::env::var(RELEASE_VARIABLE).unwrap_or_default().as_str() {
            "12.9" => Ok(Self::Cuda12),
            "13.5" | "" => Ok(Self::Cuda13),
            _ => bail!("{RELEASE_VARIABLE} must be 12.9 or 13.5"),
        }
    }

    fn number(self) -> &'static str {
        match self {
            Self::Cuda12 => "12.9",
            Self::Cuda13 => "13.5",
        }
    }
}

pub fn main(out: &Output, words: &[OsString]) -> Result<ExitCode> {
    let arguments = Arguments::parse(words, FLAGS)?;
    let release = Release::from_environment()?;
    if arguments.has("version") {
        out.raw(text::version(PROGRAM, release.number()).as_bytes());
        return Ok(ExitCode::SUCCESS);
    }
    if arguments.has("help") || arguments.is_empty() {
        out.raw(
            text::help(
                "cuobjdump [options] <file>",
                FLAGS,
                "cuobjdump -lelf libk.so",
            )
            .as_bytes(),
        );
        return Ok(ExitCode::SUCCESS);
    }
    let [file] = &arguments.files[..] else {
        bail!(
            "Exactly one input file is needed, and {} were given; `fatbin list` takes several",
            arguments.files.len()
        );
    };
    let file = Path::new(file);
    ensure!(
        file.is_file(),
        "Could not open input file '{}'",
        file.display()
    );

    let job = Job {
        out,
        session: text::session(PROGRAM).read_options(ReadOptions::default().scan(false)),
        arguments: &arguments,
        path: file.canonicalize().unwrap_or_else(|_| file.into()),
        arch: arguments
            .value("gpu-architecture")
            .map(parse_arch)
            .transpose()?,
        release,
        is_terminal: std::io::stdout().is_terminal(),
    };
    job.run(file)
}

/// A known architecture, or one that is later than all of those.
fn parse_arch(name: &str) -> Result<Sm> {
    let is_possible = |number| {
        Hardware::of(number).is_some() || Hardware::all().iter().all(|known| known.sm < number)
    };
    match name.strip_prefix("sm_").and_then(Sm::parse) {
        Some(sm) if is_possible(sm.number) => Ok(sm),
        _ => bail!("Value '{name}' is not defined for option 'gpu-architecture'"),
    }
}

/// A cubin is named by its content, which has no `f`, and may have an `a` that the header lacks.
fn cubin_target(image: ImageRef<'_>) -> Sm {
    let mut sm = image.label().sm().unwrap_or(Sm::plain(0));
    let is_specific = sm.suffix == Suffix::Specific
        || image
            .entry()
            .is_some_and(|entry| entry.compat_marks_specific())
        || (may_be_tile_cubin_for_sm_90(image) && is_specific_by_content(&image));
    sm.suffix = if is_specific {
        Suffix::Specific
    } else {
        Suffix::Plain
    };
    sm
}

/// Only from sm_100 on does a header repeat its cubin's `a`, and nvcc labels Tile cubins without it.
/// Unpacking every sm_90 cubin to find those would make listings slow.
fn may_be_tile_cubin_for_sm_90(image: ImageRef<'_>) -> bool {
    let mut siblings = image.container().images();
    image.label().sm() == Some(Sm::plain(90))
        && (image.compression() == Compression::None
            || siblings.any(|sibling| sibling.kind() == Kind::TileIr))
}

fn is_specific_by_content(cubin: &Image) -> bool {
    cubin.build_info().is_ok_and(
        |build| matches!(build.target, Some(Target::Nvidia(sm)) if sm.suffix == Suffix::Specific),
    )
}

/// Turns the first error of a step into the end of the run.
fn stop_on_error(step: Result<()>) -> ControlFlow<anyhow::Error> {
    match step {
        Ok(()) => ControlFlow::Continue(()),
        Err(error) => ControlFlow::Break(error),
    }
}

/// One run, over one input file.
struct Job<'a> {
    out: &'a Output,
    session: Session,
    arguments: &'a Arguments,
    /// The input's canonical path, by which messages name it.
    path: PathBuf,
    arch: Option<Sm>,
    release: Release,
    is_terminal: bool,
}

impl Job<'_> {
    fn run(&self, given: &Path) -> Result<ExitCode> {
        let mut listing = Listing::new(self);
        let mut dump = Dump::new(self)?;
        let mut outcome = Ok(());
        let mut has_code = false;
        let mut has_header = false;

        let reading = input::walk_all(&self.session, &[given], |binary| {
            for file in binary.files() {
                let members = file.location().members();
                if !members.is_empty() {
                    self.print(
                        format!("\nmember {}:{}:\n", self.path.display(), members.join("!"))
                            .as_bytes(),
                    );
                }
                has_header |= !members.is_empty() || file.host().source().len() >= SHORTEST_HEADER;
                let containers = self.containers(file);
                has_code |= !containers.is_empty();

                let images: Vec<ImageRef<'_>> = containers
                    .into_iter()
                    .flat_map(ContainerRef::images)
                    .collect();
                outcome = match &mut listing {
                    Some(listing) => listing.add(images),
                    None => dump.add(images),
                };
                if outcome.is_err() {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        });
        outcome?;

        let path = self.path.display();
        if let Some(problem) = reading.problems().first() {
            bail!(
                "Invalid fatbin header in '{path}': {}",
                wording::error(problem)
            );
        }
        ensure!(has_header, "Invalid fatbin header in '{path}'");
        if !has_code {
            self.say(
                Level::Info,
                &format!("File '{path}' does not contain device code"),
            );
            return Ok(NO_DEVICE_CODE.into());
        }
        if let Some(listing) = listing {
            listing.finish();
        }
        dump.finish();
        Ok(ExitCode::SUCCESS)
    }

    /// Loadable containers first. Relocatable ones follow with `-all`, or when there is no other.
    fn containers<'f>(&self, file: &'f InputFile) -> Vec<ContainerRef<'f>> {
        let is_read = |container: &ContainerRef<'_>| match container.format() {
            Format::Fatbin | Format::Legacy => true,
            Format::Bare => container.images().all(|image| image.kind() == Kind::Cubin),
            _ => false,
        };
        let with_role = |role| {
            file.containers()
                .filter(move |container| container.role() == role && is_read(container))
        };
        let mut containers: Vec<_> = with_role(Role::Loadable).collect();
        if containers.is_empty() || self.arguments.has("all-fatbin") {
            containers.extend(with_role(Role::Relocatable));
        }
        containers
    }

    fn has_arch(&self, image: ImageRef<'_>) -> bool {
        let (Some(wanted), Some(sm)) = (self.arch, image.label().sm()) else {
            return self.arch.is_none();
        };
        // For a bare cubin, it is enough for the original that both have `a`, or neither.
        let is_specific = |sm: Sm| sm.suffix == Suffix::Specific;
        let is_bare = image.container().format() == Format::Bare;
        sm.number == wanted.number || (is_bare && is_specific(sm) == is_specific(wanted))
    }

    /// Bytes go out unchanged to a pipe. On a terminal, control characters are escaped.
    fn print(&self, bytes: &[u8]) {
        if self.is_terminal {
            self.out.raw(escape::printable_lines(bytes).as_bytes());
        } else {
            self.out.raw(bytes);
        }
    }

    fn say(&self, level: Level, message: &str) {
        text::message(self.out, PROGRAM, level, message);
    }
}
