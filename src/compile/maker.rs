//! Carries out one cure, with what ptxas has already given.

use super::build::{Builder, Failure};
use super::jobs::{Built, Key};
use super::{Cubin, Making};
use crate::arch::{Gpu, MinDriver};
use crate::codec::Compression;
use crate::container::fatbin::write::EntryBuilder;
use crate::container::{Container, Image};
use crate::coverage::Hindrance;
use crate::coverage::cure::{Compilation, Cure, LinkInput, Linking};
use crate::error::Error;
use crate::input::{ContainerRef, ImageRef};
use crate::module::{Kind, Label};
use crate::output;
use crate::select::Outcome;
use crate::toolchain::CompiledBy;

pub(super) struct Maker<'a> {
    pub builder: Builder<'a>,
    pub built: Built,
}

/// A cubin for the report, and the image itself unless nothing is compiled.
pub(super) struct Made {
    pub cubin: Cubin,
    pub image: Option<Image>,
}

impl Maker<'_> {
    /// `None` where the container at `position` gains nothing itself.
    pub fn carry_out(
        &self,
        containers: &[ContainerRef<'_>],
        position: usize,
        gpu: &Gpu,
        cure: &Cure,
    ) -> Result<Option<Made>, Failure> {
        let container = containers[position];
        let mut made = match cure {
            Cure::NotNeeded | Cure::WithDeviceLink { .. } => return Ok(None),
            Cure::Impossible(hindrance) => return Err(Failure::Hindered(hindrance.clone())),
            Cure::Compile(compilation) => self.compiled(container, gpu, *compilation)?,
            Cure::Recompress { image } => self.recompressed(container.image(*image), gpu)?,
            Cure::Link(linking) => self.linked(container, containers, gpu, linking)?,
        };
        if let Some(image) = &made.image {
            made.cubin.size = Some(image.stored_size());
            made.cubin.min_driver = self.confirm(&container, gpu, image)?;
        }
        Ok(Some(made))
    }

    fn compiled(
        &self,
        container: ContainerRef<'_>,
        gpu: &Gpu,
        compilation: Compilation,
    ) -> Result<Made, Failure> {
        let label = Label::nvidia(Kind::Cubin, compilation.target);
        let ptx = container.image(compilation.index);
        let mut cubin = Cubin::new(container, gpu, label, ptx.label(), Making::Compiled);
        cubin.toolkits = Some(compilation.toolkits);
        let mut image = None;
        if let Some((compiled, compiled_by)) = self.fetch(&container, compilation)? {
            cubin.compiled_by = Some(compiled_by);
            image = Some(compiled);
        }
        Ok(Made { cubin, image })
    }

    /// `None` if nothing is compiled.
    fn fetch(
        &self,
        container: &Container,
        compilation: Compilation,
    ) -> Result<Option<(Image, CompiledBy)>, Failure> {
        if !self.builder.options.writes() {
            return Ok(None);
        }
        match self.built.get(&Key::of(container, compilation)?) {
            Some(result) => result.clone().map(Some),
            None => Err(Error::invalid("it changed while its PTX was compiled").into()),
        }
    }

    fn recompressed(&self, old: ImageRef<'_>, gpu: &Gpu) -> Result<Made, Failure> {
        let label = old.label();
        let cubin = Cubin::new(
            old.container(),
            gpu,
            label.clone(),
            label,
            Making::Recompressed,
        );
        let mut image = None;
        if self.builder.options.writes() {
            let entry = EntryBuilder::from_image(&old)?.compress(Compression::Lz4)?;
            image = Some(entry.into_image()?);
        }
        Ok(Made { cubin, image })
    }

    fn linked(
        &self,
        link: ContainerRef<'_>,
        containers: &[ContainerRef<'_>],
        gpu: &Gpu,
        linking: &Linking,
    ) -> Result<Made, Failure> {
        let mut inputs = Vec::new();
        let mut sources = Vec::new();
        let mut compiled_by = None;
        for &(position, input) in &linking.inputs {
            let part = containers[position];
            let (index, cubin) = match input {
                LinkInput::Cubin(index) => (index, Some(part.image(index).get().clone())),
                LinkInput::Ptx(compilation) => {
                    let (cubin, by) = self.fetch(&part, compilation)?.unzip();
                    if compiled_by != Some(CompiledBy::Ptxas) {
                        compiled_by = by;
                    }
                    (compilation.index, cubin)
                }
            };
            sources.push(part.image(index));
            // nvlink names its inputs in messages.
            let name = format!(
                "{position}-{}.cubin",
                output::safe_file_name(&part.info().title())
            );
            inputs.extend(cubin.map(|cubin| (name, cubin)));
        }

        let ptx = sources.iter().find(|image| image.kind() == Kind::Ptx);
        let from = ptx.unwrap_or(&sources[0]);
        let label = Label::nvidia(Kind::Cubin, linking.target);
        let mut cubin = Cubin::new(link, gpu, label, from.label(), Making::Linked);
        cubin.toolkits = Some(linking.toolkits);
        cubin.compiled_by = compiled_by;
        if !self.builder.options.writes() {
            return Ok(Made { cubin, image: None });
        }

        let mut decoded = Vec::new();
        for (name, input) in inputs {
            decoded.push((name, input.decode()?));
        }
        let model = link.get().images.first().unwrap_or(from);
        let image = Some(self.builder.link(linking, &decoded, model)?);
        Ok(Made { cubin, image })
    }

    /// Fails unless the driver runs `image` on the GPU. Gives the oldest driver that does.
    fn confirm(
        &self,
        container: &Container,
        gpu: &Gpu,
        image: &Image,
    ) -> Result<Option<MinDriver>, Failure> {
        let alone = container.with_images(vec![image.clone()]);
        let query = self.builder.options.query(gpu).adapted_to(container);
        let selection = query.select(&alone)?;
        if selection.worst != Outcome::Native {
            let hindrance = Hindrance::WouldNotLoad(selection.why().clone());
            return Err(Failure::Hindered(hindrance));
        }
        Ok(selection.min_driver())
    }
}
