//! Seeded with NVIDIA's flags and with sizes. It covers the escaping of text too.
#![no_main]
#![allow(dead_code)]

#[path = "../../src/bin/fatbin/nvidia_flags.rs"]
mod nvidia_flags;
#[path = "../../src/bin/fatbin/output/text.rs"]
mod text;

use nvidia_flags::{Arguments, flag};

libfuzzer_sys::fuzz_target!(|line: &str| {
    let words: Vec<_> = line.split('\n').map(Into::into).collect();
    let flags = [
        flag("list-elf", "lelf", "", ""),
        flag("function", "fun", "NAME", ""),
    ];
    // An options file's name stands for its content, so that nothing on disk is read.
    let _ = Arguments::parse(&words, &flags, |path| {
        Ok(path.to_string_lossy().into_owned())
    });
    let _ = text::parse_size(line);
    for escaped in [
        text::markdown(line),
        text::xml(line),
        text::github(line, true),
        text::file_name(line),
    ] {
        assert!(!escaped.contains(char::is_control));
    }
    assert!(!text::file_name(line).contains(['/', '\\']));
    text::wrap(line, Some(40));
});
