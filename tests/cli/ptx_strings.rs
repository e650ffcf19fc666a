//! PTX that a program keeps as a plain string, as Rust programs do.

use crate::support::{Shell, fixture};

/// Rust's strings lie back to back, with no NUL between them.
fn with_strings() -> Shell {
    let shell = Shell::new();
    let strings = [
        b"\0see https://example.org/".to_vec(),
        fixture("a.ptx"),
        fixture("resources.ptx"),
        b"called `Option::unwrap()` on a `None` value { x; }".to_vec(),
    ];
    shell.write("program", strings.concat());
    shell
}

#[test]
fn each_text_is_extracted_without_its_neighbours() {
    let shell = with_strings();
    for (number, name) in ["a.ptx", "resources.ptx"].iter().enumerate() {
        let run = shell.run(&format!(
            "extract program --deep --container {number} --stdout"
        ));
        assert_eq!(run.stdout, String::from_utf8(fixture(name)).unwrap());
    }
}
