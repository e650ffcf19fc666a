//! A directory that is made for a file, and goes again if the file is never written.

use std::path::{Path, PathBuf};

use crate::error::Result;

pub(crate) struct PendingDirectory {
    /// It and its parents, as far as they were missing, innermost first.
    made: Vec<PathBuf>,
}

impl PendingDirectory {
    pub fn create(path: &Path) -> Result<Self> {
        let is_missing = |path: &&Path| !path.exists();
        let made = path.ancestors().take_while(is_missing).map(Path::to_owned);
        let directory = Self {
            made: made.collect(),
        };
        super::create_directory(path)?;
        Ok(directory)
    }
}

impl Drop for PendingDirectory {
    fn drop(&mut self) {
        for directory in &self.made {
            // This fails for one that holds anything, which is to stay.
            let _ = std::fs::remove_dir(directory);
        }
    }
}
