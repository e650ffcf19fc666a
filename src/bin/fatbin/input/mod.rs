//! From paths to named binaries, through directories and archives of any depth.

pub mod misfit;
mod open;
pub mod packed;
pub mod spool;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use fatbinkit::internal::limits::MAX_ARCHIVE_NESTING;
use fatbinkit::internal::platform::{self, FileIdentity};
use fatbinkit::{Archive, Container, HostFile, Image, ReadOptions, Source};

use crate::context::{Context, Problem};
use crate::pipeline::Pipeline;
use open::{Content, Entry, Opened};

#[derive(Clone)]
pub struct Settings {
    pub read: ReadOptions,
    pub is_scanning: bool,
    /// Whether a file without device code keeps its bytes open.
    pub keeps_plain_files: bool,
    pub pipeline: Pipeline,
    pub max_unpacked_size: u64,
    pub max_members: u64,
}

/// What is linked as one: a single file, or the members of a static library.
pub struct Binary {
    pub name: String,
    /// Which of the given paths it was found under.
    pub path_index: usize,
    pub size: u64,
    pub is_library: bool,
    /// Empty for a single file without device code.
    pub files: Vec<File>,
}

pub struct File {
    pub name: String,
    pub host: HostFile,
}

/// A container, or one of its images, and where it was found.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    pub file: &'a File,
    pub number: usize,
    pub container: &'a Container,
    pub index: usize,
}

impl Binary {
    pub fn containers(&self) -> impl Iterator<Item = Located<'_>> {
        self.files.iter().flat_map(File::containers)
    }

    pub fn images(&self) -> impl Iterator<Item = (Located<'_>, &Image)> {
        self.containers().flat_map(Located::images)
    }

    /// Whether a table needs a column for the file.
    pub fn is_one_of_many(&self, paths: &[PathBuf]) -> bool {
        self.is_library || !matches!(paths, [path] if display(path) == self.name)
    }

    pub fn has_device_code(&self) -> bool {
        self.containers().next().is_some()
    }
}

impl File {
    pub fn containers(&self) -> impl Iterator<Item = Located<'_>> {
        self.host
            .containers()
            .iter()
            .enumerate()
            .map(move |(number, container)| Located {
                file: self,
                number,
                container,
                index: 0,
            })
    }
}

impl<'a> Located<'a> {
    pub fn images(self) -> impl Iterator<Item = (Located<'a>, &'a Image)> {
        self.container
            .images()
            .iter()
            .enumerate()
            .map(move |(index, image)| (Located { index, ..self }, image))
    }

    pub fn source(&self) -> Option<String> {
        self.container.source_name().map(str::to_owned)
    }

    /// What a person would call the container.
    pub fn title(&self) -> String {
        match self.container.source_name() {
            _ if self.container.is_device_linked() => "(device link)".into(),
            Some(source) => source.into(),
            None => format!("container {}", self.number),
        }
    }
}

pub fn display(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Shortens names for tables: with one path given, what follows it is enough.
pub fn short_name<'a>(name: &'a str, paths: &[PathBuf]) -> &'a str {
    let [path] = paths else { return name };
    name.strip_prefix(&display(path))
        .map(|rest| rest.trim_start_matches(['!', '/']))
        .filter(|rest| !rest.is_empty())
        .unwrap_or(name)
}

/// Visits each binary with device code, in order. Says which paths have none, and whether any has some.
pub fn each_binary(cx: &Context, paths: &[PathBuf], mut visit: impl FnMut(Binary)) -> bool {
    walk_noting(cx, paths, |binary| {
        if binary.has_device_code() {
            visit(binary);
        }
    })
}

/// As [`each_binary`], visiting files without device code too.
pub fn walk_noting(cx: &Context, paths: &[PathBuf], mut visit: impl FnMut(Binary)) -> bool {
    let mut has_code = vec![false; paths.len()];
    let is_silent = walk(cx, &cx.input, paths, |binary| {
        has_code[binary.path_index] |= binary.has_device_code();
        if let Some(at) = binary.containers().find(|at| at.container.is_in_kpack()) {
            cx.note(format!(
                "{}: its HIP code was moved out to a .kpack archive, which fatbin does not read",
                at.file.name
            ));
        }
        visit(binary);
    });
    for ((path, _), _) in paths
        .iter()
        .zip(&has_code)
        .zip(is_silent)
        .filter(|((_, has_code), is_silent)| !**has_code && *is_silent)
    {
        let hint = if cx.input.is_scanning {
            ""
        } else {
            " in the known sections; try without --no-scan"
        };
        cx.note(format!("{}: no device code{hint}", display(path)));
    }
    has_code.contains(&true)
}

/// Visits every file under `paths`. For each path, gives whether it was read in full without a problem.
pub fn walk(
    cx: &Context,
    settings: &Settings,
    paths: &[PathBuf],
    mut visit: impl FnMut(Binary),
) -> Vec<bool> {
    let walker = Walker {
        cx,
        settings,
        is_sound: RefCell::new(vec![true; paths.len()]),
    };
    let entries = paths.iter().enumerate().flat_map(|(path_index, path)| {
        let mut entries = Vec::new();
        list_path(
            path,
            true,
            &mut HashSet::new(),
            &mut |path, content, is_named| {
                entries.push(Entry {
                    name: display(path),
                    path_index,
                    content,
                    is_named,
                    depth: 0,
                    budget: None,
                });
            },
        );
        entries
    });
    walker.visit(entries, &mut visit);
    walker.is_sound.into_inner()
}

/// Lists a directory's real files, sorted and each once.
fn list_path(
    path: &Path,
    is_named: bool,
    seen: &mut HashSet<FileIdentity>,
    add: &mut dyn FnMut(&Path, Content, bool),
) {
    if is_named && !path.is_dir() {
        return add(path, Content::Path(path.to_owned()), true);
    }
    let is_new = match platform::identity(path) {
        Ok(identity) => seen.insert(identity),
        // A dangling or looping link holds nothing.
        Err(_) if path.is_symlink() => false,
        Err(error) => return add(path, Content::Failed(error.to_string()), is_named),
    };
    if is_new && path.is_dir() {
        match path.read_dir().and_then(|entries| {
            entries
                .map(|entry| Ok(entry?.path()))
                .collect::<std::io::Result<Vec<_>>>()
        }) {
            Ok(mut children) => {
                // Links come last, so that a library goes by its own name.
                children.sort_by_cached_key(|child| (child.is_symlink(), child.clone()));
                children
                    .iter()
                    .for_each(|child| list_path(child, false, seen, add));
            }
            Err(error) => add(path, Content::Failed(error.to_string()), is_named),
        }
    } else if is_new && path.is_file() {
        add(path, Content::Path(path.to_owned()), false);
    }
}

struct Walker<'a> {
    cx: &'a Context,
    settings: &'a Settings,
    is_sound: RefCell<Vec<bool>>,
}

impl Walker<'_> {
    fn visit(&self, entries: impl Iterator<Item = Entry>, visit: &mut dyn FnMut(Binary)) {
        let settings = self.settings;
        let entries = entries
            .take_while(|_| !self.cx.out.is_closed())
            .map(|entry| {
                self.cx.out.progress(&entry.name);
                let cost = entry.content.cost();
                (entry, cost)
            });
        settings.pipeline.map(
            entries,
            |entry| entry.open(settings),
            |(entry, opened)| self.take(&entry, opened, visit),
        );
    }

    fn problem(&self, entry: &Entry, problem: Problem) {
        self.is_sound.borrow_mut()[entry.path_index] = false;
        self.cx.problem(problem);
    }

    fn take(&self, entry: &Entry, opened: Opened, visit: &mut dyn FnMut(Binary)) {
        let single = |size, files| Binary {
            name: entry.name.clone(),
            path_index: entry.path_index,
            size,
            is_library: false,
            files,
        };
        match opened {
            Opened::Failed(message) => self.problem(entry, Problem::new(&entry.name, message)),
            Opened::Plain(size) => visit(single(size, Vec::new())),
            Opened::Host(host) => {
                host.problems()
                    .iter()
                    .for_each(|error| self.problem(entry, Problem::from_error(&entry.name, error)));
                visit(single(
                    host.source().len(),
                    vec![File {
                        name: entry.name.clone(),
                        host,
                    }],
                ));
            }
            _ if entry.depth >= MAX_ARCHIVE_NESTING => {
                self.problem(
                    entry,
                    Problem::new(
                        &entry.name,
                        format!("archives are nested more than {MAX_ARCHIVE_NESTING} deep"),
                    ),
                );
            }
            Opened::Library(source, archive) => self.library(entry, &source, &archive, visit),
            Opened::Packed(source, packing) => {
                let outcome = packed::members(entry, &source, packing, self.settings, |members| {
                    self.visit(members, visit)
                });
                outcome
                    .unwrap_or_else(|error| self.problem(entry, Problem::new(&entry.name, error)));
            }
        }
    }

    fn library(
        &self,
        entry: &Entry,
        source: &Source,
        archive: &Archive,
        visit: &mut dyn FnMut(Binary),
    ) {
        if archive.members().count() as u64 > self.settings.max_members {
            return self.problem(
                entry,
                Problem::new(&entry.name, packed::too_many_members(self.settings)),
            );
        }
        let prefix = format!("{}!", entry.name);
        let members = archive.members().map(|(name, content)| {
            entry.member(
                &name,
                content.map_or_else(|error| Content::Failed(error.to_string()), Content::Member),
            )
        });
        let direct: HashSet<String> = archive
            .members()
            .map(|(name, _)| format!("{prefix}{name}"))
            .collect();
        let mut library = Binary {
            name: entry.name.clone(),
            path_index: entry.path_index,
            size: source.len(),
            is_library: true,
            files: Vec::new(),
        };
        let mut holds_packages = false;
        self.visit(
            members,
            &mut |mut binary| match direct.contains(&binary.name) {
                true => {
                    library.size += if archive.is_thin() { binary.size } else { 0 };
                    library.files.append(&mut binary.files);
                }
                // A Debian package is an `ar` archive of tar archives, and those are not linked together.
                false => {
                    holds_packages = true;
                    visit(binary);
                }
            },
        );
        if let Some(error) = archive.damage() {
            self.problem(entry, Problem::from_error(&entry.name, error));
        }
        if holds_packages {
            library.size = library
                .files
                .iter()
                .map(|file| file.host.source().len())
                .sum();
        }
        visit(library);
    }
}
