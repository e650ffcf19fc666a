//! No image may have one of these labels.

use super::{Decoded, Rule, VisitedImage};
use crate::arch::ArchList;
use crate::check::{Cause, Finding, RuleName};
use crate::input::list_names;

pub(super) struct Forbid<'a>(pub &'a ArchList);

impl Rule for Forbid<'_> {
    fn visit_image(
        &mut self,
        visited: &VisitedImage<'_>,
        _: &Decoded,
        findings: &mut Vec<Finding>,
    ) {
        let label = visited.image.label();
        if list_names(self.0, label) {
            findings.push(visited.finding(RuleName::Forbid, Cause::Forbidden(label.clone())));
        }
    }
}
