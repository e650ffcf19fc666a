//! Demands on kernels where any one container will do: a kernel is then known by its name.

use std::collections::BTreeMap;

use super::container::JudgedContainer;
use super::{Demand, everywhere};
use crate::check::{Finding, RuleName, Severity};
use crate::coverage::Relevance;
use crate::coverage::kernels::Kernel;

#[derive(Default)]
pub(super) struct Pools(BTreeMap<(Pool, String), PooledKernel>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Pool {
    /// The required containers of the binary at this location.
    File(String),
    /// The embedded and bare containers under the path with this index.
    Loose(usize),
}

struct PooledKernel {
    demand: Demand,
    has_body_somewhere: bool,
    /// What to say if it has a body nowhere, and no requirement says it.
    if_hollow_everywhere: Option<Box<Finding>>,
    /// The best that any container offers, by column.
    offers: BTreeMap<usize, Offer>,
}

/// What a container gives one requirement.
enum Offer {
    Body,
    Hollow(Box<Finding>),
    Nothing(Box<Finding>),
}

impl Offer {
    fn new(lack: Option<Finding>) -> Self {
        match lack {
            None => Self::Body,
            Some(lack) if lack.rule == RuleName::Missing => Self::Nothing(lack.into()),
            Some(lack) => Self::Hollow(lack.into()),
        }
    }

    /// A hollow copy that the GPU would run says more than a container for another GPU does.
    fn is_better_than(&self, other: &Self) -> bool {
        matches!(
            (self, other),
            (Self::Body, _) | (Self::Hollow(_), Self::Nothing(_))
        )
    }

    fn into_finding(self) -> Option<Finding> {
        match self {
            Self::Body => None,
            Self::Hollow(finding) | Self::Nothing(finding) => Some(*finding),
        }
    }
}

impl Pools {
    pub fn add(
        &mut self,
        container: &JudgedContainer<'_>,
        name: &str,
        kernel: &Kernel,
        demand: Demand,
    ) {
        let binary = container.binary.binary;
        let pool = match container.binary.grid.rows()[container.row].relevance {
            Relevance::Required => Pool::File(binary.location.to_string()),
            _ => Pool::Loose(binary.path_index),
        };
        let pooled = self
            .0
            .entry((pool, name.to_owned()))
            .or_insert(PooledKernel {
                demand,
                has_body_somewhere: false,
                if_hollow_everywhere: None,
                offers: BTreeMap::new(),
            });
        pooled.has_body_somewhere |= kernel.has_body_somewhere();
        if demand == Demand::Body {
            pooled.if_hollow_everywhere = container.hollow_everywhere(name, kernel).map(Box::new);
        } else if let Some(copy) = everywhere::trapping_copy(kernel) {
            pooled.if_hollow_everywhere =
                Some(everywhere::about_trap(container, name, copy).into());
        }
        for (column, lack) in container.lacks(name, kernel) {
            let offer = Offer::new(lack);
            if pooled
                .offers
                .get(&column)
                .is_none_or(|best| offer.is_better_than(best))
            {
                pooled.offers.insert(column, offer);
            }
        }
    }

    /// `is_pooled` tells whether the path with an index has no other code than loose containers.
    pub fn findings(self, is_pooled: impl Fn(usize) -> bool) -> Vec<Finding> {
        let mut findings = Vec::new();
        for ((pool, _), kernel) in self.0 {
            let is_named = kernel.demand == Demand::Body;
            if !is_named && matches!(pool, Pool::Loose(path_index) if !is_pooled(path_index)) {
                continue;
            }
            if kernel.has_body_somewhere || (is_named && !kernel.offers.is_empty()) {
                findings.extend(kernel.offers.into_values().filter_map(Offer::into_finding));
            } else {
                findings.extend(kernel.if_hollow_everywhere.map(|finding| *finding));
            }
        }
        for finding in &mut findings {
            finding.severity = Severity::Fail;
        }
        findings
    }
}
