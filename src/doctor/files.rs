//! Which files to examine: those that something would load at run time.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::loader::Loader;
use super::{Remark, environment, process};
use crate::error::Result;
use crate::input::Task;
use crate::platform::{self, FileIdentity};
use crate::session::Session;
use crate::source::Source;
use crate::{elf, installed};

const LIBRARY_EXTENSIONS: &[&str] = &["so", "dll", "pyd", "dylib"];
const OTHER_LOADED_EXTENSIONS: &[&str] = &["exe", "fatbin", "cubin", "ptx", "hsaco", "co"];
const LINKER_INPUT_EXTENSIONS: &[&str] = &["a", "o", "lib", "obj", "rlib"];
const PACKAGE_EXTENSIONS: &[&str] = &["whl", "conda"];
/// Most of an environment's files have these, and need not be opened to be passed over.
const SOURCE_EXTENSIONS: &[&str] = &["py", "pyc", "pyi", "h", "hpp", "cuh", "json", "txt"];
/// conda's base environment keeps its cache and the other environments here.
const CONDA_BASE_DIRECTORIES: &[&str] = &["pkgs", "envs", "conda-bld"];

pub(super) struct File {
    pub path: PathBuf,
    /// Which of the call's paths led to it. `None` for the process.
    pub origin: Option<usize>,
    /// Whether it is that path itself.
    pub is_named: bool,
    /// The `direct_url.json` that led to it, if it is in the source tree of an editable install.
    pub editable_through: Option<PathBuf>,
}

#[derive(Default)]
pub(super) struct Files {
    pub loaded: Vec<File>,
    for_linker: Vec<File>,
    pub remarks: Vec<Remark>,
    seen: HashSet<FileIdentity>,
}

/// What a file is for, as far as its name and its first bytes tell.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Loading,
    Linking,
    Installing,
    Other,
}

impl File {
    fn new(path: PathBuf, origin: Option<usize>) -> Self {
        Self {
            path,
            origin,
            is_named: false,
            editable_through: None,
        }
    }
}

impl Files {
    pub fn gather(task: &Task<'_>, pid: Option<u32>) -> Result<Self> {
        let mut files = Self::default();
        let mut loader = Loader::of_this_process();
        for (index, path) in task.paths.iter().enumerate() {
            if path.is_dir() {
                files.add_directory(task, index, path);
                for inherited in environment::inherited_directories(path) {
                    files.add_directory(task, index, &inherited);
                }
            } else {
                files.add_with_dependencies(&mut loader, index, path);
            }
        }
        if let Some(pid) = pid {
            let mapped = process::mapped_by(pid)?;
            for path in mapped.files {
                if purpose(&path) == Purpose::Loading {
                    files.add(File::new(path, None));
                }
            }
            let deleted = mapped.deleted.into_iter().map(Remark::Deleted);
            files.remarks.extend(deleted);
        }
        Ok(files)
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.loaded.iter().map(|file| &*file.path).collect()
    }

    /// The origins of the objects and static libraries that have device code.
    pub fn origins_with_code_for_linker(&self, session: &Session) -> Vec<Option<usize>> {
        let paths: Vec<_> = self.for_linker.iter().map(|file| &file.path).collect();
        let mut origins = Vec::new();
        Task::new(session, &paths)
            .for_each_binary(|binary| origins.push(self.for_linker[binary.path_index()].origin));
        origins
    }

    /// A file counts once, under the first name that leads to it.
    fn add(&mut self, file: File) {
        let is_repeat = platform::identity(&file.path).is_ok_and(|id| !self.seen.insert(id));
        if !is_repeat {
            self.loaded.push(file);
        }
    }

    fn add_with_dependencies(&mut self, loader: &mut Loader, index: usize, path: &Path) {
        self.add(File {
            is_named: true,
            ..File::new(path.to_owned(), Some(index))
        });
        let closure = loader.closure(path);
        for dependency in closure.found {
            self.add(File::new(dependency, Some(index)));
        }
        for remark in closure.missing {
            if !self.remarks.contains(&remark) {
                self.remarks.push(remark);
            }
        }
    }

    fn add_directory(&mut self, task: &Task<'_>, index: usize, directory: &Path) {
        let paths = task.files_under(index, directory, is_kept_by_conda_base);
        // A wheel inside an environment is some package's data, and is not installed.
        let is_environment = installed::is_prefix(directory) || paths.iter().any(is_in_dist_info);
        let mut editables = Vec::new();
        for path in paths {
            if let Some(source) = environment::editable_source(&path) {
                editables.push((path, source));
                continue;
            }
            let purpose = purpose(&path);
            let file = File::new(path, Some(index));
            match purpose {
                Purpose::Loading => self.add(file),
                Purpose::Installing if !is_environment => self.add(file),
                Purpose::Linking => self.for_linker.push(file),
                Purpose::Installing | Purpose::Other => {}
            }
        }
        for (pointer, source) in editables {
            self.add_source_tree(task, index, &pointer, &source);
        }
    }

    /// A source tree may hold data and other environments, so only its libraries are taken.
    fn add_source_tree(&mut self, task: &Task<'_>, index: usize, pointer: &Path, source: &Path) {
        let is_left_out = |path: &Path| {
            let name = path.file_name().unwrap_or_default();
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            path != source && (is_hidden || installed::is_prefix(path))
        };
        for path in task.files_under(index, source, is_left_out) {
            if is_named_as_library(&path) {
                self.add(File {
                    editable_through: Some(pointer.to_owned()),
                    ..File::new(path, Some(index))
                });
            }
        }
    }
}

pub(super) fn is_named_as_library(path: &Path) -> bool {
    LIBRARY_EXTENSIONS.contains(&extension(path).as_str())
}

fn is_kept_by_conda_base(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    CONDA_BASE_DIRECTORIES.contains(&name) && path.parent().is_some_and(installed::is_conda_prefix)
}

fn is_in_dist_info(path: impl AsRef<Path>) -> bool {
    let directory = path.as_ref().parent();
    directory.and_then(Path::extension) == Some(OsStr::new("dist-info"))
}

/// In lower case, and `so` for `libk.so.1.2`. Markers such as `.wh.libk.so` have none.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_version = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<_> = name.split('.').collect();
    match &parts[..] {
        [] | [_] | ["", ..] => String::new(),
        [_, suffixes @ ..] if suffixes.iter().rfind(|part| !is_version(part)) == Some(&"so") => {
            "so".into()
        }
        [.., last] => last.to_ascii_lowercase(),
    }
}

fn purpose(path: &Path) -> Purpose {
    let extension = extension(path);
    let is_one_of = |extensions: &[&str]| extensions.contains(&extension.as_str());
    if is_one_of(LIBRARY_EXTENSIONS) || is_one_of(OTHER_LOADED_EXTENSIONS) {
        Purpose::Loading
    } else if is_one_of(LINKER_INPUT_EXTENSIONS) {
        Purpose::Linking
    } else if is_one_of(PACKAGE_EXTENSIONS) {
        Purpose::Installing
    } else if !is_one_of(SOURCE_EXTENSIONS) && is_elf(path) {
        Purpose::Loading
    } else {
        Purpose::Other
    }
}

fn is_elf(path: &Path) -> bool {
    let Ok(source) = Source::open(path) else {
        return false;
    };
    let head = source.peek(0, elf::MAGIC.len() as u64);
    head.is_ok_and(|head| *head == *elf::MAGIC)
}
