//! File names: those that we make up, and what stays of a name from one release to the next.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::ContainerRef;
use crate::location::{base_name, strip_path};
use crate::output::safe_file_name;

const LONGEST_SOURCE: usize = 60;
const LONGEST_LABEL: usize = 40;

/// Hands out safe file names that differ even where letter case does not count.
#[derive(Default)]
pub(crate) struct UniqueNames {
    taken: HashSet<String>,
    repeats: usize,
}

impl UniqueNames {
    /// `libk.3.a.sm_90.cubin`: the file, the container's number, its source, label and extension.
    pub fn next(&mut self, container: ContainerRef<'_>, label: &str, extension: &str) -> String {
        let file_name = container.location().file_name();
        let file = stem(&file_name);
        let mut start = format!("{}.{}", safe_file_name(file), container.number());
        if let Some(source) = container.source_name().map(stem)
            && source != file
        {
            start += &format!(
                ".{}",
                without_middle(&safe_file_name(source), LONGEST_SOURCE)
            );
        }
        let mut label = safe_file_name(label);
        label.truncate(LONGEST_LABEL);

        let mut name = format!("{start}.{label}.{extension}");
        while !self.taken.insert(name.to_ascii_lowercase()) {
            self.repeats += 1;
            name = format!("{start}-{}.{label}.{extension}", self.repeats);
        }
        name
    }
}

/// `libk` from `lib/libk.so.1.2`.
fn stem(name: &str) -> &str {
    let base = base_name(name);
    match base.split_once(".so.").or(base.rsplit_once('.')) {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => base,
    }
}

/// Generated source files differ at the end of their names, so that is kept too.
fn without_middle(ascii: &str, length: usize) -> String {
    if ascii.len() <= length {
        return ascii.to_owned();
    }
    let start = &ascii[..length / 2];
    let end = &ascii[ascii.len() - (length - start.len() - 1)..];
    format!("{start}_{end}")
}

/// The parts of a file's name that change from one release to the next.
///
/// Digits that are part of a word stay: `lib_cuda118.so` and `lib_cuda126.so` are two libraries.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let package_version = r"-\d[^/!]*(?<package>\.whl|\.conda|\.tar|\.zip|\.dist-info|\.data)";
    let hash = r"-[0-9a-f]{8,}\b|\b[0-9a-f]{32,}\b";
    let python_tag = r"(?<python>\.cp)(ython-\d+[a-z]*|\d+t?)";
    let library_version = r"(?<so>\.so)(\.\d+)+";
    let dotted_version = r"[-_]v?\d+(\.\d+)+";
    let any = [
        package_version,
        hash,
        python_tag,
        library_version,
        dotted_version,
    ]
    .join("|");
    Regex::new(&any).expect("the pattern is valid")
});

/// The name of a file that was found under `path`, without that path and without versions, hashes
/// and interpreter tags. Stored baselines depend on it.
pub(crate) fn stable_name(name: &str, path: &Path) -> String {
    let inner = strip_path(name, &path.to_string_lossy()).unwrap_or(base_name(name));
    VARYING
        .replace_all(&inner.replace('\\', "/"), "$package$so")
        .into_owned()
}

/// A glob for `name` that has a `*` for each version, hash and interpreter tag.
pub(crate) fn stable_glob(name: &str) -> String {
    let mut glob = VARYING
        .replace_all(&globset::escape(name), "$so$python*$package")
        .into_owned();
    // Two stars would cross directories.
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_librarys_hash_and_version_go() {
        let wheel = "d/p-1.2-cp311-none-any.whl";
        let name = format!("{wheel}!p/libk-1a2b3c4d.so.1.2");
        assert_eq!(stable_name(&name, wheel.as_ref()), "p/libk.so");
    }

    #[test]
    fn a_wheels_version_and_the_python_tag_go() {
        let name = "dist/p-2.0rc1-py3-none-any.whl!p/_C.cpython-311-x86_64-linux-gnu.so";
        assert_eq!(
            stable_name(name, "dist".as_ref()),
            "p.whl!p/_C-x86_64-linux-gnu.so"
        );
    }

    #[test]
    fn a_glob_has_a_star_for_each_part_that_varies() {
        assert_eq!(stable_glob("p/libk-1a2b3c4d.so.1.2"), "p/libk*.so*");
        assert_eq!(stable_glob("_C.cpython-311-x86_64.so"), "_C.cp*-x86_64.so");
    }

    #[test]
    fn digits_in_a_word_stay() {
        let name = "build/lib_cuda118.so";
        assert_eq!(stable_name(name, name.as_ref()), "lib_cuda118.so");
    }
}
