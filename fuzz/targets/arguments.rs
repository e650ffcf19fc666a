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
    let words: Vec<_> = line.split('\n').map(Into::into).collect();
    let flags = [
        flag("list-elf", "lelf", "", ""),
        flag("function", "fun", "NAME", ""),
    ];
    // An options file's name stands for its content, so that nothing on disk is read.
    let _ = Arguments::parse_with(&words, &flags, |path| {
        Ok(path.to_string_lossy().into_owned())
    });
    let _ = fatbinkit::text::parse_size(line);
    for escaped in [
        escape::markdown(&escape::printable(line)),
        escape::xml(line),
        escape::percent_encode(line, "%:,"),
        escape::json_printable(line).into_owned(),
    ] {
        assert!(!escaped.contains(char::is_control));
    }
    fit::wrap(line, Some(40));
});
