//! What an edit does to the program, and to each GPU.

use std::fmt;

use super::changes::{Changes, Step};
use super::incoming::{Incoming, is_for_linker};
use super::{Cause, Objection, interface, linkage};
use crate::arch::{Gpu, MinDriver};
use crate::container::{Container, Image};
use crate::coverage::{gpus_to_ask, is_loose};
use crate::demangle;
use crate::error::Result;
use crate::input::Binary;
use crate::location::Location;
use crate::module::ptx::Header;
use crate::module::{Kind, Label};
use crate::select::{Outcome, Query, Reason, Selection, link_unit};
use crate::text::join_truncated;

const NAMED_GPUS: usize = 4;
const NAMED_IMPORTS: usize = 3;

/// Something that an edit does and may not be meant to. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The kernels of this file's image, or those of the container, cannot be read.
    NotCompared(Location),
    /// A separately compiled image uses names that the container did not, which the link must find.
    #[non_exhaustive]
    NewImports {
        /// The new image's file.
        file: Location,
        /// The mangled names.
        names: Vec<String>,
    },
    /// The GPU that a new image is for takes one that the container had before.
    #[non_exhaustive]
    NotTaken {
        /// The GPU.
        gpu: Gpu,
        /// The new image.
        new: Label,
        /// What the GPU takes.
        taken: Label,
    },
    /// These GPUs had code in the container, and now have none.
    LosesGpus(Vec<Gpu>),
    /// These GPUs had machine code in the container, and now compile its PTX.
    NeedsJit(Vec<Gpu>),
    /// Some GPUs need a later driver for the container than they did.
    #[non_exhaustive]
    RaisesDriver {
        /// The GPUs.
        gpus: Vec<Gpu>,
        /// The oldest driver on which one of them ran it.
        before: MinDriver,
        /// The driver that they all need now.
        after: MinDriver,
    },
}

impl Warning {
    /// The name used in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotCompared(_) => "not-compared",
            Self::NewImports { .. } => "new-imports",
            Self::NotTaken { .. } => "not-taken",
            Self::LosesGpus(_) => "loses-gpus",
            Self::NeedsJit(_) => "needs-jit",
            Self::RaisesDriver { .. } => "raises-driver",
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |gpus: &[Gpu]| join_truncated(gpus, NAMED_GPUS);
        match self {
            Self::NotCompared(file) => write!(
                f,
                "{file}: not compared with the container, because the kernels of one of them \
                 cannot be read"
            ),
            Self::NewImports { file, names } => write!(
                f,
                "{file}: the device link now fails unless another source file defines {}",
                join_truncated(names.iter().map(|name| demangle::full(name)), NAMED_IMPORTS)
            ),
            Self::NotTaken { gpu, new, taken } => write!(
                f,
                "an {gpu} GPU takes the {taken} image, and not the new {new}"
            ),
            Self::LosesGpus(gpus) => {
                write!(f, "the container no longer has code for {}", list(gpus))
            }
            Self::NeedsJit(gpus) => write!(
                f,
                "the driver now compiles the container's PTX for {}",
                list(gpus)
            ),
            Self::RaisesDriver {
                gpus,
                before,
                after,
            } => write!(
                f,
                "the container's oldest driver rises from {} to {} for {}",
                before.number(),
                after.number(),
                list(gpus)
            ),
        }
    }
}

#[derive(Default)]
pub(super) struct Effects {
    pub objections: Vec<Objection>,
    pub warnings: Vec<Warning>,
}

impl Effects {
    /// `binary` is the one that holds the container.
    pub fn of(binary: &Binary, changes: &Changes<'_>) -> Result<Self> {
        let mut effects = Self::default();
        let after = changes.result();
        for step in &changes.steps {
            let (Some(incoming), Some(image)) = (step.incoming(), step.result()) else {
                continue;
            };
            let replaced = match step {
                Step::Replace(old, ..) => Some(*old),
                _ => None,
            };
            effects.check_stage(&changes.container, incoming)?;
            effects.check_ptx_version(incoming)?;
            effects.check_imports(&changes.container, incoming)?;
            effects.compare(&changes.container, incoming, replaced)?;
            if let Some(sm) = image.sm() {
                let gpu = Gpu::from_sm(sm.number);
                if is_linked_already(binary, changes, &gpu) {
                    effects.object(incoming, None, Cause::LinkIsDone(gpu));
                } else {
                    effects.check_taken(changes, &after, image.label(), gpu)?;
                }
            }
        }
        if after.images().is_empty() {
            effects.objections.push(Objection {
                file: None,
                name: None,
                cause: Cause::NoImageLeft,
            });
        } else {
            effects.compare_gpus(binary, changes, &after)?;
        }
        Ok(effects)
    }

    fn object(&mut self, incoming: &Incoming, name: Option<String>, cause: Cause) {
        let file = Some(incoming.location.clone());
        self.objections.push(Objection { file, name, cause });
    }

    fn check_stage(&mut self, container: &Container, incoming: &Incoming) -> Result<()> {
        if !incoming.is_at_stage_of(container)? {
            let cause = match incoming.is_relocatable {
                true => Cause::Relocatable,
                false => Cause::Linked,
            };
            self.object(incoming, None, cause);
        }
        Ok(())
    }

    fn check_ptx_version(&mut self, incoming: &Incoming) -> Result<()> {
        if incoming.label.kind == Kind::Ptx
            && incoming.image.is_decodable()
            && let Some(Header {
                version, target, ..
            }) = Header::parse(&incoming.image.decode()?)
            && let Some(needed) = target.first_ptx()
            && version < needed
        {
            self.object(
                incoming,
                None,
                Cause::PtxVersion {
                    version,
                    target,
                    needed,
                },
            );
        }
        Ok(())
    }

    fn check_imports(&mut self, container: &Container, incoming: &Incoming) -> Result<()> {
        let is_linked_later = is_for_linker(container)?;
        // The compiler that made loadable machine code has resolved its names.
        let is_unresolved = is_linked_later || incoming.label.kind == Kind::Ptx;
        let Some(module) = incoming.module.as_ref().filter(|_| is_unresolved) else {
            return Ok(());
        };
        let names = linkage::new_imports(container, &incoming.image, module)?;
        if !is_linked_later {
            for name in names {
                self.object(incoming, Some(name), Cause::Undefined);
            }
        } else if !names.is_empty() {
            self.warnings.push(Warning::NewImports {
                file: incoming.location.clone(),
                names: names.into_iter().collect(),
            });
        }
        Ok(())
    }

    fn compare(
        &mut self,
        container: &Container,
        incoming: &Incoming,
        replaced: Option<&Image>,
    ) -> Result<()> {
        let model = replaced.filter(|old| old.has_module());
        let model = model.or_else(|| incoming.model_in(container));
        let (Some(model), Some(module)) = (model, &incoming.module) else {
            let file = incoming.location.clone();
            self.warnings.push(Warning::NotCompared(file));
            return Ok(());
        };
        let old = model.module()?;
        let label = &incoming.label;
        for (name, cause) in interface::differences(container, model, &old, label, module)? {
            self.object(incoming, Some(name), cause);
        }
        if is_for_linker(container)? {
            for name in linkage::lost_exports(&old, module) {
                self.object(incoming, Some(name), Cause::MissingFunction);
            }
        }
        Ok(())
    }

    fn check_taken(
        &mut self,
        changes: &Changes<'_>,
        after: &Container,
        new: &Label,
        gpu: Gpu,
    ) -> Result<()> {
        if let Some(index) = select(after, &gpu)?.index()
            && changes.incoming_at(index).is_none()
            && let taken = after.images()[index].label()
            && taken != new
            && new.kind.has_selection_rules()
        {
            let (new, taken) = (new.clone(), taken.clone());
            self.warnings.push(Warning::NotTaken { gpu, new, taken });
        }
        Ok(())
    }

    fn compare_gpus(
        &mut self,
        binary: &Binary,
        changes: &Changes<'_>,
        after: &Container,
    ) -> Result<()> {
        // Like `after`, this takes no cubin's toolkit from its neighbours.
        let container = changes.container.get();
        let before = container.with_images(container.images().to_vec());

        let mut lost = Vec::new();
        let mut compiling = Vec::new();
        for gpu in gpus_to_ask(before.images().iter().chain(after.images())) {
            let (old, new) = (select(&before, &gpu)?, select(after, &gpu)?);
            let taken = new.index().and_then(|index| changes.incoming_at(index));
            // Where it is in doubt whether a GPU runs a cubin, the link's image shares that doubt.
            let old_image = old.index().map(|index| &before.images()[index]);
            let old_cubin = old_image.filter(|image| image.kind() == Kind::Cubin);
            let built_for = old_cubin.and_then(Image::sm);
            let built_for = built_for.map_or(gpu.clone(), |sm| Gpu::from_sm(sm.number));
            match (old.outcome(), new.outcome(), taken) {
                // The objection to a linked cubin says why a linker fails on it.
                _ if *new.why() == Reason::NotRelocatable => {}
                (old, Outcome::Fails, Some(incoming))
                    if old.may_run() || is_for(incoming, &gpu) =>
                {
                    self.object(incoming, None, Cause::WouldNotLoad(gpu, new.why().clone()));
                }
                (old, new, _) if old.may_run() && !new.may_run() => lost.push(gpu),
                // The driver loads the link's image, and nothing of this container.
                _ if is_linked_already(binary, changes, &gpu)
                    || is_linked_already(binary, changes, &built_for) => {}
                (Outcome::Native, Outcome::Jit, _) => {
                    self.compare_drivers(&gpu, &old, &new);
                    compiling.push(gpu);
                }
                _ => self.compare_drivers(&gpu, &old, &new),
            }
        }
        if !lost.is_empty() {
            self.warnings.push(Warning::LosesGpus(lost));
        }
        if !compiling.is_empty() {
            self.warnings.push(Warning::NeedsJit(compiling));
        }
        Ok(())
    }

    fn compare_drivers(&mut self, gpu: &Gpu, old: &Selection, new: &Selection) {
        let (Some(old), Some(new)) = (old.min_driver(), new.min_driver()) else {
            return;
        };
        if new <= old {
            return;
        }
        for warning in &mut self.warnings {
            if let Warning::RaisesDriver {
                gpus,
                before,
                after,
            } = warning
                && *after == new
            {
                *before = old.min(*before);
                return gpus.push(gpu.clone());
            }
        }
        self.warnings.push(Warning::RaisesDriver {
            gpus: vec![gpu.clone()],
            before: old,
            after: new,
        });
    }
}

fn select(container: &Container, gpu: &Gpu) -> Result<Selection> {
    Query::load(gpu).adapted_to(container).select(container)
}

fn is_for(incoming: &Incoming, gpu: &Gpu) -> bool {
    incoming.label.sm().map(|sm| sm.number) == gpu.sm()
}

/// Whether the container is an input of a device link that has been done for `gpu`, for good.
fn is_linked_already(binary: &Binary, changes: &Changes<'_>, gpu: &Gpu) -> bool {
    let container = changes.container;
    if !container.is_relocatable_copy() {
        return false;
    }
    let mut registered: Vec<_> = binary.containers().map(|it| it.get()).collect();
    registered.retain(|other| !is_loose(other));
    link_unit::has_linked_images(&registered, Query::load(gpu))
}
