//! What an ELF file links to, found by the rules of glibc's loader and without running anything.

mod cache;
mod dynamic;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use object::elf::{EM_AARCH64, EM_PPC64, EM_X86_64};

use super::Remark;
use cache::Cache;
use dynamic::Dynamic;

const CACHE_FILE: &str = "/etc/ld.so.cache";
const DEFAULT_DIRECTORIES: &[&str] = &["/lib64", "/usr/lib64", "/lib", "/usr/lib"];

/// What the search depends on, besides the files.
pub(super) struct Loader {
    library_path: String,
    preload: String,
    /// It is read when a search first comes to it.
    cache: Option<Cache>,
}

#[derive(Default)]
pub(super) struct Closure {
    /// In the order that they would be loaded.
    pub found: Vec<PathBuf>,
    pub missing: Vec<Remark>,
}

/// A file that the loader has mapped.
struct Object {
    path: PathBuf,
    /// What `$ORIGIN` stands for.
    origin: PathBuf,
    dynamic: Dynamic,
    /// The index of the object that first needed it.
    loaded_by: Option<usize>,
}

impl Object {
    fn new(path: PathBuf, dynamic: Dynamic, loaded_by: Option<usize>) -> Self {
        // A program's own links are resolved, and a library's are not.
        let place = if dynamic.is_program {
            path.canonicalize()
        } else {
            std::path::absolute(&path)
        };
        let mut origin = place.unwrap_or_else(|_| path.clone());
        origin.pop();
        Self {
            path,
            origin,
            dynamic,
            loaded_by,
        }
    }

    /// What one entry of a search path stands for. Systems differ on `$LIB`, so it may be several.
    fn expand(&self, entry: &str) -> Vec<PathBuf> {
        let platform = self.platform();
        let origin = self.origin.to_string_lossy();
        let mut paths = Vec::new();
        for lib in [&format!("lib/{platform}-linux-gnu"), "lib64", "lib"] {
            let mut text = entry.to_owned();
            for (token, value) in [("LIB", lib), ("PLATFORM", platform), ("ORIGIN", &origin)] {
                text = text
                    .replace(&format!("${{{token}}}"), value)
                    .replace(&format!("${token}"), value);
            }
            paths.push(PathBuf::from(text));
        }
        paths.dedup();
        paths
    }

    /// An empty entry is the current directory, but an empty list has no entries.
    fn directories(&self, list: &str, separators: &[char]) -> Vec<PathBuf> {
        if list.is_empty() {
            return Vec::new();
        }
        let entries = list.split(separators);
        entries.flat_map(|entry| self.expand(entry)).collect()
    }

    fn platform(&self) -> &'static str {
        match self.dynamic.machine {
            EM_X86_64 => "x86_64",
            EM_AARCH64 => "aarch64",
            EM_PPC64 => "powerpc64le",
            _ => "unknown",
        }
    }
}

impl Loader {
    pub fn of_this_process() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        Self {
            library_path: variable("LD_LIBRARY_PATH"),
            preload: variable("LD_PRELOAD"),
            cache: None,
        }
    }

    /// Everything that loading `path` would load. It is nothing if that is not a dynamic ELF file.
    pub fn closure(&mut self, path: &Path) -> Closure {
        let mut closure = Closure::default();
        let Some(mut dynamic) = Dynamic::read(path) else {
            return closure;
        };
        let preloaded = self.preload.split([' ', ':']);
        let preloaded = preloaded.filter(|name| !name.is_empty()).map(String::from);
        dynamic.needed.splice(..0, preloaded);

        let mut settled: HashSet<String> = dynamic.soname.iter().cloned().collect();
        let mut real_paths = HashSet::new();
        let mut objects = vec![Object::new(path.to_owned(), dynamic, None)];
        let mut next = 0;
        while next < objects.len() {
            for name in objects[next].dynamic.needed.clone() {
                if !settled.insert(name.clone()) {
                    continue;
                }
                let Some((path, dynamic)) = self.search(&name, &objects, next) else {
                    let needed_by = objects[next].path.clone();
                    closure.missing.push(Remark::NotFound { name, needed_by });
                    continue;
                };
                let real_path = path.canonicalize().unwrap_or_else(|_| path.clone());
                if !real_paths.insert(real_path) {
                    continue;
                }
                closure.found.push(without_detours(&path));
                if let Some(dynamic) = dynamic {
                    settled.extend(dynamic.soname.clone());
                    objects.push(Object::new(path, dynamic, Some(next)));
                }
            }
            next += 1;
        }
        closure
    }

    /// The first candidate that is for this machine. A damaged one ends the search too, as it ends
    /// the loader's, and has no table.
    fn search(
        &mut self,
        name: &str,
        objects: &[Object],
        index: usize,
    ) -> Option<(PathBuf, Option<Dynamic>)> {
        let needer = &objects[index];
        for path in self.candidates(name, objects, index) {
            if path.is_file() {
                match Dynamic::read(&path) {
                    Some(dynamic) if !dynamic.can_link_with(&needer.dynamic) => {}
                    dynamic => return Some((path, dynamic)),
                }
            }
        }
        None
    }

    fn candidates(&mut self, name: &str, objects: &[Object], index: usize) -> Vec<PathBuf> {
        let needer = &objects[index];
        if name.contains('/') {
            return needer.expand(name);
        }

        let mut directories = Vec::new();
        // An RPATH serves all that its file leads to, and a RUNPATH only the file itself.
        if needer.dynamic.runpath.is_none() {
            let loaders = std::iter::successors(Some(needer), |object| {
                object.loaded_by.map(|index| &objects[index])
            });
            for loader in loaders.filter(|loader| loader.dynamic.runpath.is_none()) {
                let rpath = loader.dynamic.rpath.as_deref().unwrap_or_default();
                directories.extend(loader.directories(rpath, &[':']));
            }
        }
        directories.extend(objects[0].directories(&self.library_path, &[':', ';']));
        let runpath = needer.dynamic.runpath.as_deref().unwrap_or_default();
        directories.extend(needer.directories(runpath, &[':']));
        let mut paths: Vec<_> = directories.iter().map(|path| path.join(name)).collect();

        let mut defaults = Vec::new();
        for root in ["/lib", "/usr/lib"] {
            defaults.push(Path::new(root).join(format!("{}-linux-gnu", needer.platform())));
        }
        defaults.extend(DEFAULT_DIRECTORIES.iter().map(PathBuf::from));
        let cache = self
            .cache
            .get_or_insert_with(|| Cache::read(CACHE_FILE.as_ref()));
        let mut of_system = cache.paths_of(name);
        of_system.extend(defaults.iter().map(|path| path.join(name)));
        if needer.dynamic.skips_default_directories {
            of_system.retain(|path| !defaults.iter().any(|default| path.starts_with(default)));
        }
        paths.extend(of_system);
        paths
    }
}

/// `$ORIGIN/../lib` leaves `..` in a path. The file keeps its own name, even if it is a link.
fn without_detours(path: &Path) -> PathBuf {
    let directory = path.parent().and_then(|parent| parent.canonicalize().ok());
    match (directory, path.file_name()) {
        (Some(directory), Some(name)) => directory.join(name),
        _ => path.to_owned(),
    }
}
