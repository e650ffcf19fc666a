//! Virtual and conda environments: which is active, and where else it takes packages from.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::{installed, platform, text};

/// The root of the active virtual or conda environment.
///
/// It is `VIRTUAL_ENV`, or else `CONDA_PREFIX`. Container images often only put an environment on
/// the `PATH`, so without those the Python there is asked.
pub fn active_environment() -> Option<PathBuf> {
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        if let Some(root) = std::env::var_os(variable).filter(|root| !root.is_empty()) {
            return Some(root.into());
        }
    }
    let prefix = ["python3", "python"].into_iter().find_map(prefix_of)?;
    installed::is_prefix(&prefix).then_some(prefix)
}

fn prefix_of(python: &str) -> Option<PathBuf> {
    const PRINT_PREFIX: &str = "import os, sys; sys.stdout.buffer.write(os.fsencode(sys.prefix))";

    let mut command = Command::new(python);
    command
        .args(["-I", "-c", PRINT_PREFIX])
        .stdin(Stdio::null());
    let output = command.output().ok()?;
    let prefix = platform::path_from_bytes(output.stdout.trim_ascii_end());
    output.status.success().then_some(prefix)
}

/// The package directories of the Python that a virtual environment was made from, if it uses them.
pub(super) fn inherited_directories(prefix: &Path) -> Vec<PathBuf> {
    let config = text::read_file(&prefix.join("pyvenv.cfg")).unwrap_or_default();
    let value = |key: &str| {
        let mut pairs = config.lines().filter_map(|line| line.split_once('='));
        let (_, value) = pairs.find(|(name, _)| name.trim() == key)?;
        Some(value.trim())
    };
    let inherits = value("include-system-site-packages").unwrap_or_default();
    let (true, Some(home)) = (inherits.eq_ignore_ascii_case("true"), value("home")) else {
        return Vec::new();
    };

    // On Windows `home` is the root itself. Elsewhere it is `bin`, and Debian has its own names.
    let mut directories = vec![Path::new(home).join("Lib/site-packages")];
    if let Some(base) = Path::new(home).parent() {
        for own in installed::site_packages(prefix) {
            let python = own.parent().and_then(Path::file_name).unwrap_or_default();
            directories.push(base.join("lib").join(python).join("site-packages"));
            directories.push(base.join("local/lib").join(python).join("dist-packages"));
        }
        directories.push(base.join("lib/python3/dist-packages"));
    }
    directories.retain(|directory| directory.is_dir());
    directories
}

/// The source tree that `file` points to, if it is the `direct_url.json` of an editable install.
pub(super) fn editable_source(file: &Path) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct DirectUrl {
        url: String,
        dir_info: DirInfo,
    }

    #[derive(Deserialize)]
    struct DirInfo {
        editable: bool,
    }

    if file.file_name()? != "direct_url.json" {
        return None;
    }
    let origin: DirectUrl = serde_json::from_str(&text::read_file(file).ok()?).ok()?;
    let mut path = origin.url.strip_prefix("file://")?;
    if cfg!(windows) {
        path = path.trim_start_matches('/');
    }
    let path = platform::path_from_bytes(&percent_decode_str(path).collect::<Vec<_>>());
    (origin.dir_info.editable && path.is_dir()).then_some(path)
}
