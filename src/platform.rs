//! Everything that differs between operating systems.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// Equal for two paths that name one file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileIdentity(imp::Identity);

/// Identifies the file that `path` leads to, following links.
pub(crate) fn identity(path: &Path) -> io::Result<FileIdentity> {
    imp::identity(path).map(FileIdentity)
}

/// Turns a name stored in an archive into a path.
pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    imp::os_string(bytes).into()
}

pub(crate) use imp::{is_open_as, read_exact_at, write_all_at};
#[cfg(feature = "engines")]
pub(crate) use links::{let_owner_write, symlink};
pub(crate) use unnamed::{create_unnamed, name_unnamed};

#[cfg(unix)]
mod imp {
    use super::{File, Metadata, OsString, Path, io};
    use std::os::fd::AsFd;
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::{FileExt, MetadataExt};

    /// The device and the inode.
    pub type Identity = (u64, u64);

    pub fn identity(path: &Path) -> io::Result<Identity> {
        path.metadata()
            .map(|metadata| (metadata.dev(), metadata.ino()))
    }

    /// Whether `stream` reads or writes the file that `metadata` describes.
    pub fn is_open_as(metadata: &Metadata, stream: impl AsFd) -> bool {
        let descriptor = stream.as_fd().try_clone_to_owned();
        descriptor
            .and_then(|descriptor| File::from(descriptor).metadata())
            .is_ok_and(|open| open.dev() == metadata.dev() && open.ino() == metadata.ino())
    }

    pub fn os_string(bytes: &[u8]) -> OsString {
        OsString::from_vec(bytes.to_vec())
    }

    pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        file.write_all_at(bytes, offset)
    }

    pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        file.read_exact_at(buffer, offset)
    }
}

#[cfg(windows)]
mod imp {
    use super::{File, Metadata, OsString, Path, PathBuf, io};
    use std::os::windows::fs::FileExt;

    pub type Identity = PathBuf;

    pub fn identity(path: &Path) -> io::Result<Identity> {
        path.canonicalize()
    }

    /// No path names a standard stream here.
    pub fn is_open_as<S>(_metadata: &Metadata, _stream: S) -> bool {
        false
    }

    pub fn os_string(bytes: &[u8]) -> OsString {
        String::from_utf8_lossy(bytes).into_owned().into()
    }

    pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            match file.seek_write(&bytes[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => done += count,
            }
        }
        Ok(())
    }

    pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            match file.seek_read(&mut buffer[done..], offset + done as u64)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => done += count,
            }
        }
        Ok(())
    }
}

#[cfg(all(unix, feature = "engines"))]
mod links {
    use super::{Metadata, Path, io};
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    const OWNER_ALL: u32 = 0o700;

    /// Makes `link` lead to `target`, as the link `original` does.
    pub fn symlink(target: &Path, _original: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    pub fn let_owner_write(directory: &Path, metadata: &Metadata) -> io::Result<()> {
        let mode = metadata.permissions().mode();
        if mode & OWNER_ALL == OWNER_ALL {
            return Ok(());
        }
        std::fs::set_permissions(directory, Permissions::from_mode(mode | OWNER_ALL))
    }
}

#[cfg(all(windows, feature = "engines"))]
mod links {
    use super::{Metadata, Path, io};

    /// Windows has links of two kinds, so `original` is asked which it is.
    pub fn symlink(target: &Path, original: &Path, link: &Path) -> io::Result<()> {
        if original.is_dir() {
            std::os::windows::fs::symlink_dir(target, link)
        } else {
            std::os::windows::fs::symlink_file(target, link)
        }
    }

    /// A directory's read-only flag forbids nothing here.
    pub fn let_owner_write(_directory: &Path, _metadata: &Metadata) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use super::{File, Path, io};
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;

    /// Creates a file in `directory` that vanishes if the process dies before naming it.
    /// `None` where the system or the file system cannot do that.
    pub fn create_unnamed(directory: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)).ok()?);
        // Without /proc, the file could never be given a name.
        let can_be_named = Path::new(&descriptor_path(&file))
            .symlink_metadata()
            .is_ok();
        can_be_named.then_some(file)
    }

    /// Gives a file from [`create_unnamed`] the name `path`, which must be free.
    pub fn name_unnamed(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            descriptor_path(file),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, io};

    /// Only Linux has files without a name.
    pub fn create_unnamed(_directory: &Path) -> Option<File> {
        None
    }

    /// Never reached, since [`create_unnamed`] makes no file here.
    pub fn name_unnamed(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
