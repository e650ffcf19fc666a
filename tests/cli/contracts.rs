//! What is published beside the program: schemas, manual pages, completions and documented
//! examples.
//!
//! `UPDATE=1 cargo test` writes the generated files anew.

use std::path::Path;

use serde_json::Value;

use crate::support::{ROOT, Shell};

const EXAMPLES: &[(&str, &str)] = &[
    ("arch", "h100 15.0"),
    ("check", "gap.so v2.fatbin --arch 9.0 --no-spills"),
    ("compile", "gap.so gated_stale.o --arch 10.0 --dry-run"),
    ("diff", "v1.fatbin v2.fatbin"),
    ("disasm", "a.o --ptx"),
    ("doctor", "gap.so hip.so --arch 9.0"),
    ("edit", "gap.so --add a.sm_100f.cubin --dry-run"),
    ("extract", "gap.so -o out"),
    ("info", "a.o legacy_elf64.o hip.so"),
    ("kernels", "v1.fatbin resources.ptx hip.so"),
    ("link", "caller.o --arch 9.0 --dry-run"),
    ("list", "gap.so missing"),
    ("pack", "a.ptx -o k"),
    ("prune", "a.o --arch 9.0 --dry-run"),
    ("select", "gap.so --arch 9.0"),
    ("size", "repeated.so --duplicates"),
    ("symbols", "v1.fatbin"),
];

fn assert_published(name: &str, generated: &[u8]) {
    let path = Path::new(ROOT).join(name);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, generated).unwrap();
    }
    assert!(
        std::fs::read(path).unwrap() == generated,
        "{name} is out of date; run UPDATE=1 cargo test"
    );
}

#[test]
fn manual_pages_and_completions_are_current() {
    let shell = Shell::new();
    for (name, file) in [
        ("bash", "fatbin.bash"),
        ("zsh", "_fatbin"),
        ("fish", "fatbin.fish"),
        ("powershell", "_fatbin.ps1"),
    ] {
        assert_published(
            &format!("completions/{file}"),
            shell.run(&format!("completions {name}")).stdout.as_bytes(),
        );
    }
    shell.expect(0, "manpages man");
    for page in shell.path("man").read_dir().unwrap() {
        let name = page.unwrap().file_name().into_string().unwrap();
        assert_published(&format!("man/{name}"), &shell.read(&format!("man/{name}")));
        let command = name
            .trim_start_matches("fatbin")
            .trim_start_matches('-')
            .trim_end_matches(".1");
        shell.says(0, &format!("{command} --help"), &["Example"]);
    }
}

/// Makes a schema refuse keys that it does not name, and demand those that it does.
fn tighten(schema: &mut Value) {
    if let Some(names) = schema
        .get("properties")
        .and_then(Value::as_object)
        .map(|all| all.keys().cloned().collect::<Vec<_>>())
    {
        (schema["additionalProperties"], schema["required"]) = (false.into(), names.into());
    }
    schema
        .as_object_mut()
        .into_iter()
        .flat_map(|object| object.values_mut())
        .for_each(tighten);
}

#[test]
fn json_and_csv_keep_to_the_published_schemas() {
    let shell = Shell::new();
    for (command, arguments) in EXAMPLES {
        let text = shell.run(&format!("schema {command}")).stdout;
        assert_published(&format!("docs/schemas/{command}.json"), text.as_bytes());
        let mut schema: Value = serde_json::from_str(&text).unwrap();
        tighten(&mut schema);
        let output: Value =
            serde_json::from_str(&shell.run(&format!("{command} {arguments} --json")).stdout)
                .unwrap();
        jsonschema::validate(&schema, &output).unwrap_or_else(|error| panic!("{command}: {error}"));
        let table = shell
            .run(&format!(
                "{command} {arguments}{} --format csv",
                if *command == "extract" {
                    " --force"
                } else {
                    ""
                }
            ))
            .stdout;
        let rows = csv::Reader::from_reader(table.as_bytes())
            .into_records()
            .collect::<Result<Vec<_>, _>>();
        assert!(!rows.unwrap().is_empty(), "{command}");
    }
}

/// In a `console` block, each `$ fatbin` line must print what follows it.
#[test]
fn documented_examples_print_what_the_docs_say() {
    let shell = Shell::new();
    shell.write(
        "samples/libdemo.so",
        std::fs::read(Path::new(ROOT).join("samples/libdemo.so")).unwrap(),
    );
    let pages = ["docs", "docs/reference"]
        .into_iter()
        .flat_map(|directory| Path::new(ROOT).join(directory).read_dir().unwrap())
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let mut count = 0;
    for page in pages.chain([Path::new(ROOT).join("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        for block in text
            .split("```console\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            for example in block.split("$ fatbin ").skip(1) {
                let (line, expected) = example.split_once('\n').unwrap();
                assert_eq!(
                    shell.run(&line.replace('"', "'")).stdout.trim_end(),
                    expected.trim_end(),
                    "{}: fatbin {line}",
                    page.display()
                );
                count += 1;
            }
        }
        for example in text
            .split("```toml\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            shell.write("fatbin.toml", example);
            shell.says(
                0,
                "check samples/libdemo.so --config fatbin.toml",
                &["Passed"],
            );
        }
    }
    assert!(count >= 5);
}
