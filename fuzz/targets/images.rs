//! Seeded with cubins, PTX, AMD code objects and OpenCL binaries.
#![no_main]

#[allow(dead_code)]
#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::file(bytes));
