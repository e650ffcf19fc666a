//! The promises to users of a release: its answers stay, and what it stored still opens.
//!
//! `scripts/record-release.py` made the recording. `corrections.tsv` lists each answer that was
//! wrong, with the right one.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{ROOT, Shell, fixture};

/// Stands in the recording for a text that may change.
const PROSE: &str = "...";

fn recording() -> PathBuf {
    Path::new(ROOT).join("tests/release/8d4b518")
}

fn read_recorded(name: &str) -> String {
    std::fs::read_to_string(recording().join(name)).unwrap()
}

/// The recorded answers of one command, with the corrections made.
fn expected_answers(command: &str) -> Vec<Value> {
    let mut answers: Vec<Value> = read_recorded("answers.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for correction in read_recorded("corrections.tsv").lines().skip(1) {
        let [line, place, value, _why] = correction.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a correction has four columns: {correction}");
        };
        let answer = answers.iter_mut().find(|answer| answer["command"] == line);
        let answer = answer.expect(correction);
        let recorded = match place {
            "status" => &mut answer["status"],
            pointer => answer["json"].pointer_mut(pointer).expect(correction),
        };
        let value: Value = serde_json::from_str(value).unwrap();
        assert_ne!(*recorded, value, "this corrects nothing: {correction}");
        *recorded = value;
    }
    answers.retain(|answer| answer["command"].as_str().unwrap().split(' ').next() == Some(command));
    answers
}

/// Lists where `actual` breaks what `recorded` promises. Added keys break nothing.
fn find_breaks(pointer: &str, recorded: &Value, actual: Option<&Value>, breaks: &mut Vec<String>) {
    match (recorded, actual) {
        (_, None) => breaks.push(format!("{pointer} is gone")),
        (Value::String(text), Some(_)) if text == PROSE => {}
        (Value::Object(fields), Some(actual @ Value::Object(_))) => {
            for (key, value) in fields {
                find_breaks(&format!("{pointer}/{key}"), value, actual.get(key), breaks);
            }
        }
        // How a failure is split into messages may change. That there is one may not.
        (Value::Array(problems), Some(Value::Array(actual)))
            if pointer == "/problems" && problems.is_empty() == actual.is_empty() => {}
        (Value::Array(items), Some(Value::Array(actual))) if items.len() == actual.len() => {
            for (index, item) in items.iter().enumerate() {
                find_breaks(
                    &format!("{pointer}/{index}"),
                    item,
                    actual.get(index),
                    breaks,
                );
            }
        }
        (_, Some(actual)) if recorded == actual => {}
        (_, Some(actual)) => breaks.push(format!("{pointer}\t{actual}\twas {recorded}")),
    }
}

/// A new kind of change breaks nothing if its rows come last, and none is for the worse.
fn drop_added_changes(answer: &mut Value) {
    const ADDED_KINDS: [&str; 2] = ["code-changed", "not-compared"];
    let is_added = |row: &mut Value| {
        ADDED_KINDS.iter().any(|kind| row["what"] == *kind) && row["worse"] == false
    };
    if let Some(Value::Array(changes)) = answer.get_mut("changes") {
        while changes.pop_if(is_added).is_some() {}
    }
}

fn assert_answers_stay(command: &str) {
    let shell = Shell::new();
    let answers = expected_answers(command);
    assert!(!answers.is_empty(), "nothing is recorded for {command}");

    let mut report = String::new();
    for answer in answers {
        let line = answer["command"].as_str().unwrap();
        let run = shell.run(&format!("{line} --json"));
        shell.remove("out");

        let mut breaks = Vec::new();
        if answer["status"] != run.status {
            breaks.push(format!("status\t{}\twas {}", run.status, answer["status"]));
        }
        let mut json: Value = serde_json::from_str(&run.stdout).expect(line);
        drop_added_changes(&mut json);
        find_breaks("", &answer["json"], Some(&json), &mut breaks);
        for broken in breaks {
            report += &format!("{line}\t{broken}\n");
        }
    }
    assert!(report.is_empty(), "answers have changed:\n{report}");
}

macro_rules! answers_stay {
    ($($command:ident),*) => {
        mod answers_stay {
            $(
                #[test]
                fn $command() {
                    super::assert_answers_stay(stringify!($command));
                }
            )*
        }
    };
}

answers_stay!(
    arch, check, diff, extract, info, kernels, link, list, pack, prune, select, size, symbols
);

fn stored(name: &str) -> String {
    format!("'{}'", recording().join("stored").join(name).display())
}

#[test]
fn a_stored_config_still_sets_rules_and_waives() {
    let line = format!("check gap.so v2.fatbin --config {}", stored("fatbin.toml"));
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, &line, "requirements", "arch"),
        "sm_80 sm_90"
    );
    assert_eq!(
        shell.column(0, &line, "accepted", "rule/accepted_by"),
        "coverage/Hopper takes the path in a.cu coverage/built for Hopper alone \
         max-stack/baseline max-stack/baseline no-spills/tuned \
         require-symbol/defined for Hopper alone"
    );
}

#[test]
fn a_stored_baseline_still_accepts_every_failure_that_it_recorded() {
    let line = "check gap.so rdc_old.so v2.fatbin a.sm_80.cubin --arch 9.0 --no-spills \
                --max-stack 64 --max-registers 24 --max-size 1k --require-symbol absent";
    let shell = Shell::new();
    shell.expect(1, line);
    let printed = shell.expect(0, &format!("{line} --baseline {}", stored("baseline.json")));
    assert!(!printed.contains("--write-baseline"), "{printed}");
}

#[test]
fn a_stored_resource_directory_is_still_searched() {
    let shell = Shell::new();
    shell.compile(&format!("-c {} -o k.o", stored("external.c")));
    let search = format!("--search {}", stored("resources"));
    shell.expect(
        0,
        &format!("select k.o --arch 9.0 {search} -o k.cubin --debug-out k.debug"),
    );
    assert_eq!(shell.read("k.cubin"), fixture("a.sm_90.cubin"));
    assert_eq!(shell.read("k.debug"), fixture("a.ptx"));
}

#[cfg(unix)]
#[test]
fn a_stored_cache_still_spares_the_compilation() {
    let shell = Shell::new();
    // This ptxas can only say its version, so a cubin can only come from the cache.
    let version = read_recorded("stored/ptxas-version.txt");
    shell.install(
        "ptxas",
        &format!("[ \"$1\" = --version ] && printf %s '{version}'"),
    );
    let line = format!(
        "select a.o --arch 12.0 --jit --cache {} -o k.cubin",
        stored("cache")
    );
    assert_eq!(shell.column(0, &line, "selections", "answered_by"), "cache");
    assert_eq!(shell.archs("k.cubin"), "sm_120");
}
