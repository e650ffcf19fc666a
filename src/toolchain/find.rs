//! Finding NVIDIA's programs.

use std::env;
use std::path::{Path, PathBuf};

use crate::arch::{Toolkits, Version};
use crate::error::{Error, ErrorKind, Result};

/// Where NVIDIA's installer, and Arch Linux, put the toolkit.
const DEFAULT_HOMES: &[&str] = &["/usr/local/cuda", "/opt/cuda"];
/// Lists other such places, as `PATH` does. Empty, it keeps the system's toolkits out of reach.
const DEFAULT_HOMES_VARIABLE: &str = "FATBIN_CUDA_HOMES";

/// The program `tool`: at `given`, which may be its directory, or else on `PATH`, in `CUDA_HOME`,
/// in NVIDIA's pip packages, or where NVIDIA's installer puts it.
pub fn find(tool: &'static str, given: Option<&Path>) -> Result<PathBuf> {
    Ok(find_all(tool, given, package_of(tool))?.swap_remove(0))
}

/// The pip package that has the newest `tool`.
pub(super) fn package_of(tool: &str) -> &'static str {
    match tool {
        "nvdisasm" => "nvidia-cuda-nvdisasm",
        _ => "nvidia-cuda-nvcc",
    }
}

/// The pip package that has a ptxas from one of these `toolkits`.
pub fn ptxas_package(toolkits: Toolkits) -> &'static str {
    match toolkits.oldest().major {
        ..=11 if !toolkits.contains(Version::new(12, 0)) => "nvidia-cuda-nvcc-cu11",
        ..=12 if !toolkits.contains(Version::new(13, 0)) => "nvidia-cuda-nvcc-cu12",
        _ => package_of("ptxas"),
    }
}

/// Every such program, in that order. Without one, the error names the pip `package`.
pub(super) fn find_all(
    tool: &'static str,
    given: Option<&Path>,
    package: &str,
) -> Result<Vec<PathBuf>> {
    let file_name = format!("{tool}{}", env::consts::EXE_SUFFIX);
    let candidates = match given {
        Some(directory) if directory.is_dir() => vec![directory.join(file_name)],
        Some(path) => vec![path.to_owned()],
        None => {
            let directories = [
                directories_in("PATH"),
                toolkit_directories(named_homes()),
                pip_directories(),
                toolkit_directories(default_homes()),
            ];
            directories
                .iter()
                .flatten()
                .map(|directory| directory.join(&file_name))
                .collect()
        }
    };
    let mut found = Vec::new();
    for path in candidates.iter().filter(|path| path.is_file()) {
        let path = std::path::absolute(path)?;
        if !found.contains(&path) {
            found.push(path);
        }
    }
    if !found.is_empty() {
        return Ok(found);
    }

    let place = match given {
        Some(path) => format!("at {}", path.display()),
        None => "on PATH, in CUDA_HOME or among pip's packages".to_owned(),
    };
    let message = format!("{tool} was not found {place}; install it with `pip install {package}`");
    Err(Error::new(ErrorKind::ToolNotFound(tool), message))
}

/// A relative entry would run a program from whatever directory is being inspected.
pub(super) fn directories_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list)
        .filter(|directory| directory.is_absolute())
        .collect()
}

fn named_homes() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    named
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .collect()
}

fn default_homes() -> Vec<PathBuf> {
    if env::var_os(DEFAULT_HOMES_VARIABLE).is_some() || !cfg!(unix) {
        return directories_in(DEFAULT_HOMES_VARIABLE);
    }
    DEFAULT_HOMES.iter().map(PathBuf::from).collect()
}

/// The `bin` of these toolkits, and of the releases that are installed beside them as `cuda-12.9`.
fn toolkit_directories(mut homes: Vec<PathBuf>) -> Vec<PathBuf> {
    for home in homes.clone() {
        if let Some(parent) = home.parent()
            && (home.ends_with("cuda") || is_named(&home, "cuda-"))
        {
            let releases = children(parent).into_iter().rev();
            homes.extend(releases.filter(|release| is_named(release, "cuda-")));
        }
    }
    homes.iter().map(|home| home.join("bin")).collect()
}

fn is_named(path: &Path, start: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(start))
}

/// `nvidia/*/bin` in the site-packages of each environment that may be in use. No Python is run.
fn pip_directories() -> Vec<PathBuf> {
    let mut sites = directories_in("PYTHONPATH");
    for prefix in python_prefixes() {
        let mut libraries = children(&prefix.join("lib"));
        libraries.retain(|library| is_named(library, "python"));
        libraries.push(prefix.join("Lib"));
        for library in libraries {
            sites.push(library.join("site-packages"));
            sites.push(library.join("dist-packages"));
        }
    }
    // On Windows, `pip install --user` has no `lib` directory.
    if let Some(data) = env::var_os("APPDATA") {
        let versions = children(&Path::new(&data).join("Python"));
        sites.extend(versions.iter().map(|version| version.join("site-packages")));
    }
    let packages = sites.iter().flat_map(|site| children(&site.join("nvidia")));
    packages.map(|package| package.join("bin")).collect()
}

fn python_prefixes() -> Vec<PathBuf> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(env::var_os);
    let mut prefixes: Vec<_> = active.map(PathBuf::from).collect();

    let own_directory = env::current_exe()
        .ok()
        .and_then(|program| Some(program.parent()?.to_owned()));
    for bin in own_directory.into_iter().chain(directories_in("PATH")) {
        prefixes.extend(bin.parent().map(Path::to_owned));
    }

    // Neither `pip install --user` nor pyenv's shims put an environment's `bin` on `PATH`.
    let home = env::var_os("HOME").map(PathBuf::from);
    let configured = |variable, default| {
        let in_home = home.as_ref().map(|home| home.join(default));
        env::var_os(variable)
            .map(PathBuf::from)
            .or(in_home)
            .filter(|path| path.is_absolute())
    };
    prefixes.extend(configured("PYTHONUSERBASE", ".local"));
    if let Some(pyenv) = configured("PYENV_ROOT", ".pyenv") {
        prefixes.extend(children(&pyenv.join("versions")));
    }
    prefixes
}

/// Sorted, and none if the directory cannot be read.
pub(super) fn children(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = directory.read_dir() else {
        return Vec::new();
    };
    let mut children: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}
