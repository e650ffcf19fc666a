//! A slip in naming the output must not cost a library or a wheel.

use std::fs::File;
use std::path::Path;

use object::FileKind;

use crate::elf::Header;
use crate::error::{Error, Result};
use crate::host::{archive, bitcode};
use crate::module::identify;
use crate::source::Source;

/// Enough to reach a PE file's second header.
const HEAD_SIZE: u64 = 4096;
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protected {
    HostBinary,
    Zip,
}

impl Protected {
    fn of(source: &Source) -> Option<Self> {
        let head = source.peek(0, HEAD_SIZE).ok()?;
        if head.starts_with(ZIP_MAGIC) {
            return Some(Self::Zip);
        }
        if bitcode::is_bitcode(&head) {
            let processor = bitcode::host_processor(&source.read_all().ok()?);
            return processor.map(|_| Self::HostBinary);
        }
        let is_binary = head.starts_with(archive::MAGIC) || FileKind::parse(&*head).is_ok();
        // Cubins and AMD code objects are ELF files too.
        (is_binary && identify(&head).is_none()).then_some(Self::HostBinary)
    }

    fn name(self) -> &'static str {
        match self {
            Self::HostBinary => "a host binary",
            Self::Zip => "a wheel or zip archive",
        }
    }
}

/// Fails if `destination` is a host binary or a zip archive, and `new` is something else.
pub(super) fn refuse_other_kind(destination: &Path, new: &File) -> Result<()> {
    let Some(old) = Source::open(destination)
        .ok()
        .and_then(|old| Protected::of(&old))
    else {
        return Ok(());
    };
    if Protected::of(&Source::from_file(new.try_clone()?)?) == Some(old) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} is {}, and the output is not; write to another file, or remove it first",
        destination.display(),
        old.name()
    )))
}

/// Fails if `destination` is a library or a program. An object is a host binary too, so it would
/// be let in their place.
pub(crate) fn refuse_object_over_program(destination: &Path) -> Result<()> {
    if !destination.is_file() {
        return Ok(());
    }
    let Ok(old) = Source::open(destination) else {
        return Ok(());
    };
    if Protected::of(&old) != Some(Protected::HostBinary) || is_object(&old) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} is a library or a program, and the output is an object; write to another file, or \
         remove it first",
        destination.display()
    )))
}

fn is_object(file: &Source) -> bool {
    let Ok(head) = file.peek(0, HEAD_SIZE) else {
        return false;
    };
    match FileKind::parse(&*head) {
        Ok(FileKind::Coff | FileKind::CoffBig) => true,
        _ => Header::parse(&head).is_ok_and(|header| header.is_relocatable()),
    }
}
