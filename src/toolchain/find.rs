//! Finding NVIDIA's programs.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

/// The program `tool`: at `given`, which may be its directory, or else on `PATH`, in a CUDA
/// installation, or in NVIDIA's pip packages.
pub fn find(tool: &'static str, given: Option<&Path>) -> Result<PathBuf> {
    let file_name = format!("{tool}{}", env::consts::EXE_SUFFIX);
    let found = match given {
        Some(directory) if directory.is_dir() => in_any([directory.to_owned()], &file_name),
        Some(path) => path.is_file().then(|| path.to_owned()),
        None => in_any(directories_in("PATH"), &file_name)
            .or_else(|| in_any(toolkit_directories(), &file_name))
            .or_else(|| in_any(pip_directories(), &file_name)),
    };
    if let Some(path) = found {
        return Ok(std::path::absolute(path)?);
    }

    let package = if tool == "nvdisasm" {
        "nvdisasm"
    } else {
        "nvcc"
    };
    let place = match given {
        Some(path) => format!("at {}", path.display()),
        None => "on PATH or in CUDA_HOME".to_owned(),
    };
    let message = format!(
        "{tool} was not found {place}; install it with `pip install nvidia-cuda-{package}`"
    );
    Err(Error::new(ErrorKind::ToolNotFound(tool), message))
}

fn in_any(directories: impl IntoIterator<Item = PathBuf>, file_name: &str) -> Option<PathBuf> {
    directories
        .into_iter()
        .map(|directory| directory.join(file_name))
        .find(|path| path.is_file())
}

/// A relative entry would run a program from whatever directory is being inspected.
fn directories_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list)
        .filter(|directory| directory.is_absolute())
        .collect()
}

fn toolkit_directories() -> Vec<PathBuf> {
    let homes = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    homes.map(|home| Path::new(&home).join("bin")).collect()
}

/// `nvidia/*/bin` in the site-packages of each environment that is in use. No Python is run.
fn pip_directories() -> Vec<PathBuf> {
    let mut sites = directories_in("PYTHONPATH");
    for prefix in python_prefixes() {
        let mut libraries = children(&prefix.join("lib"));
        libraries.retain(|library| {
            library
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .starts_with("python")
        });
        libraries.push(prefix.join("Lib"));
        for library in libraries {
            sites.push(library.join("site-packages"));
            sites.push(library.join("dist-packages"));
        }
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
    prefixes
}

/// Sorted, and none if the directory cannot be read.
fn children(directory: &Path) -> Vec<PathBuf> {
    let Ok(entries) = directory.read_dir() else {
        return Vec::new();
    };
    let mut children: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    children.sort();
    children
}
