//! One suite of test cases as JUnit XML.

use super::Output;
use super::escape::xml;

pub struct TestCase {
    pub name: String,
    /// What it counts as, unless `messages` is empty.
    pub kind: Fault,
    pub messages: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The test was run, and failed.
    Failure,
    /// It could not be run.
    Error,
}

pub fn write(out: &Output, suite: &str, cases: &[TestCase], log: &[String]) {
    let count = |kind| {
        cases
            .iter()
            .filter(|case| case.kind == kind && !case.messages.is_empty())
            .count()
    };
    let totals = format!(
        r#"name="{suite}" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count(Fault::Failure),
        count(Fault::Error)
    );

    let mut document = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    document += &format!("<testsuites {totals}>\n  <testsuite {totals}>\n");
    for case in cases {
        document += &test_case(case);
    }
    document += &format!("    <system-out>{}\n</system-out>\n", xml_lines(log));
    document += "  </testsuite>\n</testsuites>\n";
    out.raw(document.as_bytes());
}

fn test_case(case: &TestCase) -> String {
    let start = format!(
        r#"    <testcase classname="fatbin" name="{}""#,
        xml(&case.name)
    );
    let Some(first) = case.messages.first() else {
        return format!("{start}/>\n");
    };
    let element = match case.kind {
        Fault::Failure => "failure",
        Fault::Error => "error",
    };
    let message = xml(first);
    let body = xml_lines(&case.messages);
    format!(
        "{start}>\n      <{element} message=\"{message}\">{body}</{element}>\n    </testcase>\n"
    )
}

fn xml_lines(lines: &[String]) -> String {
    lines
        .iter()
        .map(|line| xml(line))
        .collect::<Vec<_>>()
        .join("\n")
}
