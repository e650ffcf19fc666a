//! Choosing images by their headers.

use super::{Binary, ContainerRef, ImageRef};
use crate::arch::list::{Item, Spelling};
use crate::arch::{ArchList, Gpu, Requirement, Suffix, Target};
use crate::container::Role;
use crate::module::{Kind, Label};
use crate::select::Query;

/// Which images a call looks at. An image must pass every part that is not empty.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only these labels. A bare `90` matches `sm_90`, `sm_90a` and `compute_90`.
    pub labels: ArchList,
    /// Only what this GPU takes. Where that depends on the driver, all that it might take.
    pub gpu: Option<Gpu>,
    /// Only these kinds.
    pub kinds: Vec<Kind>,
    /// Only containers with these roles.
    pub roles: Vec<Role>,
    /// Only the containers with these numbers in their files.
    pub containers: Vec<usize>,
}

impl Filter {
    /// The images of `binary` that pass, in order. Nothing is decoded.
    pub fn images<'a>(&self, binary: &'a Binary) -> impl Iterator<Item = ImageRef<'a>> {
        binary
            .containers()
            .flat_map(|container| self.images_in(container))
    }

    pub(crate) fn allows_container(&self, container: &ContainerRef<'_>) -> bool {
        allows(&self.roles, &container.role()) && allows(&self.containers, &container.number())
    }

    /// Whether it lets every image pass.
    pub(crate) fn is_empty(&self) -> bool {
        self.labels.is_empty()
            && self.gpu.is_none()
            && self.kinds.is_empty()
            && self.roles.is_empty()
            && self.containers.is_empty()
    }

    fn images_in<'a>(&self, container: ContainerRef<'a>) -> Vec<ImageRef<'a>> {
        if !self.allows_container(&container) {
            return Vec::new();
        }
        let mut images: Vec<_> = container.images().collect();
        images.retain(|image| allows(&self.kinds, &image.kind()));
        if !self.labels.is_empty() {
            images.retain(|image| list_names(&self.labels, image.label()));
        }
        if let Some(gpu) = &self.gpu {
            let taken = Query::load(gpu)
                .adapted_to(&container)
                .candidates(&container);
            images.retain(|image| {
                taken
                    .iter()
                    .any(|candidate| candidate.index == image.index())
            });
        }
        images
    }
}

fn allows<T: PartialEq>(wanted: &[T], value: &T) -> bool {
    wanted.is_empty() || wanted.contains(value)
}

/// Whether some word of `list` names `label`.
pub(crate) fn list_names(list: &ArchList, label: &Label) -> bool {
    list.items().iter().any(|item| item_names(item, label))
}

/// Whether one word of a list names `label`.
pub(crate) fn item_names(item: &Item, label: &Label) -> bool {
    match (&item.requirement, &label.target) {
        (Requirement::Machine(wanted), Some(Target::Nvidia(sm)))
            if item.spelling == Spelling::Bare =>
        {
            sm.number == wanted.number
                && (wanted.suffix == Suffix::Plain || wanted.suffix == sm.suffix)
        }
        (Requirement::Amd(wanted), Some(Target::Amd(id))) => id.is_described_by(wanted),
        // By spelling, so that `sm_20` names the debug entry for sm_20 too.
        (requirement, _) => label.arch() == Some(requirement.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Sm;

    fn names(list: &str, kind: Kind, target: &str) -> bool {
        list_names(
            &list.parse().unwrap(),
            &Label::nvidia(kind, Sm::parse(target).unwrap()),
        )
    }

    #[test]
    fn a_bare_number_names_every_kind_and_suffix() {
        assert!(names("90", Kind::Cubin, "90a"));
        assert!(names("90", Kind::Ptx, "90"));
    }

    #[test]
    fn a_label_names_only_itself() {
        assert!(!names("sm_90", Kind::Cubin, "90a"));
        assert!(!names("sm_90", Kind::Ptx, "90"));
    }
}
