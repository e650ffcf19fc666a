//! Finding NVIDIA's programs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

/// Looks at the path given by `flag`, then on `PATH`, in a CUDA installation, and in NVIDIA's pip packages.
pub fn find(tool: &str, given: Option<&Path>, flag: &str) -> Result<PathBuf> {
    let file = format!("{tool}{}", std::env::consts::EXE_SUFFIX);
    if let Some(path) = given {
        let path = if path.is_dir() {
            path.join(&file)
        } else {
            path.to_owned()
        };
        ensure!(
            path.is_file(),
            "{flag} names {}, which does not exist; {}",
            path.display(),
            how_to_install(tool)
        );
        return Ok(std::path::absolute(path)?);
    }
    let on_path: Vec<_> = std::env::var_os("PATH")
        .iter()
        .flat_map(std::env::split_paths)
        .filter(|directory| directory.is_absolute())
        .collect();
    let homes = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(|home| Path::new(&home).join("bin"));
    let directories = on_path
        .iter()
        .cloned()
        .chain(homes)
        .chain(std::iter::once_with(|| pip_directories(&on_path)).flatten());
    match directories
        .map(|directory| directory.join(&file))
        .find(|path| path.is_file())
    {
        Some(path) => Ok(std::path::absolute(path)?),
        None => bail!(
            "{tool} was not found; {}, or point to it with {flag}, PATH or CUDA_HOME",
            how_to_install(tool)
        ),
    }
}

fn how_to_install(tool: &str) -> String {
    format!(
        "install it with `pip install nvidia-cuda-{}`",
        if tool == "nvdisasm" { tool } else { "nvcc" }
    )
}

fn children(directory: &Path) -> Vec<PathBuf> {
    let mut children: Vec<_> = directory
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    children.sort();
    children
}

/// `nvidia/*/bin` in the site-packages of each environment that is in use. No Python is run.
fn pip_directories(on_path: &[PathBuf]) -> Vec<PathBuf> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let own = std::env::current_exe()
        .ok()
        .and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let prefixes = active.chain(own).chain(
        on_path
            .iter()
            .filter_map(|bin| Some(bin.parent()?.to_owned())),
    );
    let is_python = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("python"))
    };
    let libraries = prefixes.flat_map(|prefix| {
        children(&prefix.join("lib"))
            .into_iter()
            .filter(is_python)
            .chain([prefix.join("Lib")])
    });
    let sites = libraries
        .flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
    let extra: Vec<_> = std::env::var_os("PYTHONPATH")
        .iter()
        .flat_map(std::env::split_paths)
        .filter(|path| path.is_absolute())
        .collect();
    extra
        .into_iter()
        .chain(sites)
        .flat_map(|site| children(&site.join("nvidia")))
        .map(|package| package.join("bin"))
        .collect()
}
