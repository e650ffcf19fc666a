//! Host files in which device code does not lie byte for byte: C source and bitcode.

use super::c_source::{self, Array};
use super::scan::{self, Findings, Pattern};
use super::{HostFile, HostKind, ReadOptions, bitcode, search};
use crate::codec;
use crate::container::{Extent, Format, Role};
use crate::error::{Error, ErrorKind, Result};
use crate::module::{self, Kind};
use crate::source::Source;

/// A shorter array is a constant in a program that looks for device code.
const SHORTEST_ARRAY: usize = 64;

impl HostFile {
    /// Whether the file is bitcode for a CPU. If so, its containers are added.
    pub(super) fn fill_from_host_bitcode(
        &mut self,
        head: &[u8],
        options: &ReadOptions,
    ) -> Result<bool> {
        if !bitcode::is_bitcode(head) {
            return Ok(false);
        }
        let file = read_whole(&self.source, options)?;
        let Some(processor) = bitcode::host_processor(&file) else {
            return Ok(false);
        };
        self.host = format!("LLVM bitcode for {processor}");
        self.kind = HostKind::Encoded;

        let mut findings = Findings::default();
        for bits in 0..u8::BITS {
            let shifted = Source::from_bytes(bitcode::shifted(&file, bits));
            let whole = Extent {
                file: &shifted,
                start: 0,
                end: shifted.len(),
                max_image_size: options.max_image_size,
            };
            scan::scan(whole, Pattern::CONTAINERS, &mut findings)?;
        }
        self.problems.append(&mut findings.damage);
        self.problems
            .extend(bitcode::check_whole(&file, findings.containers.len()).err());
        findings
            .containers
            .sort_by_key(|container| container.offset);
        for mut container in findings.containers {
            // With no sections to go by, each is taken for what a compiler would put there.
            container.role = match container.format {
                Format::LlvmOffload => Role::Relocatable,
                _ => search::role_when_registered(&container),
            };
            self.containers.push(container);
        }
        Ok(true)
    }

    /// Whether the file is text with device code in arrays. If so, that is added.
    pub(super) fn fill_from_c_source(
        &mut self,
        head: &[u8],
        options: &ReadOptions,
    ) -> Result<bool> {
        if head.contains(&0) || !has_device_array(&self.source)? {
            return Ok(false);
        }
        self.host = "C source".into();
        self.kind = HostKind::Encoded;

        let text = read_whole(&self.source, options)?;
        for array in c_source::arrays(&text).filter(holds_device_code) {
            self.add_array(array, options);
        }
        Ok(true)
    }

    fn add_array(&mut self, array: Array, options: &ReadOptions) {
        let subject = match &array.name {
            Some(name) => format!("the array {name}"),
            None => "an array".into(),
        };
        if array.is_cut {
            let error = Error::new(ErrorKind::Truncated, "does not end (truncated file?)");
            return self.problems.push(error.about(&subject));
        }
        let content = Self::read(Source::from_bytes(array.bytes), options);
        for problem in content.problems {
            self.problems.push(problem.about(&format!("in {subject},")));
        }
        for mut container in content.containers {
            container.role = Role::Embedded;
            container.section = array.name.as_deref().map(Into::into);
            self.containers.push(container);
        }
    }
}

/// Whether such an array starts anywhere in the text that opens `file`. `nvcc -cuda` puts its array
/// after megabytes of headers. Most text has none, so it is never held whole.
fn has_device_array(file: &Source) -> Result<bool> {
    const STEP: u64 = 256 << 10;
    /// Enough of an array's text to identify what it holds.
    const OVERLAP: u64 = 16 << 10;

    for start in (0..file.len()).step_by(STEP as usize) {
        let text = file.peek(start, STEP + OVERLAP)?;
        let first_nul = memchr::memchr(0, &text);
        let text = &text[..first_nul.unwrap_or(text.len())];
        if c_source::arrays(text).any(|array| holds_device_code(&array)) {
            return Ok(true);
        }
        if first_nul.is_some() {
            break;
        }
    }
    Ok(false)
}

fn read_whole(file: &Source, options: &ReadOptions) -> Result<Vec<u8>> {
    let size = file.len();
    codec::check_size(codec::Compression::None, size, size, options.max_image_size)?;
    Ok(file.read_all()?.into_owned())
}

/// SPIR-V and bitcode are left out, since in an array they are most often graphics shaders.
fn holds_device_code(array: &Array) -> bool {
    if array.bytes.len() < SHORTEST_ARRAY {
        return false;
    }
    let kind = module::identify(&array.bytes).map(|identity| identity.label.kind);
    search::starts_container(&array.bytes)
        || kind.is_some_and(|kind| !matches!(kind, Kind::Spirv | Kind::Bitcode))
}
