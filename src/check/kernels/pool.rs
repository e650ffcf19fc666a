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
    trap: Option<Box<Finding>>,
    /// By column. `None` once some container has a body for that requirement.
    lacks: BTreeMap<usize, Option<Box<Finding>>>,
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
                trap: None,
                lacks: BTreeMap::new(),
            });
        pooled.has_body_somewhere |= kernel.has_body_somewhere();
        if let Some(copy) = everywhere::trapping_copy(kernel) {
            pooled.trap = Some(everywhere::about_trap(container, name, copy).into());
        }
        for (column, lack) in container.lacks(name, kernel) {
            // A hollow copy that the GPU would run says more than a container for another GPU.
            let rank = |lack: Option<&Finding>| lack.map(|lack| lack.rule == RuleName::Missing);
            let known = pooled.lacks.get(&column);
            if known.is_none_or(|known| rank(lack.as_ref()) < rank(known.as_deref())) {
                pooled.lacks.insert(column, lack.map(Box::new));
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
            if is_named || kernel.has_body_somewhere {
                findings.extend(kernel.lacks.into_values().flatten().map(|lack| *lack));
            } else {
                findings.extend(kernel.trap.map(|trap| *trap));
            }
        }
        for finding in &mut findings {
            finding.severity = Severity::Fail;
        }
        findings
    }
}
