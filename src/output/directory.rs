//! A directory that is made for a file, and goes again if the file is never written.

use std::path::{Path, PathBuf};

use crate::error::Result;

pub(crate) struct PendingDirectory {
    /// It and its parents, as far as they were missing, outermost first.
    made: Vec<PathBuf>,
}

impl PendingDirectory {
    pub fn create(path: &Path) -> Result<Self> {
        let mut directory = Self { made: Vec::new() };
        let innermost_first: Vec<_> = path.ancestors().collect();
        for ancestor in innermost_first.into_iter().rev() {
            if std::fs::create_dir(ancestor).is_ok() {
                directory.made.push(ancestor.to_owned());
            }
        }
        // This tells why, if one could not be made.
        super::create_directory(path)?;
        Ok(directory)
    }
}

impl Drop for PendingDirectory {
    fn drop(&mut self) {
        for directory in self.made.iter().rev() {
            // This fails for one that holds anything, which is to stay.
            let _ = std::fs::remove_dir(directory);
        }
    }
}
