//! Nothing may be built with `-G`. Line information is allowed.

use super::{Decoded, Depth, Rule, VisitedImage};
use crate::check::{Cause, Finding, RuleName};
use crate::container::fatbin::EntryHeader;
use crate::module::{DebugInfo, Kind};
use crate::select::Fix;

pub(super) struct NoDebug;

impl Rule for NoDebug {
    fn depth(&self) -> Depth {
        Depth::BuildInfo
    }

    fn visit_image(
        &mut self,
        visited: &VisitedImage<'_>,
        decoded: &Decoded,
        findings: &mut Vec<Finding>,
    ) {
        let image = visited.image;
        let header_says_so = image
            .entry()
            .is_some_and(|entry| entry.has_flag(EntryHeader::DEBUG));
        let content_says_so = decoded
            .build_info
            .as_ref()
            .is_some_and(|info| info.debug == Some(DebugInfo::Full));
        if image.kind() == Kind::Debug || header_says_so || content_says_so {
            let mut finding = visited.finding(RuleName::NoDebug, Cause::DebugBuild);
            finding.fix = Some(Fix::RemoveDebugInfo);
            findings.push(finding);
        }
    }
}
