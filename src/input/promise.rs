//! What a file's name says that it is.

/// What a file should be, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Promise {
    pub noun: &'static str,
    pub strictness: Strictness,
}

/// What else may rightly have such a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strictness {
    /// Nothing.
    Package,
    /// Text that stands in for it, such as a linker script.
    Binary,
    /// Files of other trades: `.obj` is a mesh too.
    Shared,
}

const COMPRESSION_SUFFIXES: &[&str] = &[
    ".gz", ".xz", ".zst", ".bz2", ".lz4", ".lzma", ".lz", ".lzo", ".z",
];

impl Promise {
    pub const PTX: Self = Self::new("PTX file", Strictness::Binary);
    pub const TAR: Self = Self::new("tar archive", Strictness::Package);

    const fn new(noun: &'static str, strictness: Strictness) -> Self {
        Self { noun, strictness }
    }

    /// `None` for a name that means neither a binary nor a package.
    pub fn of(file_name: &str) -> Option<Self> {
        use Strictness::{Binary, Package, Shared};

        let (noun, strictness) = match extension(file_name)?.as_str() {
            "ptx" => return Some(Self::PTX),
            "tar" | "tgz" | "txz" | "tbz" | "tbz2" | "tzst" => return Some(Self::TAR),
            "so" | "dll" | "dylib" => ("shared library", Binary),
            "pyd" => ("Python extension", Binary),
            "a" | "rlib" => ("static library", Binary),
            "o" => ("object", Binary),
            "fatbin" => ("fatbin", Binary),
            "cubin" => ("cubin", Binary),
            "hsaco" => ("AMD code object", Binary),
            "hipfb" => ("offload bundle", Binary),
            "lib" | "ar" => ("static library", Shared),
            "obj" => ("object", Shared),
            "co" => ("AMD code object", Shared),
            "ltoir" | "optixir" | "tilebc" | "spv" | "bc" | "bundle" | "offload" => {
                ("device code file", Shared)
            }
            "node" | "mexa64" | "mexw64" => ("shared library", Shared),
            "exe" | "run" | "appimage" | "msi" => ("program", Shared),
            // The oldest kind has too short a magic to be known by it.
            "cpio" => ("package", Shared),
            "whl" => ("wheel", Package),
            "zip" | "pyz" | "jar" | "aar" => ("zip archive", Package),
            "conda" | "egg" | "deb" | "rpm" | "nupkg" | "7z" | "sqsh" | "squashfs" => {
                ("package", Package)
            }
            _ => return None,
        };
        Some(Self::new(noun, strictness))
    }
}

/// In lower case, and under any compression. It is `so` for `libk.so.1.2` too.
fn extension(file_name: &str) -> Option<String> {
    let name = file_name.to_ascii_lowercase();
    // Container images mark a deleted file with an empty one, and macOS keeps attributes in `._`.
    if name.starts_with(".wh.") || name.starts_with("._") {
        return None;
    }
    let mut suffixes = COMPRESSION_SUFFIXES.iter();
    let name = suffixes
        .find_map(|suffix| name.strip_suffix(suffix))
        .unwrap_or(&name);
    if name
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
        .ends_with(".so")
    {
        return Some("so".into());
    }
    let (_, extension) = name.rsplit_once('.')?;
    Some(extension.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noun(name: &str) -> Option<&'static str> {
        Promise::of(name).map(|promise| promise.noun)
    }

    #[test]
    fn versions_and_compression_do_not_hide_an_extension() {
        assert_eq!(noun("libk.so.1.2"), Some("shared library"));
        assert_eq!(noun("K.TAR.GZ"), Some("tar archive"));
        assert_eq!(noun("words.txt.gz"), None);
    }

    #[test]
    fn markers_beside_a_library_are_no_libraries() {
        assert_eq!(noun(".wh.libk.so"), None);
        assert_eq!(noun("._libk.so"), None);
    }
}
