//! Changes in which GPUs and drivers run a build.

use super::{Change, ChangeKind, Value};
use crate::arch::MinDriver;
use crate::coverage::{GpuSupport, Survey};
use crate::select::Outcome;

/// How well a GPU is served. Lower is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Runs(Outcome),
    Partial { gaps: usize },
    Nothing,
}

impl Standing {
    fn of(support: &GpuSupport) -> Self {
        match support.outcome {
            Outcome::None if support.served == 0 => Self::Nothing,
            Outcome::None => Self::Partial {
                gaps: support.total - support.served,
            },
            outcome => Self::Runs(outcome),
        }
    }

    fn value(&self) -> Value {
        match self {
            Self::Runs(outcome) => Value::Outcome(*outcome),
            Self::Partial { .. } => Value::Partial,
            Self::Nothing => Value::Outcome(Outcome::None),
        }
    }
}

pub(super) fn compare(old: &Survey, new: &Survey) -> Vec<Change> {
    let gpus = &old.gpus() | &new.gpus();
    let old = old.support_for(&gpus);
    let new = new.support_for(&gpus);

    let mut changes = Vec::new();
    if let (Some(before), Some(after)) = (old.oldest_driver, new.oldest_driver)
        && before != after
    {
        changes.push(driver_change("oldest", before, after));
    }
    for (before, after) in old.gpus.iter().zip(&new.gpus) {
        if let Some(mut change) = compare_gpu(before, after, new.oldest_driver) {
            change.gpu = Some(after.gpu.clone());
            changes.push(change);
        }
    }
    changes
}

fn compare_gpu(
    old: &GpuSupport,
    new: &GpuSupport,
    oldest_driver: Option<MinDriver>,
) -> Option<Change> {
    let name = new.gpu.report_name();
    let before = Standing::of(old);
    let after = Standing::of(new);
    // A source file that is gone takes its gaps with it, and the GPU runs nothing more for that.
    let is_still_partial = matches!(after, Standing::Partial { .. });
    if after < before && is_still_partial && new.served <= old.served {
        return None;
    }
    if before != after {
        let mut change =
            Change::new(ChangeKind::Coverage, name).between(before.value(), after.value());
        change.is_worse = after > before;
        return Some(change);
    }

    // Where the whole build needs that driver, it has been said already.
    let is_news = new.min_driver > old.min_driver && new.min_driver > oldest_driver;
    is_news.then_some(driver_change(&name, old.min_driver?, new.min_driver?))
}

fn driver_change(name: &str, before: MinDriver, after: MinDriver) -> Change {
    let mut change =
        Change::new(ChangeKind::Driver, name).between(Value::Driver(before), Value::Driver(after));
    change.is_worse = after > before;
    change
}
