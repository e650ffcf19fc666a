//! Ranges of GPUs, such as `7.5-9.0`.

use crate::arch::hardware::{self, Hardware};
use crate::arch::runs_on::SM_88;
use crate::arch::target::{Sm, Suffix};
use crate::error::{Error, Result};

/// The two ends of `8.0-9.0`, `80..90` or `sm_80-sm_90`.
pub(super) fn split(word: &str) -> Option<(u32, u32)> {
    let (first, last) = word.split_once("..").or(word.split_once(['-', '–']))?;
    Some((end(first)?, end(last)?))
}

pub(super) fn end(word: &str) -> Option<u32> {
    let number = word.strip_prefix("sm_").or(word.strip_prefix("sm"));
    let sm = Sm::parse(number.unwrap_or(word))?;
    (sm.suffix == Suffix::Plain).then_some(sm.number)
}

/// Both ends, and the known GPUs between them. Jetson parts and sm_88 take no desktop build for
/// certain, so they are in a range only if one of its ends is such a part.
pub(super) fn members(first: u32, last: u32) -> Result<Vec<u32>> {
    if first > last {
        return Err(Error::invalid(format!(
            "the range from sm_{first} to sm_{last} runs backwards"
        )));
    }
    let is_embedded = |sm| hardware::is_jetson(sm) || sm == SM_88;
    let takes_embedded = is_embedded(first) || is_embedded(last);

    let mut members = vec![first];
    for &Hardware { sm, .. } in Hardware::all() {
        if first < sm && sm < last && (takes_embedded || !is_embedded(sm)) {
            members.push(sm);
        }
    }
    members.push(last);
    Ok(members)
}
