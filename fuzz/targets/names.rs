//! Seeded with mangled names. A stall shows as a timeout.
#![no_main]
#![allow(dead_code)]

#[path = "../../src/bin/fatbin/demangle.rs"]
mod demangle;
#[path = "../../src/bin/fatbin/output"]
mod output {
    pub mod text;
}

libfuzzer_sys::fuzz_target!(|name: &str| {
    demangle::shorten(&demangle::stable(&demangle::full(name)), 40);
    demangle::template(name);
});
