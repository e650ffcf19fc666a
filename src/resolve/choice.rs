//! What one GPU takes from one container.

use std::path::PathBuf;

use super::Search;
use crate::arch::{Gpu, Requirement, Sm};
use crate::container::Container;
use crate::coverage::{DefectiveKernel, Relevance};
use crate::input::{ContainerInfo, ContainerRef};
use crate::module::Label;
use crate::select::{Fix, Policy, Query, Rejection, Selection};
use crate::toolchain::CompiledBy;

/// What one GPU takes from one container.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The container.
    pub container: ContainerInfo,
    /// The GPU.
    pub gpu: Gpu,
    /// What happens, and why. If a search found the image, its index is not one of the container's.
    pub selection: Selection,
    /// The chosen image.
    pub label: Option<Label>,
    /// Why each other image loses.
    pub rejections: Vec<Rejection>,
    /// What would close a gap.
    pub fix: Option<Fix>,
    /// Whether [compiling](crate::compile) the built file would give it machine code for the GPU.
    pub is_cured_by_compiling: bool,
    /// How the container counts.
    pub relevance: Relevance,
    /// Whether it has a part in the GPU's verdict.
    pub counts: bool,
    /// Whether it is why the GPU is not served. In a pool that serves the GPU, none is.
    pub is_gap: bool,
    /// For the first few gaps of each binary, some mangled names of the kernels that are lost.
    pub kernels: Vec<String>,
    /// The kernels that are stale or shadowed in the chosen image.
    pub defective_kernels: Vec<DefectiveKernel>,
    /// What came of looking in the resources, if that was called for.
    pub search: Option<Search>,
    /// How the PTX was compiled, if it was.
    pub compiled_by: Option<CompiledBy>,
    /// The file that the image was written to.
    pub path: Option<PathBuf>,
    /// Whether a debug entry was asked for, and there is none.
    pub lacks_debug_entry: bool,
    pub(super) path_index: usize,
    /// Its GPU's place among those that were asked about.
    pub(super) column: usize,
    /// Its index among the choices of all GPUs.
    pub(super) sequence: usize,
}

impl Choice {
    pub(super) fn new(
        container: ContainerRef<'_>,
        relevance: Relevance,
        query: Query<'_>,
        selection: Selection,
    ) -> Self {
        let mut choice = Self {
            container: container.info(),
            gpu: query.gpu.clone(),
            selection,
            label: None,
            rejections: Vec::new(),
            fix: None,
            is_cured_by_compiling: false,
            relevance,
            counts: false,
            is_gap: false,
            kernels: Vec::new(),
            defective_kernels: Vec::new(),
            search: None,
            compiled_by: None,
            path: None,
            lacks_debug_entry: false,
            path_index: 0,
            column: 0,
            sequence: 0,
        };
        choice.explain(&container, query);
        choice
    }

    /// The image of this very container whose kernels the GPU runs.
    pub(super) fn running_image(&self) -> Option<usize> {
        let has_kernels = matches!(self.relevance, Relevance::Required | Relevance::Optional);
        if !has_kernels || matches!(self.search, Some(Search::Found(_))) {
            return None;
        }
        self.selection.running_image()
    }

    /// Fills in what follows from the selection, which was made among the images of `container`.
    pub(super) fn explain(&mut self, container: &Container, query: Query<'_>) {
        let chosen = self.selection.index();
        let winner = chosen.map(|index| &container.images()[index]);
        self.label = winner.map(|image| image.label().clone());

        self.rejections.clear();
        for (index, image) in container.images().iter().enumerate() {
            if Some(index) != chosen {
                self.rejections
                    .push(query.adapted_to(container).reject(image, winner));
            }
        }

        self.fix = None;
        if !self.selection.is_sure_to_run() && self.relevance != Relevance::Empty {
            let wanted = match (query.policy, query.gpu.sm()) {
                (Policy::ForcePtx, Some(sm)) => Requirement::Ptx(Sm::plain(sm)),
                _ => Requirement::from(query.gpu),
            };
            self.fix = Fix::of(self.selection.why(), &wanted, container);
        }
    }
}
