//! The rules other than coverage, one in each file.

mod forbid;
mod max_size;
mod no_debug;
mod no_extra;
mod require_symbol;
mod resources;

use std::path::Path;

use std::collections::HashSet;

use super::{Cause, Finding, JudgedBinary, Options, Results, RuleName, WholeInput};
use crate::arch::Requirement;
use crate::container::Image;
use crate::coverage::Relevance;
use crate::error::Result;
use crate::input::{Binary, ImageRef, Task};
use crate::module::{BuildInfo, KernelBody, Module};

/// A rule sees each binary and each image once, and may keep what it needs until the end.
trait Rule {
    /// How much of an image [`visit_image`](Self::visit_image) needs.
    fn depth(&self) -> Depth {
        Depth::Header
    }

    fn visit_binary(&mut self, _binary: &Binary) {}

    /// It is not called for containers without kernels, whose images break no rule.
    fn visit_image(
        &mut self,
        _image: &VisitedImage<'_>,
        _decoded: &Decoded,
        _findings: &mut Vec<Finding>,
    ) {
    }

    /// Called when coverage is final.
    fn finish(&self, _whole: &WholeInput<'_>, _results: &mut Results) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Header,
    BuildInfo,
    Module,
    /// The module, and the body of each kernel.
    Bodies,
}

/// An image, and its part in the verdict.
struct VisitedImage<'a> {
    image: ImageRef<'a>,
    path: &'a Path,
    path_index: usize,
    relevance: Relevance,
    /// Whether its file has required containers.
    is_beside_required: bool,
    requirements: &'a [Requirement],
    /// The indices in `requirements` of those that it meets.
    columns_met: &'a [usize],
}

impl VisitedImage<'_> {
    fn finding(&self, rule: RuleName, cause: Cause) -> Finding {
        Finding::about_image(rule, cause, self.image, self.path)
    }
}

impl AsRef<Image> for VisitedImage<'_> {
    fn as_ref(&self) -> &Image {
        &self.image
    }
}

/// What was decoded of an image. A part is `None` if no rule needs it, or the image has none.
#[derive(Default)]
struct Decoded {
    build_info: Option<BuildInfo>,
    module: Option<Module>,
    bodies: Vec<KernelBody>,
}

/// The rules that are switched on.
pub(super) struct Rules<'a>(Vec<Box<dyn Rule + 'a>>);

impl<'a> Rules<'a> {
    pub fn new(options: &'a Options, path_count: usize) -> Self {
        let mut rules: Vec<Box<dyn Rule>> = Vec::new();
        if !options.forbid.is_empty() {
            rules.push(Box::new(forbid::Forbid(&options.forbid)));
        }
        if options.no_extra {
            rules.push(Box::new(no_extra::NoExtra::default()));
        }
        if options.no_debug {
            rules.push(Box::new(no_debug::NoDebug));
        }
        if let Some(limit) = options.max_size {
            rules.push(Box::new(max_size::MaxSize::new(limit, path_count)));
        }
        if options.limits_resources() {
            rules.push(Box::new(resources::Resources::new(options)));
        }
        for name in &options.required_symbols {
            rules.push(Box::new(require_symbol::RequireSymbol::new(name)));
        }
        Self(rules)
    }

    pub fn visit(
        &mut self,
        task: &Task<'_>,
        judged: &JudgedBinary<'_>,
        findings: &mut Vec<Finding>,
    ) {
        if self.0.is_empty() {
            return;
        }
        for rule in &mut self.0 {
            rule.visit_binary(judged.binary);
        }

        let images = images_to_visit(judged);
        for image in &images {
            for rule in &mut self.0 {
                if rule.depth() == Depth::Header {
                    rule.visit_image(image, &Decoded::default(), findings);
                }
            }
        }

        let depths: Vec<Depth> = self.0.iter().map(|rule| rule.depth()).collect();
        if depths.iter().all(|depth| *depth == Depth::Header) {
            return;
        }
        let decode = |visited: &VisitedImage<'_>, buffer: &mut Vec<u8>| {
            decode(&visited.image, &depths, buffer)
        };
        task.session
            .for_each_image(images.into_iter(), decode, |visited, decoded| {
                let Some(decoded) = task.ok_or_report(visited.image.location(), decoded) else {
                    return;
                };
                for rule in &mut self.0 {
                    if rule.depth() != Depth::Header {
                        rule.visit_image(&visited, &decoded, findings);
                    }
                }
            });
    }

    pub fn finish(&self, whole: &WholeInput<'_>, results: &mut Results) {
        for rule in &self.0 {
            rule.finish(whole, results);
        }
    }
}

fn images_to_visit<'a>(judged: &'a JudgedBinary<'a>) -> Vec<VisitedImage<'a>> {
    let rows = judged.grid.rows();
    let mut files_with_required = HashSet::new();
    for (row, container) in rows.iter().zip(&judged.containers) {
        if row.relevance == Relevance::Required {
            files_with_required.insert(container.location());
        }
    }

    let mut images = Vec::new();
    for (number, (row, container)) in rows.iter().zip(&judged.containers).enumerate() {
        if row.relevance == Relevance::Empty {
            continue;
        }
        for image in container.images() {
            images.push(VisitedImage {
                image,
                path: judged.path,
                path_index: judged.binary.path_index,
                relevance: row.relevance,
                is_beside_required: files_with_required.contains(container.location()),
                requirements: judged.requirements,
                columns_met: judged.selected.columns_met_by(number, image.index()),
            });
        }
    }
    images
}

fn decode(image: &Image, depths: &[Depth], buffer: &mut Vec<u8>) -> Result<Decoded> {
    let mut decoded = Decoded::default();
    if depths.contains(&Depth::BuildInfo) && image.is_decodable() {
        decoded.build_info = Some(image.build_info_with(buffer)?.clone());
    }
    let needs_bodies = depths.contains(&Depth::Bodies);
    if (needs_bodies || depths.contains(&Depth::Module)) && image.has_module() {
        decoded.module = Some(image.module_with(buffer)?);
        if needs_bodies {
            decoded.bodies = image.bodies_from(buffer)?;
        }
    }
    Ok(decoded)
}
