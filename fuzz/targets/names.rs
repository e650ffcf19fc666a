//! Seeded with mangled names. A stall shows as a timeout.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../../src/demangle/mod.rs"]
mod demangle;
#[path = "../../src/bin/fatbin/render/fit.rs"]
mod fit;

libfuzzer_sys::fuzz_target!(|name: &str| {
    fit::cpp_name(&demangle::without_hashes(&demangle::full(name)), 40);
    demangle::template(name);
    fit::kernel_name(name, 40);
});
