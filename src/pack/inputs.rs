//! Sorting what is to be packed into loose images and whole containers.

use std::path::{Path, PathBuf};

use crate::arch::Sm;
use crate::container::{Container, Format, Image, Role};
use crate::error::{Error, Result};
use crate::host::HostKind;
use crate::input::{InputFile, Task};
use crate::location::Location;
use crate::module::{Kind, Label};
use crate::output;
use crate::session::Session;

/// A file, directory or archive to pack.
#[derive(Clone, Debug)]
pub struct Input {
    pub(super) path: PathBuf,
    pub(super) label: Option<StatedLabel>,
}

/// The `sm_90` of `sm_90=k.cubin`.
#[derive(Clone, Debug)]
pub(super) struct StatedLabel {
    text: String,
    pub sm: Sm,
}

impl Input {
    /// An input whose targets are read from its content.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            label: None,
        }
    }

    /// A path, or `LABEL=PATH` as in `sm_100f=k.cubin`, which states a target that the content must
    /// agree with. A file that really has such a name is taken as it is.
    pub fn parse(argument: &Path) -> Self {
        if !argument.exists()
            && let Some((label, path)) = argument.to_str().and_then(|text| text.split_once('='))
            && let Some(sm) = target_in_label(label)
        {
            return Self {
                path: path.into(),
                label: Some(StatedLabel {
                    text: label.to_ascii_lowercase(),
                    sm,
                }),
            };
        }
        Self::new(argument)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The loose images that it is, or the images of its one container.
    pub(crate) fn read_images(&self, session: &Session) -> Result<Vec<Loose>> {
        let task = Task::new(session, &[&self.path]);
        let mut inputs = Inputs::default();
        task.for_each_binary(|binary| {
            for file in binary.files() {
                task.ok_or_report(file.location(), inputs.add(file, self.label.as_ref()));
            }
        });
        task.require_no_problems()?;

        let images = inputs.units.pop().map(Unit::into_images);
        let fault = match images {
            _ if !inputs.units.is_empty() => "it has several containers; extract the images to use",
            Some(images) if !images.is_empty() => return Ok(images),
            _ => "it is no cubin, PTX or other image, and holds none",
        };
        Err(Error::invalid(fault).in_path(&self.path))
    }
}

fn target_in_label(label: &str) -> Option<Sm> {
    let label = label.to_ascii_lowercase();
    Sm::from_label(&label).or(Sm::parse(label.strip_prefix("tile_").unwrap_or(&label)))
}

impl StatedLabel {
    /// `90` and `sm_90` suit any kind. `compute_90`, `lto_90` and `tile_90` name theirs.
    fn check_kind(&self, kind: Kind) -> Result<()> {
        let names_kind = self.text.contains('_') && !self.text.starts_with("sm_");
        if names_kind && self.text != Label::nvidia(kind, self.sm).to_string() {
            return Err(Error::invalid(format!(
                "holds {}, which contradicts the label {}",
                kind.name(),
                self.text
            )));
        }
        Ok(())
    }
}

/// An image that is a file of its own.
pub(crate) struct Loose {
    pub location: Location,
    pub image: Image,
    pub stated: Option<Sm>,
}

/// What becomes one container of the output.
pub(super) enum Unit {
    Loose(Vec<Loose>),
    Container(Location, Box<Container>),
}

impl Unit {
    /// Those of a container keep their targets.
    fn into_images(self) -> Vec<Loose> {
        match self {
            Self::Loose(all) => all,
            Self::Container(location, container) => {
                let loosen = |image: &Image| Loose {
                    location: location.clone(),
                    image: image.clone(),
                    stated: image.sm(),
                };
                container.images().iter().map(loosen).collect()
            }
        }
    }

    /// Each with its file.
    pub fn images(&self) -> Vec<(&Location, &Image)> {
        match self {
            Self::Loose(all) => all
                .iter()
                .map(|loose| (&loose.location, &loose.image))
                .collect(),
            Self::Container(location, container) => container
                .images()
                .iter()
                .map(|image| (location, image))
                .collect(),
        }
    }
}

/// The loose images stand where the first of them was given. All is held in memory, since there may
/// be more files than can be open at once.
#[derive(Default)]
pub(super) struct Inputs {
    pub units: Vec<Unit>,
}

impl Inputs {
    pub fn read(task: &Task<'_>, given: &[Input], output: &Path) -> Result<Self> {
        let mut inputs = Self::default();
        task.for_each_binary(|binary| {
            for file in binary.files() {
                // A directory that is packed into itself must not take in its earlier result.
                if !output::is_same_file(file.location().path(), output) {
                    task.ok_or_report(
                        file.location(),
                        inputs.add(file, given[binary.path_index()].label.as_ref()),
                    );
                }
            }
        });
        for path in task.reading().paths_without_device_code() {
            task.report(Error::invalid("no device code to pack").in_path(path));
        }
        task.require_no_problems()?;
        if inputs.units.is_empty() {
            return Err(Error::invalid(
                "no device code to pack, apart from the output itself",
            ));
        }
        Ok(inputs)
    }

    pub fn images(&self) -> impl Iterator<Item = (&Location, &Image)> {
        self.units.iter().flat_map(Unit::images)
    }

    fn add(&mut self, file: &InputFile, label: Option<&StatedLabel>) -> Result<()> {
        let location = file.location().clone();
        if let Some(image) = loose_image(file) {
            if let Some(label) = label {
                label.check_kind(image.kind())?;
            }
            let stated = label
                .map(|label| label.sm)
                .or_else(|| target_in_name(&location, image));
            self.add_loose(Loose {
                location,
                image: image.in_memory()?,
                stated,
            });
            return Ok(());
        }

        let containers = file.host().containers();
        let has_registered = containers
            .iter()
            .any(|container| container.role() != Role::Embedded);
        for container in containers {
            if container.role() == Role::Embedded && has_registered {
                continue;
            }
            if let (Format::Bare, [image]) = (container.format(), container.images()) {
                self.add_loose(Loose {
                    location: location.clone(),
                    image: image.in_memory()?,
                    stated: label.map(|label| label.sm),
                });
                continue;
            }
            if let Some(label) = label {
                return Err(Error::invalid(format!(
                    "is a container, so it cannot take the label {}",
                    label.text
                )));
            }
            for image in container.images() {
                image.verify(&mut Vec::new())?;
            }
            self.units.push(Unit::Container(
                location.clone(),
                Box::new(container.in_memory()?),
            ));
        }
        Ok(())
    }

    fn add_loose(&mut self, loose: Loose) {
        for unit in &mut self.units {
            if let Unit::Loose(all) = unit {
                return all.push(loose);
            }
        }
        self.units.push(Unit::Loose(vec![loose]));
    }
}

/// The image that is all of `file`.
fn loose_image(file: &InputFile) -> Option<&Image> {
    let [container] = file.host().containers() else {
        return None;
    };
    let [image] = container.images() else {
        return None;
    };
    // `extract` writes an obfuscated image as a fatbin of its own.
    let is_wrapped = file.host().kind() == HostKind::Containers && !image.is_decodable();
    (container.format() == Format::Bare || is_wrapped).then_some(image)
}

/// LTO-IR does not record `f`, nor Tile IR its target. The name that `extract` gave the file does.
fn target_in_name(location: &Location, image: &Image) -> Option<Sm> {
    let prefix = match image.kind() {
        Kind::LtoIr => "lto_",
        Kind::TileIr => "tile_",
        _ => return None,
    };
    let named = location
        .file_name()
        .rsplit('.')
        .find_map(|part| Sm::parse(part.strip_prefix(prefix)?))?;
    let agrees = image
        .sm()
        .is_none_or(|held| held == Sm::plain(named.number));
    agrees.then_some(named)
}
