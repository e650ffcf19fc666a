//! Rows of a listing as the bytes of their format, so that any thread can do that work.

use std::marker::PhantomData;
use std::ops::ControlFlow;

use anyhow::Result;

use super::{Format, Record, csv, json};

/// One or more rows that follow each other.
pub struct Batch<R> {
    pub(super) bytes: Result<Vec<u8>>,
    row: PhantomData<fn(R)>,
}

/// Gives a batch to the output. It breaks once the output is closed.
pub type EmitBatch<'a, R> = &'a mut dyn FnMut(Batch<R>) -> ControlFlow<()>;

impl<R: Record> Batch<R> {
    pub fn new(format: Format, rows: &[R]) -> Self {
        let bytes = match format {
            Format::Csv => csv::encode(rows),
            _ => json::encode(rows),
        };
        Self {
            bytes,
            row: PhantomData,
        }
    }
}
