//! Finding a host's containers: in the known sections, through its wrappers, and by scanning the rest.

use std::collections::HashMap;
use std::ops::Range;

use super::ReadOptions;
use super::layout::{Layout, Pointer};
use super::scan::{self, Findings, Pattern};
use super::wrappers::{self, Record};
use crate::bytes::Fields;
use crate::container::image::{Image, Kind, Payload};
use crate::container::{
    Container, Detail, Format, PartialContainer, Role, bare, bundle, fatbin, legacy, offload,
};
use crate::elf;
use crate::error::{Error, Result};

pub(super) fn starts_container(head: &[u8]) -> bool {
    let is_compressed_bundle =
        head.starts_with(bundle::COMPRESSED_MAGIC) && head.get(5) == Some(&0);
    is_compressed_bundle
        || [fatbin::MAGIC, bundle::MAGIC, offload::MAGIC]
            .iter()
            .any(|magic| head.starts_with(magic))
}

/// The role of the containers in a section that is known to hold nothing else.
fn section_role(name: &str, is_object: bool) -> Option<Role> {
    match name {
        ".nv_fatbin" | ".nv_fatb" | "__nv_fatbin" | ".hip_fatbin" | ".hip_fat" => {
            Some(Role::Loadable)
        }
        "__nv_relfatbin" | "__nv_rel" => Some(Role::Relocatable),
        ".llvm.offloading" => Some(if is_object {
            Role::Relocatable
        } else {
            Role::Loadable
        }),
        _ => None,
    }
}

pub(super) struct Search<'a> {
    layout: &'a Layout<'a>,
    options: &'a ReadOptions,
    pub containers: Vec<Container>,
    pub problems: Vec<Error>,
    /// What has been read, sound or not, and so need not be scanned.
    covered: Vec<Range<u64>>,
}

impl<'a> Search<'a> {
    pub fn new(layout: &'a Layout<'a>, options: &'a ReadOptions) -> Self {
        Self {
            layout,
            options,
            containers: Vec::new(),
            problems: Vec::new(),
            covered: Vec::new(),
        }
    }

    /// Containers that need no scan come first, so that their numbers do not depend on the options.
    pub fn host(&mut self, is_object: bool) -> Result<()> {
        let layout = self.layout;
        for section in &layout.sections {
            if let Some(role) = section_role(&section.name, is_object) {
                self.sequence(section.offset..section.end(), role)?;
            }
        }
        self.bundle_sections()?;
        let mut records = Vec::new();
        for section in layout
            .sections
            .iter()
            .filter(|section| wrappers::is_wrapper_section(section))
        {
            records.extend(wrappers::offsets(layout, section)?);
            self.covered.push(section.offset..section.end());
        }
        self.follow(&records, true)?;
        if self.options.scan {
            let records = self.scan_gaps(scan::USUAL)?;
            self.follow(&records, false)?;
        }
        if self.options.deep {
            self.scan_gaps(scan::DEEP)?;
        }
        for container in &mut self.containers {
            container.section = layout
                .section_at(container.offset)
                .map(|section| section.name.clone());
        }
        Ok(())
    }

    /// Reads a span that holds only containers and zeros. After damage, it carries on at the next sound container.
    pub fn sequence(&mut self, span: Range<u64>, role: Role) -> Result<()> {
        self.covered.push(span.clone());
        let (first, mut offset) = (self.containers.len(), span.start);
        while let Some(start) = self.skip_zeros(offset, span.end)? {
            let label = format!("container {}", self.containers.len());
            let damage = match self.container_at(start, span.end) {
                Ok(PartialContainer { container, damage }) => {
                    let last_image = container
                        .images
                        .last()
                        .map(|image| image.offset() + image.stored_size());
                    offset = if damage.is_some() {
                        last_image.unwrap_or(start + 1)
                    } else {
                        start + container.size
                    };
                    self.containers.push(container);
                    damage
                }
                Err(error) => {
                    offset = start + 1;
                    Some(error)
                }
            };
            if let Some(error) = damage {
                self.problems.push(error.within(&label, start));
                let patterns = [
                    Pattern::Fatbin,
                    Pattern::Bundle,
                    Pattern::CompressedBundle,
                    Pattern::Offload,
                ];
                let mut findings = Findings::default();
                scan::scan(
                    self.layout.file,
                    offset.min(span.end)..span.end,
                    &patterns,
                    self.options.max_image_size,
                    &mut findings,
                )?;
                self.containers.append(&mut findings.containers);
                break;
            }
        }
        self.containers[first..]
            .iter_mut()
            .for_each(|container| container.role = role);
        Ok(())
    }

    fn skip_zeros(&self, mut offset: u64, end: u64) -> Result<Option<u64>> {
        let mut step = 16;
        while offset < end {
            let chunk = self.layout.file.read(offset, step.min(end - offset))?;
            if let Some(at) = chunk.iter().position(|&byte| byte != 0) {
                return Ok(Some(offset + at as u64));
            }
            offset += chunk.len() as u64;
            step = (step * 16).min(1 << 18);
        }
        Ok(None)
    }

    fn container_at(&self, offset: u64, end: u64) -> Result<PartialContainer> {
        let (file, limit) = (self.layout.file, self.options.max_image_size);
        match &*file.peek(offset, 24.min(end.saturating_sub(offset)))? {
            head if head.starts_with(fatbin::MAGIC) => fatbin::read(file, offset, end, limit),
            head if head.starts_with(bundle::MAGIC) => {
                bundle::read(file, offset, end, limit).map(Into::into)
            }
            head if head.starts_with(bundle::COMPRESSED_MAGIC) => {
                bundle::read_compressed(file, offset, end, limit).map(Into::into)
            }
            head if head.starts_with(offload::MAGIC) => {
                offload::read(file, offset, end, limit).map(Into::into)
            }
            head if head.starts_with(elf::MAGIC) => {
                bare::read_elf(file, offset, end, limit).map(Into::into)
            }
            head => Err(Error::new(format!(
                "starts with {:08x}, which is no container's magic",
                head.u32_at(0).swap_bytes()
            ))),
        }
    }

    /// An object built with `-fgpu-rdc` has one section for each target, named after it.
    fn bundle_sections(&mut self) -> Result<()> {
        let mut images = Vec::new();
        for section in &self.layout.sections {
            let id = section
                .name
                .as_bytes()
                .strip_prefix(bundle::MAGIC)
                .map(crate::bytes::text);
            if let Some(id) = id.filter(|id| !bundle::is_host(id)) {
                let payload = Payload::plain(
                    self.layout.file,
                    section.offset,
                    section.size,
                    self.options.max_image_size,
                )?;
                images.push(bundle::labelled(
                    &id,
                    payload.clone(),
                    &payload.stored.peek(0, 1024)?,
                ));
                self.covered.push(section.offset..section.end());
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

    fn scan_gaps(&mut self, patterns: &[Pattern]) -> Result<Vec<u64>> {
        let mut findings = Findings::default();
        for gap in scan::gaps(self.covered.clone(), self.layout.file.len()) {
            scan::scan(
                self.layout.file,
                gap,
                patterns,
                self.options.max_image_size,
                &mut findings,
            )?;
        }
        findings
            .containers
            .into_iter()
            .for_each(|container| self.add(container));
        Ok(findings.wrappers)
    }

    fn add(&mut self, container: Container) {
        self.covered
            .push(container.offset..container.offset + container.size);
        self.containers.push(container);
    }

    /// Gives containers the roles that their wrappers imply. `is_certain` says that the records are in a
    /// wrapper section, so that one which leads nowhere is damage and not a coincidence.
    fn follow(&mut self, records: &[u64], is_certain: bool) -> Result<()> {
        if !self.layout.has_plain_pointers {
            return Ok(());
        }
        let mut by_offset: HashMap<u64, usize> = self
            .containers
            .iter()
            .map(Container::offset)
            .zip(0..)
            .collect();
        for &offset in records {
            let record = wrappers::read(self.layout, offset);
            match if is_certain {
                record?
            } else {
                record.unwrap_or(None)
            } {
                Some(Record::Wrapper {
                    target: Pointer::File(target),
                    is_device_link,
                }) if is_certain || by_offset.contains_key(&target) => {
                    match by_offset
                        .get(&target)
                        .copied()
                        .or_else(|| self.add_at(target))
                    {
                        Some(index) => {
                            by_offset.insert(target, index);
                            register(&mut self.containers[index], is_device_link);
                        }
                        None => self.stray_wrapper(offset),
                    }
                }
                Some(Record::Wrapper { target, .. })
                    if is_certain && target != Pointer::External =>
                {
                    self.stray_wrapper(offset)
                }
                Some(Record::Legacy) => self.descriptor(offset),
                Some(Record::Kpack) => {
                    let container =
                        Container::new(Format::OffloadBundle, offset, 0, Vec::new(), Detail::Kpack);
                    self.containers.push(Container {
                        role: Role::Loadable,
                        ..container
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads the container that a wrapper names outside the known sections, and gives its number.
    fn add_at(&mut self, offset: u64) -> Option<usize> {
        let sound = self
            .container_at(offset, self.layout.file.len())
            .ok()
            .filter(|read| read.damage.is_none())?;
        self.add(sound.container);
        Some(self.containers.len() - 1)
    }

    fn stray_wrapper(&mut self, offset: u64) {
        // Where a container was already found damaged, its wrapper has nothing to add.
        if self.problems.is_empty() {
            let cause = "points at no container, so the program cannot load it (was a section moved, as old patchelf does?)";
            self.problems
                .push(Error::new(cause).within("the registration wrapper", offset));
        }
    }

    fn descriptor(&mut self, offset: u64) {
        match legacy::read(self.layout, offset, self.options.max_image_size) {
            Ok(container) => {
                self.covered.extend(
                    container
                        .images
                        .iter()
                        .map(|image| image.offset()..image.offset() + image.stored_size()),
                );
                self.containers.push(Container {
                    role: Role::Loadable,
                    ..container
                });
            }
            Err(error) => self
                .problems
                .push(error.within(&format!("container {}", self.containers.len()), offset)),
        }
    }
}

fn register(container: &mut Container, is_device_link: bool) {
    container.is_device_linked |= is_device_link;
    if container.role == Role::Embedded {
        // `-rdc` code has wrappers too. With no section name to go by, its content tells.
        let is_unlinked = |image: &Image| match image.kind {
            Kind::Cubin => image
                .head()
                .is_ok_and(|head| head.u16_at(16) == elf::ET_REL),
            Kind::Ptx => image
                .entry()
                .and_then(|entry| entry.options())
                .is_some_and(|options| memchr::memmem::find(options, b"--compile-only").is_some()),
            _ => false,
        };
        let is_only_ir = !container.images.is_empty()
            && container
                .images
                .iter()
                .all(|image| image.kind == Kind::LtoIr);
        let first_of = |kind| container.images.iter().find(|image| image.kind == kind);
        let is_relocatable = is_only_ir
            || first_of(Kind::Cubin)
                .or(first_of(Kind::Ptx))
                .is_some_and(is_unlinked);
        container.role = if is_relocatable && !is_device_link {
            Role::Relocatable
        } else {
            Role::Loadable
        };
    }
}
