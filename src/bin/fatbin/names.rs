//! File names: those that we make up, and what stays of a name from one release to the next.

use std::collections::HashSet;
use std::sync::LazyLock;

use fatbinkit::Image;
use regex::Regex;

use crate::input::Located;
use crate::output::text;

pub fn base_name(name: &str) -> &str {
    name.rsplit(['/', '\\', '!']).next().unwrap_or(name)
}

fn stem(name: &str) -> &str {
    let base = base_name(name);
    let without_version = base.split_once(".so.").map(|(stem, _)| stem);
    without_version
        .or(base.rsplit_once('.').map(|(stem, _)| stem))
        .filter(|stem| !stem.is_empty())
        .unwrap_or(base)
}

/// Hands out safe file names that differ even where letter case does not count.
#[derive(Default)]
pub struct UniqueNames {
    taken: HashSet<String>,
    repeats: usize,
}

impl UniqueNames {
    /// `libk.3.a.sm_90.cubin`: the file, the container's number, its source file, and `label`.
    pub fn for_container(&mut self, at: Located<'_>, label: &str, extension: &str) -> String {
        let file = stem(&at.file.name);
        let source = at
            .container
            .source_name()
            .map(stem)
            .filter(|source| *source != file);
        let source = source.map(|source| {
            format!(
                ".{}",
                text::shorten(&text::file_name(source), 60).replace('…', "_")
            )
        });
        let start = format!(
            "{}.{}{}",
            text::file_name(file),
            at.number,
            source.unwrap_or_default()
        );
        let end = format!(
            "{}.{extension}",
            text::file_name(&label.replace(':', "_"))
                .chars()
                .take(40)
                .collect::<String>()
        );
        let mut name = format!("{start}.{end}");
        while !self.taken.insert(name.to_ascii_lowercase()) {
            self.repeats += 1;
            name = format!("{start}-{}.{end}", self.repeats);
        }
        name
    }

    pub fn for_image(&mut self, at: Located<'_>, image: &Image) -> String {
        let extension = if image.is_decodable() {
            image.kind().extension()
        } else {
            "fatbin"
        };
        self.for_container(
            at,
            &image.arch().unwrap_or_else(|| image.kind().name().into()),
            extension,
        )
    }
}

/// The name of a file found under `path`, without the path and without versions, hashes and interpreter tags.
/// Digits that are part of a word stay: `lib_cuda118.so` and `lib_cuda126.so` are two libraries.
pub fn stable_file_name(name: &str, path: &str) -> String {
    static VARYING: LazyLock<Regex> = LazyLock::new(|| {
        let package = r"-\d[^/!]*(?<kept>\.whl|\.conda|\.tar|\.zip|\.dist-info|\.data)";
        let hashes = r"-[0-9a-f]{8,}\b|\b[0-9a-f]{32,}\b|\.cpython-\d+[a-z]*|\.cp\d+t?";
        Regex::new(&format!(
            r"{package}|{hashes}|(?<so>\.so)(\.\d+)+|[-_]v?\d+(\.\d+)+"
        ))
        .expect("the pattern is valid")
    });
    let inner = name
        .strip_prefix(path)
        .map(|rest| rest.trim_start_matches(['!', '/', '\\']))
        .filter(|rest| !rest.is_empty());
    VARYING
        .replace_all(
            &inner.unwrap_or(base_name(name)).replace('\\', "/"),
            "$kept$so",
        )
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::stable_file_name;

    #[test]
    fn versions_and_hashes_go() {
        let stable = stable_file_name;
        assert_eq!(
            stable(
                "d/p-1.2-cp311-none-any.whl!p/libk-1a2b3c4d.so.1.2",
                "d/p-1.2-cp311-none-any.whl"
            ),
            "p/libk.so"
        );
        assert_eq!(
            stable(
                "dist/p-2.0rc1-py3-none-any.whl!p/_C.cpython-311-x86_64-linux-gnu.so",
                "dist"
            ),
            "p.whl!p/_C-x86_64-linux-gnu.so"
        );
        assert_eq!(
            stable("build/lib_cuda118.so", "build/lib_cuda118.so"),
            "lib_cuda118.so"
        );
    }
}
