//! Every image must be named by a requirement, or meet one.

use super::{Decoded, Rule, VisitedImage};
use crate::arch::Vendor;
use crate::check::{Cause, Finding, Results, RuleName, WholeInput};
use crate::coverage::Relevance;

#[derive(Default)]
pub(super) struct NoExtra {
    needed_if_pooled: Vec<PoolImage>,
}

/// An embedded or bare image that meets a requirement. That counts only if its path turns out to
/// be judged by its pool.
struct PoolImage {
    path_index: usize,
    vendor: Vendor,
    relevance: Relevance,
    otherwise: Finding,
}

impl Rule for NoExtra {
    fn visit_image(
        &mut self,
        visited: &VisitedImage<'_>,
        _: &Decoded,
        findings: &mut Vec<Finding>,
    ) {
        let label = visited.image.label();
        let is_required = visited.relevance == Relevance::Required;
        // No build flag removes the code that a file embeds beside its own.
        let is_only_embedded = !is_required && visited.is_beside_required;
        let is_listed = visited
            .requirements
            .iter()
            .any(|requirement| label.is_named_by(requirement));
        if is_only_embedded || is_listed || !label.kind.has_selection_rules() {
            return;
        }

        let finding = visited.finding(RuleName::NoExtra, Cause::Unneeded(label.clone()));
        if visited.columns_met.is_empty() {
            findings.push(finding);
        } else if !is_required && let Some(vendor) = visited.image.vendor() {
            self.needed_if_pooled.push(PoolImage {
                path_index: visited.path_index,
                vendor,
                relevance: visited.relevance,
                otherwise: finding,
            });
        }
    }

    fn finish(&self, whole: &WholeInput<'_>, results: &mut Results) {
        for image in &self.needed_if_pooled {
            if whole.coverage.deciding(image.path_index, image.vendor) != Some(image.relevance) {
                results.findings.push(image.otherwise.clone());
            }
        }
    }
}
