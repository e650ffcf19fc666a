//! Seeded with ELF, PE, COFF and Mach-O files, legacy descriptors and archives.
#![no_main]

#[allow(dead_code)]
#[path = "../exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::file(bytes));
