//! The CUDA releases whose tools can do a job.

use std::fmt;

use super::hardware::Hardware;
use super::target::Version;

/// As a minor number, it stands for every release of its major one.
const ANY_MINOR: u16 = u16::MAX;
/// From this major release on, a driver loads the cubins of all its minor ones.
const FIRST_MINOR_COMPATIBLE: u16 = 11;

/// A range of CUDA releases. It prints as `CUDA 12.8 to 12.x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toolkits {
    oldest: Version,
    newest: Option<Version>,
}

impl Toolkits {
    /// Those that build for the GPU with this SM number.
    pub(crate) fn for_gpu(sm: u32) -> Self {
        if let Some(gpu) = Hardware::of(sm) {
            return Self {
                oldest: gpu.first_toolkit,
                newest: gpu.last_toolkit,
            };
        }
        // A GPU that is newer than the table takes the newest toolkit in it, at least.
        let known = Hardware::all().iter().map(|gpu| gpu.first_toolkit);
        Self {
            oldest: known.max().unwrap_or(Version::new(0, 0)),
            newest: None,
        }
    }

    /// Without those before `oldest`.
    pub(crate) fn since(self, oldest: Option<Version>) -> Self {
        Self {
            oldest: oldest.map_or(self.oldest, |oldest| oldest.max(self.oldest)),
            ..self
        }
    }

    /// Without those after `newest`.
    pub(crate) fn up_to(self, newest: Version) -> Self {
        Self {
            newest: Some(self.newest.map_or(newest, |own| own.min(newest))),
            ..self
        }
    }

    /// Without those whose cubins the driver of the release `cuda` cannot load.
    pub(crate) fn loadable_by(self, cuda: Version) -> Self {
        if cuda.major < FIRST_MINOR_COMPATIBLE {
            self.up_to(cuda)
        } else {
            self.up_to(Version::new(cuda.major, ANY_MINOR))
        }
    }

    /// The first of them.
    pub fn oldest(&self) -> Version {
        self.oldest
    }

    /// Whether `toolkit` is one of them.
    pub fn contains(&self, toolkit: Version) -> bool {
        self.oldest <= toolkit && self.newest.is_none_or(|newest| toolkit <= newest)
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.contains(self.oldest)
    }
}

impl fmt::Display for Toolkits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CUDA {}", self.oldest)?;
        match self.newest {
            None => f.write_str(" or later"),
            Some(newest) if newest == self.oldest => Ok(()),
            Some(newest) if newest.minor == ANY_MINOR => write!(f, " to {}.x", newest.major),
            Some(newest) => write!(f, " to {newest}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_loads_the_cubins_of_its_whole_major_release() {
        let toolkits = Toolkits::for_gpu(90).loadable_by(Version::new(12, 2));
        assert_eq!(toolkits.to_string(), "CUDA 11.8 to 12.x");
        assert!(toolkits.contains(Version::new(12, 9)));
        assert!(!toolkits.contains(Version::new(13, 0)));
        assert!(toolkits.since(Some(Version::new(13, 0))).is_empty());
    }
}
