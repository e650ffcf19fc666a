//! The `fatbin compile` command that would cure what another command reports.

use std::path::{Path, PathBuf};

use fatbinkit::{Driver, Gpu, Location};

use super::distinct;
use crate::console::Console;

/// With more files than this, the paths that were given stand for them.
const MOST_FILES: usize = 3;

/// The files that compiling would cure, and for which GPUs.
#[derive(Default)]
pub struct Offer<'a> {
    files: Vec<&'a Path>,
    gpus: Vec<String>,
}

impl<'a> Offer<'a> {
    pub fn add(&mut self, location: &'a Location, gpu: &Gpu) {
        if !self.files.contains(&location.path()) {
            self.files.push(location.path());
        }
        self.gpus.push(gpu.to_string());
    }

    /// Prints `introduction` and the command, unless nothing was added.
    pub fn print(
        self,
        console: &Console,
        introduction: &str,
        given: &[PathBuf],
        driver: Option<&Driver>,
    ) {
        // Standard input is gone by now.
        let mut paths = self.files;
        paths.retain(|path| *path != Path::new("-"));
        if paths.is_empty() {
            return;
        }
        if paths.len() > MOST_FILES && !given.is_empty() {
            paths = given.iter().map(PathBuf::as_path).collect();
        }

        let mut command = format!("fatbin compile {}", shell_words(&paths));
        command += &format!(" --arch {}", distinct(self.gpus).join(","));
        if let Some(driver) = driver {
            command += &format!(" --driver {}", shell_word(&driver.spelling()));
        }
        for glob in &console.excluded {
            command += &format!(" --exclude={}", shell_word(&glob.to_string()));
        }
        console.out.line(introduction);
        console.out.command(&(command + " --in-place"));
    }
}

pub fn shell_words(paths: &[&Path]) -> String {
    let words = paths.iter().map(|path| match path.to_string_lossy() {
        name if name.starts_with('-') => shell_word(&format!("./{name}")),
        name => shell_word(&name),
    });
    words.collect::<Vec<_>>().join(" ")
}

fn shell_word(text: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(text).unwrap_or_default().into_owned()
}
