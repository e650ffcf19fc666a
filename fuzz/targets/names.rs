//! Seeded with mangled names. A stall shows as a timeout.
#![no_main]

#[allow(dead_code)]
#[path = "../../src/bin/fatbin/render/fit.rs"]
mod fit;

libfuzzer_sys::fuzz_target!(|name: &str| {
    fit::cpp_name(&fatbinkit::demangle::full(name), 40);
    fit::kernel_name(name, 40);
});
