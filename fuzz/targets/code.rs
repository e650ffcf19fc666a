//! What reads a kernel's code. Seeded with cubins, PTX, AMD code objects and uncompressed containers.
#![no_main]

#[allow(dead_code)]
#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::code(bytes));
