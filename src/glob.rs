//! Patterns for the names of files.

use std::fmt;
use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Error, Result};
use crate::location::SEPARATORS;

/// A pattern for paths and printed [`Location`](crate::Location)s.
///
/// `*` and `?` stay within one name, and `**` crosses directories and archives. `/` and `!` stand
/// for each other. A pattern may start at any directory or archive.
///
/// ```
/// use fatbinkit::PathGlob;
///
/// let glob: PathGlob = "test*.so".parse()?;
/// assert!(glob.matches("dist/p.whl!p/test_ops.so"));
/// assert!(!glob.matches("testbed/libprod.so"));
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PathGlob {
    pattern: String,
    matcher: GlobMatcher,
}

impl PathGlob {
    /// Whether the pattern names the file at `path`, or an archive that holds it.
    pub fn matches(&self, path: &str) -> bool {
        let mut archives = path.match_indices('!').map(|(end, _)| &path[..end]);
        self.matches_end(path) || archives.any(|archive| self.matches_end(archive))
    }

    /// Whether the pattern names the file at `path`, or a directory or archive that holds it and
    /// whose own path has at least `shortest` bytes.
    pub(crate) fn covers(&self, path: &str, shortest: usize) -> bool {
        let separators = path.match_indices(SEPARATORS).map(|(end, _)| end);
        let mut ends = separators.chain([path.len()]);
        ends.any(|end| end >= shortest && self.matches_end(&path[..end]))
    }

    /// Whether the pattern fits the last names in `path`.
    fn matches_end(&self, path: &str) -> bool {
        let path = path.replace(SEPARATORS, "/");
        let mut tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        self.matcher.is_match(&path) || tails.any(|tail| self.matcher.is_match(tail))
    }
}

impl FromStr for PathGlob {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim();
        if pattern.is_empty() {
            return Err(Error::invalid("the glob is empty"));
        }
        let glob = GlobBuilder::new(&in_globset_syntax(pattern))
            .literal_separator(true)
            .build()
            .map_err(|error| Error::invalid(format!("the glob '{pattern}': {}", error.kind())))?;
        Ok(Self {
            pattern: pattern.to_owned(),
            matcher: glob.compile_matcher(),
        })
    }
}

impl fmt::Display for PathGlob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

/// globset knows only `/` as a separator, and lets `**` cross only where it is a whole name.
fn in_globset_syntax(pattern: &str) -> String {
    // The `!` that opens a class negates it.
    let pattern = pattern.replace("[!", "[^").replace('!', "/");
    let pattern = pattern.replace(r"\\", "/");
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    let mut names = Vec::new();
    for name in pattern.split('/') {
        if name == "**" {
            names.push(name.to_owned());
        } else {
            names.push(name.replace("**", "{*,*/**/*}"));
        }
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, path: &str) -> bool {
        pattern.parse::<PathGlob>().unwrap().matches(path)
    }

    #[test]
    fn a_glob_starts_at_any_directory_but_not_inside_a_name() {
        assert!(matches("lib/libk.so", "p.whl!p/lib/libk.so"));
        assert!(!matches("k.so", "p.whl!p/lib/libk.so"));
    }

    #[test]
    fn a_glob_may_name_the_archive_around_a_file() {
        assert!(matches("libk.a", "build/libk.a!k.o"));
        assert!(!matches("build", "build/libk.a!k.o"));
    }

    #[test]
    fn one_star_stays_within_a_name_and_two_cross() {
        for path in ["test/k.so", "test.whl!k.so", r"test\k.so", "tests/a!b/k.so"] {
            assert!(!matches("test*.so", path), "{path}");
            assert!(!matches("test?k.so", path), "{path}");
            assert!(matches("test**.so", path), "{path}");
            assert!(matches("test*/**/k.so", path), "{path}");
        }
        assert!(matches("test**.so", "test_k.so"));
    }

    #[test]
    fn an_exclamation_mark_separates_names_unless_it_negates_a_class() {
        assert!(matches("p.whl!**", "p.whl!p/k.so"));
        assert!(!matches("p.whl!*", "p.whl!p/k.so"));
        assert!(matches("lib[!a].so", "libk.so"));
        assert!(!matches("lib[!k].so", "libk.so"));
    }
}
