//! Seeded with NVIDIA's flags and with sizes. It covers the escaping of text too.
#![no_main]
#![allow(dead_code)]

#[path = "../../src/bin/fatbin/render/escape.rs"]
mod escape;
#[path = "../../src/bin/fatbin/render/fit.rs"]
mod fit;
#[path = "../../src/bin/fatbin/compat/flags.rs"]
mod flags;

use flags::{Arguments, flag};

libfuzzer_sys::fuzz_target!(|line: &str| {
    // An options file would be read from the disk.
    if !line.contains("-opt") {
        let words: Vec<_> = line.split('\n').map(Into::into).collect();
        let flags = [
            flag("list-elf", "lelf", "", ""),
            flag("function", "fun", "NAME", ""),
        ];
        let _ = Arguments::parse(&words, &flags);
    }
    let _ = fatbinkit::text::parse_size(line);
    assert!(!escape::printable(line).contains(char::is_control));
    assert!(!escape::json_printable(line).contains(char::is_control));
    fit::wrap(line, Some(40));
});
