//! The driver's ranking of a container's images.
//!
//! `docs/reference/selection.md` says how it is known.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::min_driver::{self, DriverFeature, Precision};
use super::{CudaError, Outcome, Policy, Reason, Rejection, RejectionCause, Selection};
use crate::arch::runs_on::{self, Fit};
use crate::arch::{Device, Doubt, Driver, Gpu, MinDriver, Platform, Suffix, Target};
use crate::container::{Container, Image, Role};
use crate::error::Result;
use crate::module::Kind;

/// One question to the driver, which can be put about any container.
#[derive(Clone, Copy)]
pub(crate) struct Query<'a> {
    pub gpu: &'a Gpu,
    pub driver: Option<&'a Driver>,
    pub policy: Policy,
}

/// An image that some driver might take.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub index: usize,
    pub fit: Fit,
}

/// The higher rank wins. Fields are compared in order, and a policy leaves at 0 those it ignores.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_not_last_resort: bool,
    /// What the policy puts before everything else.
    first_preference: u32,
    second_preference: u32,
    third_preference: u32,
    suffix: Suffix,
    /// Breaks a tie.
    position: isize,
}

impl<'a> Query<'a> {
    /// An ordinary load, on a driver that is new enough.
    pub fn load(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            driver: None,
            policy: Policy::Load,
        }
    }

    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Relocatable code is never loaded as it is: the linker chooses from it.
    pub fn adapted_to(self, container: &Container) -> Self {
        match (container.role, self.policy) {
            (Role::Relocatable, Policy::Load | Policy::NoJit) => self.with_policy(Policy::Link),
            _ => self,
        }
    }

    pub fn select(&self, container: &Container) -> Result<Selection> {
        let candidates = self.candidates(container);
        let Some((best, others)) = candidates.split_first() else {
            return Ok(self.nothing_fits(container));
        };
        let selection = self.take(container, best.index)?;
        let Fit::Maybe(doubt) = best.fit else {
            return Ok(selection);
        };

        // A driver that does not see the best candidate takes a later one, or nothing.
        let certain = candidates.last().filter(|last| last.fit == Fit::Yes);
        let mut worst = if certain.is_some() {
            selection.outcome
        } else {
            Outcome::None
        };
        for other in others {
            worst = worst.max(self.take(container, other.index)?.outcome);
        }
        if selection.outcome == Outcome::Fails {
            return Ok(selection);
        }
        let fallback = match certain {
            Some(certain) if worst.runs() => Some(container.images[certain.index].label.clone()),
            _ => None,
        };
        Ok(selection.in_doubt(worst, Reason::InDoubt { doubt, fallback }))
    }

    /// The images that some driver might take, best first. Only the last can be certain.
    pub fn candidates(&self, container: &Container) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (index, image) in container.images.iter().enumerate() {
            let fit = self.fit(image);
            if fit != Fit::No {
                candidates.push(Candidate { index, fit });
            }
        }
        candidates.sort_by_key(|candidate| Reverse(self.rank(container, *candidate)));
        if let Some(certain) = candidates
            .iter()
            .position(|candidate| candidate.fit == Fit::Yes)
        {
            candidates.truncate(certain + 1);
        }
        candidates
    }

    /// The best image that every driver can take.
    pub fn certain_candidate(&self, container: &Container) -> Option<usize> {
        let last = self.candidates(container).pop()?;
        (last.fit == Fit::Yes).then_some(last.index)
    }

    /// Whether the GPU could use `image`, were there no better one.
    pub fn is_sure_to_fit(&self, image: &Image) -> bool {
        self.fit(image) == Fit::Yes
    }

    fn fit(&self, image: &Image) -> Fit {
        let fit = self.fit_by_label(image);
        if image.is_grouped() {
            fit.and(runs_on::group(self.driver, self.gpu.last_driver()))
        } else {
            fit
        }
    }

    fn fit_by_label(&self, image: &Image) -> Fit {
        if self.is_ignored_by_policy(image) {
            return Fit::No;
        }
        let is_loaded = self.policy != Policy::Link;
        match (image.kind(), image.target(), &self.gpu.0) {
            (Kind::Cubin | Kind::Bitcode, Some(Target::Nvidia(sm)), Device::Nvidia(gpu)) => {
                runs_on::cubin(image.true_label().sm().unwrap_or(*sm), *gpu, self.driver)
            }
            (Kind::TileIr, Some(Target::Nvidia(sm)), Device::Nvidia(gpu)) if is_loaded => {
                runs_on::tile_ir(*sm, *gpu, self.driver)
            }
            (Kind::OptixIr, Some(Target::Nvidia(sm)), Device::Nvidia(gpu)) if is_loaded => {
                runs_on::optix_ir(*sm, *gpu)
            }
            (Kind::Ptx, Some(Target::Nvidia(sm)), Device::Nvidia(gpu)) => runs_on::ptx(*sm, *gpu),
            (
                Kind::Amdgpu | Kind::Bitcode | Kind::Spirv,
                Some(Target::Amd(id)),
                Device::Amd(gpu),
            ) => id.runs_on(gpu),
            _ => Fit::No,
        }
    }

    fn is_ignored_by_policy(&self, image: &Image) -> bool {
        match self.policy {
            Policy::Link => false,
            Policy::ForcePtx if image.kind() == Kind::Cubin => true,
            _ => image.is_link_input(),
        }
    }

    fn rank(&self, container: &Container, candidate: Candidate) -> Rank {
        let image = &container.images[candidate.index];
        let (number, suffix) = match image.target() {
            Some(Target::Nvidia(sm)) => (sm.number, sm.suffix),
            Some(Target::Amd(id)) => (id.exactness(), Suffix::Plain),
            _ => (0, Suffix::Plain),
        };
        let is_ptx = image.kind() == Kind::Ptx;
        let is_own_number = self.gpu.sm() == Some(number);

        let ptx = u32::from(is_ptx);
        let machine_code = u32::from(!is_ptx);
        let own_cubin = u32::from(is_own_number && !is_ptx);
        let [first_preference, second_preference, third_preference] = match self.policy {
            Policy::Load | Policy::ForcePtx | Policy::NoJit => [machine_code, number, 0],
            Policy::Link => [number, machine_code, 0],
            Policy::PreferPtx => [own_cubin, ptx, number],
        };

        // The first of equals wins, except among plain PTX of exactly the GPU's number.
        let last_wins = is_ptx && is_own_number && suffix == Suffix::Plain;
        let index = candidate.index as isize;
        Rank {
            is_not_last_resort: !matches!(
                candidate.fit,
                Fit::Maybe(
                    Doubt::ThorByOtherName
                        | Doubt::UnusualAmdFeature
                        | Doubt::UnknownAmdFeature
                        | Doubt::TileIr
                        | Doubt::OptixIr
                )
            ),
            first_preference,
            second_preference,
            third_preference,
            suffix,
            position: if last_wins { index } else { -index },
        }
    }

    /// What happens once the image at `index` is chosen. The choice is final: no other is tried.
    pub fn take(&self, container: &Container, index: usize) -> Result<Selection> {
        let image = &container.images[index];
        let (outcome, reason) = self.outcome_on_new_driver(image)?;
        let mut selection = Selection::new(outcome, Some(index), reason);

        let features = self.needed_features(container, image)?;
        let platform = image.platform();
        if outcome != Outcome::Fails
            && let Some(reason) = self.past_last_driver(&features, platform)
        {
            let mut selection = selection.changed_to(Outcome::Fails, reason);
            if let Reason::PastLastDriver {
                feature: DriverFeature::Ptx(_),
                ..
            } = selection.why()
            {
                selection.cuda_error = Some(CudaError::UnsupportedPtx);
            }
            return Ok(selection);
        }
        // Which driver OptiX needs depends on its own release, which the IR does not record.
        if image.kind() != Kind::OptixIr {
            selection.min_driver = features
                .iter()
                .map(|feature| feature.min_driver().on(platform))
                .max();
        }
        let Some(driver) = self.driver else {
            return Ok(selection);
        };
        if outcome == Outcome::Fails {
            return Ok(selection);
        }

        let lacking = features
            .into_iter()
            .filter(|feature| feature.min_driver().is_met_by(driver, platform) != Some(true));
        let Some(feature) = lacking.max_by_key(DriverFeature::min_driver) else {
            return Ok(selection);
        };
        if let DriverFeature::Ptx(_) = feature {
            selection.cuda_error = Some(CudaError::UnsupportedPtx);
        }
        let needs = feature.min_driver().on(platform);
        Ok(match needs.is_met_by(driver, platform) {
            Some(_) => {
                selection.changed_to(Outcome::Fails, Reason::DriverTooOld { feature, needs })
            }
            None => selection.in_doubt(Outcome::Fails, Reason::DriverNotKnown { feature, needs }),
        })
    }

    /// What `image` needs that the driver lacks, or that the GPU's last driver does.
    pub fn lacking_features(
        &self,
        container: &Container,
        image: &Image,
    ) -> Result<Vec<DriverFeature>> {
        let mut features = self.needed_features(container, image)?;
        features.retain(|feature| !self.can_read(feature.min_driver(), image.platform()));
        Ok(features)
    }

    /// Whether the driver, and the GPU's last one, are sure to be as new as `needed`.
    pub fn can_read(&self, needed: MinDriver, platform: Platform) -> bool {
        let meets = |driver| needed.is_met_by(driver, platform) == Some(true);
        self.driver.is_none_or(meets)
            && self.gpu.last_driver().is_none_or(|last| last.meets(needed))
    }

    /// Why a retired GPU cannot load an image with these `features`, if it cannot.
    fn past_last_driver(&self, features: &[DriverFeature], platform: Platform) -> Option<Reason> {
        if let Some(reason) = self.driver_too_new() {
            return Some(reason);
        }
        let last = self.gpu.last_driver()?;
        let lacking = features
            .iter()
            .filter(|feature| !last.meets(feature.min_driver()));
        // The code comes before its packing, since packing it anew would not be enough.
        let feature =
            *lacking.max_by_key(|feature| (!feature.is_packing(), feature.min_driver()))?;
        Some(Reason::PastLastDriver {
            feature,
            needs: feature.min_driver().on(platform),
            gpu: self.gpu.clone(),
            last,
        })
    }

    /// No code can run where the driver has dropped the GPU.
    pub fn driver_too_new(&self) -> Option<Reason> {
        let last = self.gpu.last_driver()?;
        last.is_older_than(self.driver?)
            .then(|| Reason::DriverTooNew {
                gpu: self.gpu.clone(),
                last,
            })
    }

    fn outcome_on_new_driver(&self, image: &Image) -> Result<(Outcome, Reason)> {
        Ok(match (image.kind(), self.policy) {
            (Kind::Ptx, Policy::NoJit) => (Outcome::Fails, Reason::JitDisabled),
            (Kind::Ptx | Kind::TileIr | Kind::OptixIr, _) => {
                (Outcome::Jit, Reason::CompiledByDriver)
            }
            _ if matches!(image.target(), Some(Target::Amd(id)) if id.is_spirv()) => {
                (Outcome::Jit, Reason::CompiledByHip)
            }
            (Kind::Bitcode, _) => (Outcome::Link, Reason::CompiledAtLink),
            (Kind::Cubin, Policy::Link) if image.is_decodable() && !image.is_relocatable()? => {
                (Outcome::Fails, Reason::NotRelocatable)
            }
            _ if self.is_exactly_for_gpu(image) => (Outcome::Native, Reason::ExactMatch),
            _ => (
                Outcome::Native,
                Reason::Compatible {
                    image: image.label.clone(),
                    gpu: self.gpu.clone(),
                },
            ),
        })
    }

    fn is_exactly_for_gpu(&self, image: &Image) -> bool {
        match (image.target(), &self.gpu.0) {
            (Some(Target::Nvidia(sm)), Device::Nvidia(gpu)) => sm.number == *gpu,
            (Some(Target::Amd(id)), Device::Amd(gpu)) => id == gpu,
            _ => false,
        }
    }

    fn needed_features(&self, container: &Container, image: &Image) -> Result<Vec<DriverFeature>> {
        let precision = if self.driver.is_some() {
            Precision::Exact
        } else {
            Precision::Estimate
        };
        let mut features = min_driver::features(container, image, precision)?;
        if self.policy == Policy::Link {
            for feature in &mut features {
                if let DriverFeature::LoadCubin(toolkit) = *feature {
                    *feature = DriverFeature::LinkCubin(toolkit);
                }
            }
        }
        if let Some(hardware) = self.gpu.hardware() {
            features.push(DriverFeature::Gpu {
                sm: hardware.sm,
                first_toolkit: hardware.first_toolkit,
            });
        }
        Ok(features)
    }

    fn nothing_fits(&self, container: &Container) -> Selection {
        if let Some(reason) = self.driver_too_new() {
            return Selection::new(Outcome::None, None, reason);
        }
        if container.is_in_kpack() {
            return Selection::new(Outcome::Uncertain, None, Reason::InKpack);
        }
        let reason = match self.gpu.sm() {
            _ if container.images.is_empty() && container.is_for_tile => Reason::EmptyTileContainer,
            _ if container.images.is_empty() => Reason::EmptyContainer,
            None => self.no_code_object(container),
            Some(gpu) => Reason::NothingFits {
                nearest_cubin: self.nearest(container, Kind::Cubin, gpu),
                nearest_ptx: self.nearest(container, Kind::Ptx, gpu),
            },
        };
        let mut selection = Selection::new(Outcome::None, None, reason);
        selection.cuda_error = self.gpu.sm().and(Some(CudaError::NoKernelImage));
        selection
    }

    fn no_code_object(&self, container: &Container) -> Reason {
        let gpu = self.gpu.clone();
        let mut targets = BTreeSet::new();
        for image in &container.images {
            if let Some(Target::Amd(id)) = image.target() {
                targets.insert(id.clone());
            }
        }
        if targets.is_empty() {
            return Reason::NoCodeObject { gpu };
        }
        let targets = targets.into_iter().collect();
        Reason::OnlyOtherCodeObjects { gpu, targets }
    }

    /// Why the image of `kind` whose number is nearest, from below if possible, is not taken.
    fn nearest(&self, container: &Container, kind: Kind, gpu: u32) -> Option<Box<Rejection>> {
        let of_kind = container.images.iter().filter(|image| image.kind() == kind);
        let targets = of_kind.filter_map(|image| Some((image, image.sm()?)));
        let (image, _) =
            targets.min_by_key(|(_, sm)| (sm.number > gpu, sm.number.abs_diff(gpu), sm.suffix))?;
        Some(Box::new(self.reject(image, None)))
    }

    /// Why `image` is not taken, given the `winner` if there is one.
    pub fn reject(&self, image: &Image, winner: Option<&Image>) -> Rejection {
        let cause = match winner {
            _ if self.fit(image) == Fit::No => self.why_unfit(image),
            Some(winner) if winner.label == image.label => RejectionCause::LosesTie,
            Some(winner) => RejectionCause::RanksBelow(winner.label.clone()),
            None => RejectionCause::NotNeeded,
        };
        Rejection {
            image: image.true_label(),
            cause,
        }
    }

    fn why_unfit(&self, image: &Image) -> RejectionCause {
        if self.is_ignored_by_policy(image) {
            return RejectionCause::IgnoredByPolicy;
        }
        if self.fit_by_label(image) != Fit::No {
            return RejectionCause::InConcatGroup;
        }
        match (image.kind(), image.sm(), self.gpu.sm()) {
            (Kind::Cubin, Some(sm), Some(gpu)) if runs_on::may_refuse_older_cubin(sm, gpu) => {
                RejectionCause::RefusedBy(self.gpu.clone())
            }
            (Kind::Cubin | Kind::Ptx | Kind::Amdgpu | Kind::Bitcode, ..) => {
                RejectionCause::ForOtherGpus
            }
            (Kind::TileIr | Kind::OptixIr, Some(sm), Some(gpu))
                if runs_on::ptx(sm, gpu) == Fit::No =>
            {
                RejectionCause::ForOtherGpus
            }
            _ => RejectionCause::NotLoadable,
        }
    }
}
