//! The library's modules form layers, so there is no import cycle among them.

use std::path::{Path, PathBuf};

/// Each module may import only from those before it.
const LAYERS: &[&str] = &[
    "location",
    "limits",
    "error",
    "text",
    "glob",
    "bytes",
    "platform",
    "source",
    "codec",
    "elf",
    "arch",
    "module",
    "container",
    "host",
    "raw",
    "select",
    "demangle",
    "names",
    "output",
    "session",
    "input",
    "installed",
    "coverage",
    "check",
    "doctor",
    "edit",
    "extract",
    "kernels",
    "resources",
    "size",
    "summary",
    "toolchain",
    "diff",
    "compile",
    "disasm",
    "link",
    "pack",
    "amend",
    "prune",
    "resolve",
];

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        return vec![path.with_extension("rs")];
    };
    entries
        .flat_map(|entry| files_under(&entry.unwrap().path()))
        .collect()
}

/// The modules that follow `crate::` in a file, outside comments and tests.
fn imports(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap();
    let product = text.split("#[cfg(test)]").next().unwrap();
    let lines: Vec<_> = product
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .collect();
    let mut modules = Vec::new();
    for path in lines.concat().split("crate::").skip(1) {
        let items = match path.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap().split(',').collect(),
            None => vec![path],
        };
        for item in items {
            modules.push(
                item.trim()
                    .chars()
                    .take_while(char::is_ascii_alphabetic)
                    .collect(),
            );
        }
    }
    modules
}

#[test]
fn every_module_has_a_layer() {
    for entry in Path::new("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(
            LAYERS.contains(&name) || name == "lib" || name == "bin",
            "{name}"
        );
    }
}

#[test]
fn no_module_imports_from_a_later_layer() {
    for (layer, module) in LAYERS.iter().enumerate() {
        for file in files_under(&Path::new("src").join(module)) {
            for import in imports(&file) {
                assert!(
                    LAYERS[..=layer].contains(&import.as_str()),
                    "{} imports `{import}`",
                    file.display()
                );
            }
        }
    }
}
