//! The device code that is stored under each path must not be too large.

use super::Rule;
use crate::check::{Cause, Finding, Results, RuleName, WholeInput};
use crate::input::Binary;

pub(super) struct MaxSize {
    limit: u64,
    bytes_by_path: Vec<u64>,
}

impl MaxSize {
    pub fn new(limit: u64, path_count: usize) -> Self {
        Self {
            limit,
            bytes_by_path: vec![0; path_count],
        }
    }
}

impl Rule for MaxSize {
    fn visit_binary(&mut self, binary: &Binary) {
        self.bytes_by_path[binary.path_index] += binary.stored_size();
    }

    fn finish(&self, whole: &WholeInput<'_>, results: &mut Results) {
        for (path, &bytes) in whole.paths.iter().zip(&self.bytes_by_path) {
            if bytes > self.limit {
                let cause = Cause::TooLarge {
                    bytes,
                    limit: self.limit,
                };
                results
                    .findings
                    .push(Finding::about_path(RuleName::MaxSize, cause, path));
            }
        }
    }
}
