//! Standing in for NVIDIA's cuobjdump 13.5: its flags, its text and its exit statuses.

mod dump;
mod listing;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use fatbinkit::internal::{Sm, gpus};
use fatbinkit::{Format, Image, Kind, Role};

use crate::context::Context;
use crate::input::{self, File, Located};
use crate::nvidia_flags::{Arguments, Flag, flag};
use crate::nvidia_text;
use crate::options::{Global, read_text};
use crate::output::text;

const PROGRAM: &str = "cuobjdump";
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
    flag("dump-elf", "elf", "", ""),
    flag("function-index", "findex", "N", ""),
    flag("sort-functions", "sort", "", ""),
];

const LACKING: [(&str, &str); 3] = [
    (
        "dump-elf",
        "-elf is not supported; use -symbols or `fatbin kernels --verbose`, or -xelf and then readelf -a",
    ),
    ("function-index", "-findex is not supported; use -fun NAME"),
    (
        "sort-functions",
        "-sort is not supported; use -ltext to list the functions, and -sass -fun NAME for each",
    ),
];

pub fn main(words: &[OsString]) -> ExitCode {
    let mut cx = Context::new(&Global::default());
    cx.input.read = cx.input.read.scan(false);
    cx.is_quiet = true;
    let status =
        Arguments::parse(words, FLAGS, read_text).and_then(|arguments| run(&cx, &arguments));
    nvidia_text::finish(&cx.out, PROGRAM, status)
}

/// One run, over one input file.
struct Job<'a> {
    cx: &'a Context,
    arguments: &'a Arguments,
    path: PathBuf,
    arch: Option<u32>,
    is_old_release: bool,
    is_terminal: bool,
}

fn run(cx: &Context, arguments: &Arguments) -> Result<u8> {
    let release = std::env::var(RELEASE_VARIABLE)
        .ok()
        .filter(|release| !release.is_empty())
        .unwrap_or("13.5".into());
    ensure!(
        matches!(&*release, "12.9" | "13.5"),
        "{RELEASE_VARIABLE} must be 12.9 or 13.5"
    );
    if arguments.has("version") {
        cx.out
            .raw(nvidia_text::version(PROGRAM, &release).as_bytes());
        return Ok(0);
    }
    if arguments.has("help") || arguments.is_empty() {
        cx.out.raw(
            nvidia_text::help(
                "cuobjdump [options] <file>",
                FLAGS,
                "cuobjdump -lelf libk.so",
            )
            .as_bytes(),
        );
        return Ok(0);
    }
    if let Some((_, advice)) = LACKING.iter().find(|(name, _)| arguments.has(name)) {
        bail!("{advice}");
    }
    let [file] = &arguments.files[..] else {
        bail!(
            "Exactly one input file is needed, and {} were given; `fatbin list` takes several",
            arguments.files.len()
        )
    };
    ensure!(
        Path::new(file).is_file(),
        "Could not open input file '{}'",
        file.display()
    );
    let arch = arguments.value("gpu-architecture").map(|name| {
        let sm = name
            .strip_prefix("sm_")
            .and_then(Sm::parse)
            .filter(|sm| gpus::limits(sm.number).is_some() || sm.number > 121);
        sm.map(|sm| sm.number).ok_or_else(|| {
            anyhow::anyhow!("Value '{name}' is not defined for option 'gpu-architecture'")
        })
    });
    let path = Path::new(file)
        .canonicalize()
        .unwrap_or_else(|_| file.into());
    let job = Job {
        cx,
        arguments,
        path,
        arch: arch.transpose()?,
        is_old_release: release == "12.9",
        is_terminal: std::io::stdout().is_terminal(),
    };
    job.run(Path::new(file))
}

impl Job<'_> {
    fn run(&self, given: &Path) -> Result<u8> {
        let (mut listing, mut dump) = (listing::Listing::new(self, given), dump::Dump::new(self)?);
        let (mut outcome, mut has_code, mut is_known) = (Ok(()), false, false);
        let name = input::display(given);
        input::walk(
            self.cx,
            &input::Settings {
                keeps_plain_files: true,
                ..self.cx.input.clone()
            },
            &[given.to_owned()],
            |binary| {
                for file in binary.files.iter().filter(|_| !self.cx.out.is_closed()) {
                    let member = file
                        .name
                        .strip_prefix(&name)
                        .and_then(|rest| rest.strip_prefix('!'));
                    if let Some(member) = member {
                        self.print(
                            format!("\nmember {}:{member}:\n", self.path.display()).as_bytes(),
                        );
                    }
                    is_known |= member.is_some() || file.host.source().len() >= SHORTEST_HEADER;
                    has_code |= self.containers(file).next().is_some();
                    let images = self.containers(file).flat_map(Located::images);
                    if outcome.is_ok() {
                        // The original lists a bare cubin whatever `-arch` says.
                        let is_listed = |(at, image): &(Located<'_>, &Image)| {
                            at.container.format() == Format::Bare || self.has_arch(image)
                        };
                        outcome = if listing.is_asked() {
                            listing.add(images.filter(is_listed).collect())
                        } else {
                            dump.add(images.collect())
                        };
                    }
                }
            },
        );
        outcome?;
        if let Some(problem) = self.cx.problems().first() {
            bail!(
                "Invalid fatbin header in '{}': {}",
                self.path.display(),
                problem.message
            );
        }
        ensure!(
            is_known,
            "Invalid fatbin header in '{}'",
            self.path.display()
        );
        if !has_code {
            self.say(
                "info",
                &format!(
                    "File '{}' does not contain device code",
                    self.path.display()
                ),
            );
            return Ok(NO_DEVICE_CODE);
        }
        listing.finish();
        dump.finish();
        Ok(0)
    }

    /// Loadable containers first. Relocatable ones follow with `-all`, or stand in when there is no other.
    fn containers<'f>(&self, file: &'f File) -> impl Iterator<Item = Located<'f>> {
        let is_read = |at: &Located<'_>| match at.container.format() {
            Format::Fatbin | Format::Legacy => true,
            Format::Bare => at.container.images()[0].kind() == Kind::Cubin,
            _ => false,
        };
        let with_role = move |role| {
            file.containers()
                .filter(is_read)
                .filter(move |at| at.container.role() == role)
        };
        let has_both =
            self.arguments.has("all-fatbin") || with_role(Role::Loadable).next().is_none();
        with_role(Role::Loadable).chain(with_role(Role::Relocatable).filter(move |_| has_both))
    }

    fn has_arch(&self, image: &Image) -> bool {
        self.arch
            .is_none_or(|arch| image.sm().is_some_and(|sm| sm.number == arch))
    }

    /// Bytes go out unchanged to a pipe. On a terminal, control characters from the file are escaped.
    fn print(&self, bytes: &[u8]) {
        if self.is_terminal {
            self.cx.out.raw(text::printable_lines(bytes).as_bytes())
        } else {
            self.cx.out.raw(bytes)
        }
    }

    fn say(&self, level: &str, message: &str) {
        nvidia_text::complain(&self.cx.out, PROGRAM, level, message);
    }
}
