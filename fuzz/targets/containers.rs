//! Seeded with fatbins, offload bundles and offloading records.
#![no_main]

#[allow(dead_code)]
#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::file(bytes));
