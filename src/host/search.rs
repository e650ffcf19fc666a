//! Finding a host's containers: in the known sections, through its wrappers, and by the scan.

use std::collections::HashMap;
use std::ops::Range;

use super::layout::{Layout, Pointer};
use super::scan::{self, Findings, Pattern};
use super::wrappers::{self, Record};
use super::{HostKind, ReadOptions};
use crate::bytes::{self, Fields};
use crate::container::{Container, Detail, Extent, Format, Image, PartialContainer, Role};
use crate::container::{bare, bundle, fatbin, legacy, offload};
use crate::elf;
use crate::error::{Error, Result};
use crate::module::Kind;

pub(super) fn starts_container(head: &[u8]) -> bool {
    head.starts_with(fatbin::MAGIC)
        || head.starts_with(bundle::MAGIC)
        || head.starts_with(offload::MAGIC)
        || bundle::starts_compressed_bundle(head)
}

/// Reads the container that starts `extent`, whatever its format.
fn read_container(extent: Extent<'_>) -> Result<PartialContainer> {
    let head = extent
        .file
        .peek(extent.start, extent.len().min(bundle::MAGIC.len() as u64))?;
    let container = if head.starts_with(fatbin::MAGIC) {
        return fatbin::read(extent);
    } else if head.starts_with(bundle::MAGIC) {
        bundle::read::plain(extent)?
    } else if head.starts_with(bundle::COMPRESSED_MAGIC) {
        bundle::read::compressed(extent)?
    } else if head.starts_with(offload::MAGIC) {
        offload::read(extent)?
    } else if head.starts_with(elf::MAGIC) {
        bare::read_elf(extent)?
    } else {
        let magic = head.big_endian_u32_at(0);
        return Err(Error::damaged(format!(
            "starts with {magic:08x}, which is not the magic number of any container"
        )));
    };
    Ok(container.into())
}

/// The role of the containers in a section that is known to hold nothing else.
fn section_role(name: &str, host: HostKind) -> Option<Role> {
    // PE images cut section names to eight characters.
    match name {
        ".nv_fatbin" | ".nv_fatb" | "__nv_fatbin" | ".hip_fatbin" | ".hip_fat" => {
            Some(Role::Loadable)
        }
        "__nv_relfatbin" | "__nv_rel" => Some(Role::Relocatable),
        ".llvm.offloading" if host == HostKind::Object => Some(Role::Relocatable),
        ".llvm.offloading" => Some(Role::Loadable),
        _ => None,
    }
}

/// False for the sections of a linked ELF file that hold the host's code, or a tool's tables.
fn may_be_data(name: &str) -> bool {
    const TOOLS_PREFIXES: &[&str] = &[".debug_", ".rela.", ".eh_frame", ".gnu.", ".dyn"];

    let is_table = matches!(name, ".symtab" | ".strtab" | ".gcc_except_table");
    name != ".text" && !is_table && !TOOLS_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Where a registration record was found.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FoundIn {
    /// It is surely a record, so one that leads nowhere is damage.
    WrapperSection,
    /// It may be other data that happens to look like one.
    Scan,
}

pub(super) struct Search<'a> {
    layout: &'a Layout<'a>,
    options: &'a ReadOptions,
    containers: &'a mut Vec<Container>,
    problems: &'a mut Vec<Error>,
    /// What has been read, sound or not, and so need not be scanned.
    covered: Vec<Range<u64>>,
    /// Whether the scan saw PTX that only a deep search reads.
    pub has_unread_ptx: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        layout: &'a Layout<'a>,
        options: &'a ReadOptions,
        containers: &'a mut Vec<Container>,
        problems: &'a mut Vec<Error>,
    ) -> Self {
        Self {
            layout,
            options,
            containers,
            problems,
            covered: Vec::new(),
            has_unread_ptx: false,
        }
    }

    fn extent(&self, range: Range<u64>) -> Extent<'a> {
        Extent {
            file: self.layout.file,
            start: range.start,
            end: range.end,
            max_image_size: self.options.max_image_size,
        }
    }

    /// Containers that need no scan come first, so that their numbers do not depend on the options.
    pub fn read_host(&mut self, host: HostKind) -> Result<()> {
        let layout = self.layout;
        for section in &layout.sections {
            if let Some(role) = section_role(&section.name, host) {
                self.read_sequence(section.range(), role)?;
            }
        }
        self.read_bundle_sections()?;

        let mut records = Vec::new();
        for section in &layout.sections {
            if wrappers::is_wrapper_section(section.name.as_bytes()) {
                let offsets = wrappers::offsets(layout, section)?;
                if offsets.is_empty() {
                    let error = Error::damaged("holds no registration wrapper");
                    self.report_unless_explained(error.within(&section.name, section.offset));
                }
                records.extend(offsets);
                self.covered.push(section.range());
            }
        }
        self.follow_records(&records, FoundIn::WrapperSection)?;

        if self.options.scan {
            let mut patterns = Pattern::USUAL.to_vec();
            if self.options.is_at_run_time && !self.options.deep {
                patterns.retain(|&pattern| pattern != Pattern::PtxPlace);
                patterns.push(Pattern::Ptx);
                let not_data = layout
                    .sections
                    .iter()
                    .filter(|section| !may_be_data(&section.name));
                self.covered.extend(not_data.map(|section| section.range()));
            }
            let places = self.scan_gaps(&patterns)?;
            self.follow_records(&places.wrappers, FoundIn::Scan)?;
            self.has_unread_ptx = !self.options.deep && self.is_any_ptx(&places.ptx);
        }
        if self.options.deep {
            self.scan_gaps(Pattern::DEEP)?;
        }
        for container in self.containers.iter_mut() {
            container.section = layout
                .section_at(container.offset)
                .map(|section| section.name.clone());
        }
        Ok(())
    }

    /// Reads a range that holds only containers and zeros. After damage, it scans for sound ones.
    pub fn read_sequence(&mut self, range: Range<u64>, role: Role) -> Result<()> {
        self.covered.push(range.clone());
        let first = self.containers.len();
        if let Some(after_damage) = self.read_until_damage(range.clone())? {
            let mut findings = Findings::default();
            scan::scan(
                self.extent(after_damage..range.end),
                Pattern::CONTAINERS,
                &mut findings,
            )?;
            self.containers.append(&mut findings.containers);
        }
        let mut next_start = range.end;
        for container in self.containers[first..].iter_mut().rev() {
            container.role = role;
            container.spare_size = next_start.saturating_sub(container.offset + container.size);
            next_start = container.offset;
        }
        Ok(())
    }

    /// If there is damage, gives the offset from which to look for more.
    fn read_until_damage(&mut self, mut range: Range<u64>) -> Result<Option<u64>> {
        while let Some(start) = self.first_nonzero(range.clone())? {
            let name = format!("container {}", self.containers.len());
            let read = match read_container(self.extent(start..range.end)) {
                Ok(read) => read,
                Err(error) => {
                    self.problems.push(error.within(&name, start));
                    return Ok(Some(start + 1));
                }
            };
            range.start = start + read.container.size;
            let last_image = read.container.images.last().map(stored_range);
            self.containers.push(read.container);
            if let Some(error) = read.damage {
                self.problems.push(error.within(&name, start));
                return Ok(Some(last_image.map_or(start + 1, |image| image.end)));
            }
        }
        Ok(None)
    }

    fn first_nonzero(&self, mut range: Range<u64>) -> Result<Option<u64>> {
        const LARGEST_READ: u64 = 256 << 10;

        // There are usually no zeros at all, and megabytes after pruning, so the reads grow.
        let mut read_size = 16;
        while !range.is_empty() {
            let chunk = self
                .layout
                .file
                .read(range.start, read_size.min(range.end - range.start))?;
            if let Some(distance) = chunk.iter().position(|&byte| byte != 0) {
                return Ok(Some(range.start + distance as u64));
            }
            range.start += chunk.len() as u64;
            read_size = (read_size * 16).min(LARGEST_READ);
        }
        Ok(None)
    }

    /// An object built with `-fgpu-rdc` has one section for each target, named after its ID.
    fn read_bundle_sections(&mut self) -> Result<()> {
        let mut images = Vec::new();
        for section in &self.layout.sections {
            if let Some(id) = section.name.as_bytes().strip_prefix(bundle::MAGIC)
                && let Some(image) =
                    bundle::read::plain_image(&bytes::text(id), self.extent(section.range()))?
            {
                images.push(image);
                self.covered.push(section.range());
            }
        }
        if let Some(first) = images.first() {
            let size = images.iter().map(Image::stored_size).sum();
            let mut container = Container::new(
                Format::OffloadBundle,
                first.offset(),
                size,
                images,
                Detail::None,
            );
            container.role = Role::Relocatable;
            self.containers.push(container);
        }
        Ok(())
    }

    /// Adds the containers in what is not yet covered, and gives the places of other things.
    fn scan_gaps(&mut self, patterns: &[Pattern]) -> Result<Findings> {
        let mut findings = Findings::default();
        for gap in scan::gaps(self.covered.clone(), self.layout.file.len()) {
            scan::scan(self.extent(gap), patterns, &mut findings)?;
        }
        for container in std::mem::take(&mut findings.containers) {
            self.add(container);
        }
        // patchelf leaves scraps of old content between sections, where no program looks.
        let is_scrap = |error: &Error| {
            error
                .offset()
                .is_some_and(|offset| self.layout.is_between_sections(offset))
        };
        findings.damage.retain(|error| !is_scrap(error));
        self.problems.append(&mut findings.damage);
        Ok(findings)
    }

    /// Whether PTX that no container owns starts at one of `offsets`, which are in order.
    fn is_any_ptx(&self, offsets: &[u64]) -> bool {
        // A compiler holds many templates that define nothing, and each may take long to refute.
        const MOST_ATTEMPTS: usize = 64;

        let gaps = scan::gaps(self.covered.clone(), self.layout.file.len());
        let in_gaps = offsets.iter().filter_map(|&offset| {
            let gap = gaps.get(gaps.partition_point(|gap| gap.end <= offset))?;
            gap.contains(&offset).then(|| self.extent(offset..gap.end))
        });
        in_gaps
            .filter(|&extent| bare::starts_ptx(extent))
            .take(MOST_ATTEMPTS)
            .any(|extent| bare::read_ptx_string(extent, extent.start).is_some())
    }

    /// Gives the container's number.
    fn add(&mut self, container: Container) -> usize {
        self.covered
            .push(container.offset..container.offset + container.size);
        self.containers.push(container);
        self.containers.len() - 1
    }

    /// Gives containers the roles that their wrappers imply, and reads the other records.
    fn follow_records(&mut self, offsets: &[u64], found_in: FoundIn) -> Result<()> {
        if !self.layout.has_plain_pointers {
            return Ok(());
        }
        let mut number_by_offset = HashMap::new();
        for (number, container) in self.containers.iter().enumerate() {
            number_by_offset.insert(container.offset, number);
        }

        let fixups = wrappers::fixups(self.layout, offsets);
        for &offset in offsets {
            let record = match wrappers::read(self.layout, offset, &fixups) {
                Ok(Some(record)) => record,
                Err(error) if found_in == FoundIn::WrapperSection => return Err(error),
                Ok(None) | Err(_) => continue,
            };
            match record {
                Record::Wrapper {
                    target: Pointer::External,
                    ..
                } => {}
                Record::Wrapper {
                    target,
                    is_device_link,
                } => match self.container_at(target, found_in, &mut number_by_offset) {
                    Some(number) => {
                        let container = &mut self.containers[number];
                        container.is_device_linked |= is_device_link;
                        container.is_for_tile |= wrappers::is_for_tile(self.layout, offset);
                        container.role = role_when_registered(container);
                    }
                    None if found_in == FoundIn::WrapperSection => {
                        self.report_stray_wrapper(offset)
                    }
                    None if self.layout.sections.is_empty() && self.has_lost_container(target) => {
                        self.report_stray_wrapper(offset)
                    }
                    None => {}
                },
                Record::Legacy => self.read_descriptor(offset),
                Record::Kpack => {
                    let mut container =
                        Container::new(Format::OffloadBundle, offset, 0, Vec::new(), Detail::Kpack);
                    container.role = Role::Loadable;
                    self.containers.push(container);
                }
            }
        }
        Ok(())
    }

    /// The number of the container that a wrapper names. It may lie outside the known sections.
    fn container_at(
        &mut self,
        target: Pointer,
        found_in: FoundIn,
        number_by_offset: &mut HashMap<u64, usize>,
    ) -> Option<usize> {
        let Pointer::File(offset) = target else {
            return None;
        };
        if found_in == FoundIn::WrapperSection && !number_by_offset.contains_key(&offset) {
            let read = read_container(self.extent(offset..self.layout.file.len())).ok()?;
            let number = self.add(read.into_sound().ok()?);
            number_by_offset.insert(offset, number);
        }
        number_by_offset.get(&offset).copied()
    }

    /// Whether a pointer is null, or leads into the file and to no sound container.
    fn has_lost_container(&self, target: Pointer) -> bool {
        let Pointer::File(offset) = target else {
            return target == Pointer::Null;
        };
        let read = read_container(self.extent(offset..self.layout.file.len()));
        read.and_then(PartialContainer::into_sound).is_err()
    }

    fn report_stray_wrapper(&mut self, offset: u64) {
        let error = Error::damaged(
            "points at no container, so the program cannot load it \
             (was a section moved, as old patchelf does?)",
        );
        self.report_unless_explained(error.within("the registration wrapper", offset));
    }

    /// Where a container or a table was already found damaged, a wrapper has nothing to add.
    fn report_unless_explained(&mut self, problem: Error) {
        if self.problems.is_empty() {
            self.problems.push(problem);
        }
    }

    fn read_descriptor(&mut self, offset: u64) {
        match legacy::read::descriptor(self.layout, offset, self.options.max_image_size) {
            Ok(mut container) => {
                self.covered
                    .extend(container.images.iter().map(stored_range));
                container.role = Role::Loadable;
                self.containers.push(container);
            }
            Err(error) => {
                let name = format!("container {}", self.containers.len());
                self.problems.push(error.within(&name, offset));
            }
        }
    }
}

fn stored_range(image: &Image) -> Range<u64> {
    image.offset()..image.offset() + image.stored_size()
}

pub(super) fn role_when_registered(container: &Container) -> Role {
    match container.role {
        // `-rdc` code has wrappers too. With no section name to go by, its content tells.
        Role::Embedded if !container.is_device_linked && is_unlinked(&container.images) => {
            Role::Relocatable
        }
        Role::Embedded => Role::Loadable,
        known => known,
    }
}

fn is_unlinked(images: &[Image]) -> bool {
    let first_of = |kind| images.iter().find(|image| image.kind() == kind);
    if let Some(cubin) = first_of(Kind::Cubin) {
        return cubin.is_relocatable() == Ok(true);
    }
    if let Some(ptx) = first_of(Kind::Ptx) {
        let options = ptx
            .entry()
            .and_then(|entry| entry.options())
            .unwrap_or_default();
        return bytes::text(options).contains("--compile-only");
    }
    !images.is_empty() && images.iter().all(|image| image.kind() == Kind::LtoIr)
}
