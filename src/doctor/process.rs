//! The files that a running process has mapped.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::platform;

const DELETED: &[u8] = b" (deleted)";

#[derive(Default)]
pub(super) struct Mapped {
    pub files: Vec<PathBuf>,
    /// Files whose code is mapped, and which are no longer on disk.
    pub deleted: Vec<PathBuf>,
}

pub(super) fn mapped_by(pid: u32) -> Result<Mapped> {
    if !cfg!(target_os = "linux") {
        return Err(Error::unsupported(
            "a process can only be examined on Linux",
        ));
    }
    let directory = PathBuf::from(format!("/proc/{pid}"));
    let maps = std::fs::read(directory.join("maps")).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::invalid(format!("there is no process {pid}")),
        _ => Error::io(&format!("process {pid} cannot be examined"), error),
    })?;
    if maps.is_empty() {
        let message = format!("process {pid} has nothing mapped: it has ended, or is the kernel's");
        return Err(Error::invalid(message));
    }

    let mut mapped = parse(&maps);
    for file in &mut mapped.files {
        *file = as_seen_from_here(file, &directory.join("root"));
    }
    mapped.files.retain(|file| file.is_file());
    Ok(mapped)
}

/// A line has an address range, permissions, an offset, a device and an inode, and then the path.
fn parse(maps: &[u8]) -> Mapped {
    let mut mapped = Mapped::default();
    let mut seen = HashSet::new();
    for line in maps.split(|&byte| byte == b'\n') {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let is_code = fields.nth(1).is_some_and(|modes| modes.contains(&b'x'));
        let name = fields.nth(3).unwrap_or_default().trim_ascii_start();
        if !name.starts_with(b"/") || name.starts_with(b"/memfd:") {
            continue;
        }
        match name.strip_suffix(DELETED) {
            Some(path) if is_code && !path.starts_with(b"/dev/") && seen.insert(name) => {
                mapped.deleted.push(platform::path_from_bytes(path));
            }
            None if seen.insert(name) => mapped.files.push(platform::path_from_bytes(name)),
            _ => {}
        }
    }
    mapped
}

/// A process in a container has a root of its own.
fn as_seen_from_here(file: &Path, root: &Path) -> PathBuf {
    let under_root = root.join(file.strip_prefix("/").unwrap_or(file));
    match platform::identity(&under_root) {
        Ok(real) if platform::identity(file).ok().as_ref() != Some(&real) => under_root,
        _ => file.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_comes_once_and_deleted_code_comes_apart() {
        let maps = "\
10-20 r--p 00000000 fe:00 7      /my env/libk.so
20-30 r-xp 00001000 fe:00 7      /my env/libk.so
30-40 rw-p 00000000 00:00 0 
40-50 rw-p 00000000 00:00 0      [heap]
50-60 r--p 00000000 fe:00 8      /old.so (deleted)
60-70 r-xp 00001000 fe:00 8      /old.so (deleted)
70-80 rw-s 00000000 00:01 9      /tmp/shared (deleted)
80-90 r-xp 00000000 00:01 3      /memfd:jit (deleted)
";
        let mapped = parse(maps.as_bytes());
        assert_eq!(mapped.files, [Path::new("/my env/libk.so")]);
        assert_eq!(mapped.deleted, [Path::new("/old.so")]);
    }
}
