//! Separately compiled code, whose parts run through one linked image.

use super::machine::Machine;
use super::{Cure, Cures};
use crate::container::Role;
use crate::coverage::{Hindrance, origin};
use crate::host::HostKind;
use crate::select::Outcome;

impl Cures<'_> {
    fn device_links(&self) -> Vec<usize> {
        let is_link = |position: &usize| self.containers[*position].is_device_linked;
        (0..self.containers.len()).filter(is_link).collect()
    }

    /// The position of the one device link, if it is known to have taken just this file's parts.
    fn final_link(&self) -> Result<usize, Hindrance> {
        match self.device_links()[..] {
            [only] if self.containers[only].file().host().kind() == HostKind::Linked => Ok(only),
            [] | [_] => Err(Hindrance::DeviceLinkNotFinal),
            _ => Err(Hindrance::SeveralDeviceLinks),
        }
    }

    /// Whether the linked image that the GPU takes keeps it from a part's newer PTX.
    pub(super) fn link_hides_ptx(&self, machine: Machine<'_>) -> bool {
        let Ok(link) = self.final_link() else {
            return false;
        };
        let parts = self.containers.iter();
        parts
            .filter(|part| part.role == Role::Relocatable)
            .any(|part| {
                origin::ptx_behind_link(part, &self.containers[link], machine.gpu)
                    .is_some_and(|taken| machine.hidden_ptx(part, taken).is_some())
            })
    }

    /// The GPU has machine code already, so nothing is reported if there can be no link.
    pub(super) fn link_if_possible(&mut self, machine: Machine<'_>) {
        if let Ok(link) = self.final_link()
            && let Ok(linking) = machine.linking(self.containers[link], self.containers)
        {
            self.cures[link] = Cure::Link(linking);
        }
    }

    /// Where there is a device link, its image is what runs, and cubins in its parts do not help.
    pub(super) fn leave_to_device_link(&mut self, machine: Machine<'_>, needy_parts: &[usize]) {
        if self.device_links().is_empty() {
            return;
        }
        let link = match self.final_link() {
            Ok(link) => link,
            Err(hindrance) => return self.refuse(needy_parts, &hindrance),
        };

        // A part is needy beside a linked image only if it has nothing, and no new link mends that.
        let container = self.containers[link];
        let selection = machine.query().select(&container);
        let has_image = selection.is_ok_and(|selection| selection.worst == Outcome::Native);
        if has_image && container.has_kernels_or_variables() {
            return;
        }

        let mut has_all_parts = true;
        for &part in needy_parts {
            if machine.link_input(&self.containers[part]).is_some() {
                self.cures[part] = Cure::WithDeviceLink { link };
            } else {
                has_all_parts = false;
            }
        }
        // The linked image is there, and the parts are served once the driver can unpack it.
        if matches!(self.cures[link], Cure::Recompress { .. }) {
            return;
        }
        let linking = if has_all_parts {
            machine.linking(container, self.containers)
        } else {
            Err(Hindrance::PartLacksCode)
        };
        self.cures[link] = linking.map_or_else(Cure::Impossible, Cure::Link);
    }

    /// A part that has a hindrance of its own keeps it, and recompressing needs no link.
    fn refuse(&mut self, needy_parts: &[usize], hindrance: &Hindrance) {
        for &part in needy_parts {
            if matches!(self.cures[part], Cure::Compile(_)) {
                self.cures[part] = Cure::Impossible(hindrance.clone());
            }
        }
        for link in self.device_links() {
            if matches!(self.cures[link], Cure::Compile(_) | Cure::Impossible(_)) {
                self.cures[link] = Cure::Impossible(hindrance.clone());
            }
        }
    }
}
