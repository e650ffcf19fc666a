//! Libraries that come ready-made from a GPU's maker. It changes the advice, and never a verdict.

use crate::location::Location;

/// How the names of NVIDIA's and AMD's own libraries begin, after any `lib`.
const LIBRARY_NAMES: &[&str] = &[
    "cublas",
    "cudadevrt",
    "cudart",
    "cudnn",
    "cudss",
    "cufft",
    "cufile",
    "cupti",
    "curand",
    "cusolver",
    "cusparse",
    "custatevec",
    "cutensor",
    "nccl",
    "npp",
    "nvcomp",
    "nvinfer",
    "nvjpeg",
    "nvshmem",
    "hipblas",
    "hipfft",
    "hipsparse",
    "miopen",
    "rccl",
    "rocblas",
    "rocfft",
    "rocrand",
    "rocsolver",
    "rocsparse",
];

/// What the vendors add to those names: `libcublasLt_static.a`, `libcudnn_ops.so`, `libnppial.so`.
/// A word of another kind, as in `libcublas_helpers.so`, is somebody else's.
const PARTS: &[&str] = &[
    "static",
    "nocallback",
    "adv",
    "cnn",
    "ops",
    "graph",
    "engines",
    "precompiled",
    "runtime",
    "compiled",
    "heuristic",
    "infer",
    "train",
    "host",
    "device",
    "plugin",
    "lean",
    "lapack",
];

pub(super) fn is_vendor_library(library: &Location) -> bool {
    is_vendor_name(&library.file_name().to_ascii_lowercase())
}

fn is_vendor_name(file_name: &str) -> bool {
    let is_library = file_name.contains(".so")
        || [".a", ".dll", ".lib"]
            .iter()
            .any(|extension| file_name.ends_with(extension));
    let name = file_name.strip_prefix("lib").unwrap_or(file_name);
    // auditwheel adds a hash after a hyphen.
    let stem = name.split(['.', '-']).next().unwrap_or(name);
    let mut words = stem
        .split('_')
        .map(|word| word.trim_end_matches(|character: char| character.is_ascii_digit()));
    let is_known = words
        .next()
        .is_some_and(|first| LIBRARY_NAMES.iter().any(|known| first.starts_with(known)));
    is_library && is_known && words.all(|word| word.is_empty() || PARTS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendors_name_is_known_in_each_of_its_spellings() {
        for name in [
            "libcublaslt.so.13",
            "cublas64_13.dll",
            "libcudnn_engines_precompiled-1a2b3c4d.so.9",
            "libcufft_static.a",
        ] {
            assert!(is_vendor_name(name), "{name}");
        }
    }

    #[test]
    fn a_file_that_is_only_named_after_one_is_not() {
        for name in ["libcublas_helpers.so", "cublas.o", "libmy_nccl.so"] {
            assert!(!is_vendor_name(name), "{name}");
        }
    }
}
