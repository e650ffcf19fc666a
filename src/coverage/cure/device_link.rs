//! Separately compiled code, whose parts run through one linked image.

use super::machine::Machine;
use super::{Cure, Cures};
use crate::coverage::Hindrance;
use crate::host::HostKind;
use crate::select::Outcome;

impl Cures<'_> {
    /// Where there is a device link, its image is what runs, and cubins in its parts do not help.
    pub(super) fn leave_to_device_link(&mut self, machine: Machine<'_>, needy_parts: &[usize]) {
        let is_link = |position: &usize| self.containers[*position].is_device_linked;
        let links: Vec<_> = (0..self.containers.len()).filter(is_link).collect();
        let link = match links[..] {
            [] => return,
            [only] if self.containers[only].file().host().kind() == HostKind::Linked => only,
            [_] => return self.refuse(needy_parts, &links, &Hindrance::DeviceLinkNotFinal),
            _ => return self.refuse(needy_parts, &links, &Hindrance::SeveralDeviceLinks),
        };

        let container = self.containers[link];
        let selection = machine.query().select(&container);
        let has_image = selection.is_ok_and(|selection| selection.worst == Outcome::Native);
        if has_image && container.has_kernels_or_variables() {
            return;
        }

        let mut has_all_parts = true;
        for &part in needy_parts {
            if machine.link_input(&self.containers[part]).is_some() {
                self.cures[part] = Cure::WithDeviceLink(link);
            } else {
                has_all_parts = false;
            }
        }
        if matches!(self.cures[link], Cure::Recompress(_)) {
            return;
        }
        let linking = if has_all_parts {
            machine.linking(container, self.containers)
        } else {
            Err(Hindrance::PartLacksCode)
        };
        self.cures[link] = linking.map_or_else(Cure::Impossible, Cure::Link);
    }

    fn refuse(&mut self, needy_parts: &[usize], links: &[usize], hindrance: &Hindrance) {
        for &position in needy_parts.iter().chain(links) {
            let cure = &mut self.cures[position];
            let has_own_cause =
                needy_parts.contains(&position) && matches!(cure, Cure::Impossible(_));
            if !has_own_cause && !matches!(cure, Cure::NotNeeded | Cure::Recompress(_)) {
                *cure = Cure::Impossible(hindrance.clone());
            }
        }
    }
}
