//! Seeded with names, one on each line. A stall shows as a timeout.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/demangle/mod.rs"]
mod demangle;
#[path = "../../src/bin/fatbin/render/fit.rs"]
mod fit;
#[path = "../../src/bin/fatbin/render/names/mod.rs"]
mod names;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for name in text.lines() {
        fit::cpp_name(&demangle::without_hashes(&demangle::full(name)), 40);
        demangle::template(name);
        fit::kernel_name(name, 40);
    }
    for columns in [0, 12, 40, usize::MAX] {
        names::KernelNames::new(text.lines(), columns);
    }
});
