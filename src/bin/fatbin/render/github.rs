//! The log of a GitHub Actions step, in which some lines are commands.

use super::escape::percent_encode;
use super::{Output, group_by};

/// GitHub shows this many annotations of each level for a step, and drops the rest.
const SHOWN_ANNOTATIONS: usize = 10;
/// The lines of one annotation. The table that follows has the rest.
const SHOWN_LINES: usize = 10;
const ENCODED_NEWLINE: &str = "%0A";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
}

/// The annotations of one step. They are gathered first, so that all fit in those that are shown.
#[derive(Default)]
pub struct Annotations(Vec<(Level, Annotation)>);

struct Annotation {
    title: String,
    lines: Vec<String>,
}

impl Annotations {
    pub fn add(&mut self, level: Level, title: &str, message: String) {
        let title = title.to_owned();
        self.0.push((
            level,
            Annotation {
                title,
                lines: vec![message],
            },
        ));
    }

    pub fn write(self, out: &Output) {
        for (level, entries) in group_by(self.0, |(level, _)| *level) {
            let command = match level {
                Level::Error => "error",
                Level::Warning => "warning",
            };
            let annotations = entries.into_iter().map(|(_, annotation)| annotation);
            for annotation in fit_to_limit(annotations.collect()) {
                let title = percent_encode(&format!("fatbin: {}", annotation.title), "%:,");
                let lines = annotation
                    .lines
                    .iter()
                    .map(|line| percent_encode(line, "%"));
                let message = lines.collect::<Vec<_>>().join(ENCODED_NEWLINE);
                out.raw(format!("::{command} title={title}::{message}\n").as_bytes());
            }
        }
    }
}

/// Joins the annotations that share a title if there are too many, and then the last titles too.
fn fit_to_limit(annotations: Vec<Annotation>) -> Vec<Annotation> {
    if annotations.len() <= SHOWN_ANNOTATIONS {
        return annotations;
    }
    let mut joined = Vec::new();
    for (mut title, group) in group_by(annotations, |annotation| annotation.title.clone()) {
        if group.len() > 1 {
            title += &format!(" in {} places", group.len());
        }
        let mut lines: Vec<_> = group
            .into_iter()
            .flat_map(|annotation| annotation.lines)
            .collect();
        if lines.len() > SHOWN_LINES {
            let rest = lines.split_off(SHOWN_LINES - 1);
            lines.push(format!("and {} more", rest.len()));
        }
        joined.push(Annotation { title, lines });
    }
    if joined.len() > SHOWN_ANNOTATIONS {
        let rest = joined.split_off(SHOWN_ANNOTATIONS - 1);
        let titles: Vec<_> = rest
            .into_iter()
            .map(|annotation| annotation.title)
            .collect();
        joined.push(Annotation {
            title: format!("{} more problems", titles.len()),
            lines: titles,
        });
    }
    joined
}

/// A line that the runner cannot take for a command, in the present syntax or the older one.
pub fn log_line(line: &str) -> String {
    let guard = if line.trim_start().starts_with("::") {
        "> "
    } else {
        ""
    };
    format!("{guard}{}", line.replace("##[", "## ["))
}
