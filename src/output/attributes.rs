//! Passing a file's owner, mode and extended attributes on to the file that replaces it.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

use super::{Loss, Replacement};

/// Gives `new` the permissions of the file that it was made from. As with `cp`, the copy belongs to
/// whoever made it, so it must not run with the rights of its owner.
pub(super) fn copy_permissions(original: &Metadata, new: &File) -> io::Result<()> {
    let permissions = original.permissions();
    #[cfg(unix)]
    let permissions = unix::without_privileges(&permissions);
    new.set_permissions(permissions)
}

/// Makes `new` like the file at `path`, and says where that could not be done.
#[cfg(not(unix))]
pub(super) fn inherit(
    _path: &Path,
    old: &Metadata,
    new: &File,
    _replacement: Replacement,
) -> io::Result<Vec<Loss>> {
    new.set_permissions(old.permissions())?;
    Ok(Vec::new())
}

#[cfg(unix)]
pub(super) use unix::inherit;

#[cfg(unix)]
mod unix {
    use std::ffi::OsStr;
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    use xattr::FileExt;

    use super::{File, Loss, Metadata, Path, Replacement, io};

    const SET_USER_ID: u32 = 0o4000;
    const SET_GROUP_ID: u32 = 0o2000;

    const ACCESS_LIST: &str = "system.posix_acl_access";
    const CAPABILITIES: &str = "security.capability";
    /// These vouch for the old content, and the kernel would reject the new one under them.
    const SIGNATURES: &[&str] = &["security.ima", "security.evm"];

    pub fn without_privileges(permissions: &Permissions) -> Permissions {
        Permissions::from_mode(permissions.mode() & !(SET_USER_ID | SET_GROUP_ID))
    }

    /// Makes `new` like the file at `path`, and says where that could not be done.
    ///
    /// The order matters: a change of owner clears capabilities and the set-ID bits, and the mode
    /// may forbid setting attributes.
    pub fn inherit(
        path: &Path,
        old: &Metadata,
        new: &File,
        replacement: Replacement,
    ) -> io::Result<Vec<Loss>> {
        let mut losses = Vec::new();
        let has_owner = copy_owner(old, new)?;
        if !has_owner {
            losses.push(Loss::Owner {
                user: old.uid(),
                group: old.gid(),
            });
        }

        let keeps_privileges = has_owner && replacement == Replacement::Edit;
        losses.extend(copy_extended_attributes(path, new, keeps_privileges));

        let mut permissions = old.permissions();
        if !keeps_privileges {
            permissions = without_privileges(&permissions);
        }
        // Some file systems have one mode for all files, and refuse to set any.
        let outcome = new.set_permissions(permissions);
        if new.metadata()?.mode() != old.mode() {
            outcome?;
            losses.push(Loss::Mode(old.mode() & 0o7777));
        }

        if old.nlink() > 1 {
            losses.push(Loss::HardLinks(old.nlink() - 1));
        }
        Ok(losses)
    }

    /// Whether `new` now has the user and the group of `old`.
    fn copy_owner(old: &Metadata, new: &File) -> io::Result<bool> {
        // Only root may give a file away, but anyone may choose among their own groups.
        if fchown(new, Some(old.uid()), Some(old.gid())).is_err() {
            let _ = fchown(new, None, Some(old.gid()));
        }
        let now = new.metadata()?;
        Ok(now.uid() == old.uid() && now.gid() == old.gid())
    }

    fn copy_extended_attributes(path: &Path, new: &File, keeps_privileges: bool) -> Vec<Loss> {
        // The directory may have handed down a list that the old file does not have.
        let _ = new.remove_xattr(ACCESS_LIST);

        // An error here means that the file system has no attributes.
        let names = xattr::list(path).into_iter().flatten();
        let mut losses = Vec::new();
        for name in names {
            let is_withheld = SIGNATURES.iter().any(|signature| name == *signature)
                || (name == CAPABILITIES && !keeps_privileges);
            if is_withheld || copy_extended_attribute(path, new, &name).is_err() {
                losses.push(Loss::Attribute(name.to_string_lossy().into_owned()));
            }
        }
        losses
    }

    fn copy_extended_attribute(path: &Path, new: &File, name: &OsStr) -> io::Result<()> {
        let value = xattr::get(path, name)?;
        match value {
            // A security label is often right already, and may not be set.
            Some(value) if new.get_xattr(name)?.as_ref() != Some(&value) => {
                new.set_xattr(name, &value)
            }
            _ => Ok(()),
        }
    }
}
