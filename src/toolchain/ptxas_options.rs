//! Which of the ptxas options recorded in a file may be passed on.

/// A code-generation option.
struct Known {
    long: &'static str,
    short: &'static str,
    takes_value: bool,
}

const fn switch(long: &'static str, short: &'static str) -> Known {
    Known {
        long,
        short,
        takes_value: false,
    }
}

const fn valued(long: &'static str, short: &'static str) -> Known {
    Known {
        long,
        short,
        takes_value: true,
    }
}

const KNOWN: &[Known] = &[
    switch("compile-only", "c"),
    switch("device-debug", "g"),
    switch("generate-line-info", "lineinfo"),
    switch("dont-merge-basicblocks", "no-bb-merge"),
    switch("return-at-end", "ret-end"),
    switch("extensible-whole-program", "ewp"),
    switch("preserve-relocs", "preserve-relocs"),
    switch("disable-optimizer-constants", "disable-optimizer-consts"),
    switch("warn-on-spills", "warn-spills"),
    valued("opt-level", "O"),
    valued("maxrregcount", "maxrregcount"),
    valued("fmad", "fmad"),
    valued("def-load-cache", "dlcm"),
    valued("def-store-cache", "dscm"),
    valued("force-load-cache", "flcm"),
    valued("force-store-cache", "fscm"),
    valued("maxntid", "maxntid"),
    valued("minnctapersm", "minnctapersm"),
    valued(
        "allow-expensive-optimizations",
        "allow-expensive-optimizations",
    ),
    valued("register-usage-level", "regUsageLevel"),
];

/// Options that came from a file.
#[derive(Default)]
pub(super) struct RecordedOptions {
    /// Those that are safe to pass, in their long spellings.
    pub passed: Vec<String>,
    pub refused: Vec<String>,
}

impl RecordedOptions {
    pub fn parse(recorded: &str) -> Self {
        let mut options = Self::default();
        let mut words = recorded.split_whitespace().peekable();
        while let Some(word) = words.next() {
            let (name, attached_value) = split_word(word);
            let known = KNOWN
                .iter()
                .find(|known| name == known.long || name == known.short);
            match known {
                Some(known) if known.takes_value => {
                    match attached_value.or_else(|| words.next_if(|next| is_plain(next))) {
                        Some(value) if is_plain(value) => {
                            options.passed.push(format!("--{}={value}", known.long))
                        }
                        _ => options.refused.push(word.to_owned()),
                    }
                }
                Some(known) if attached_value.is_none() => {
                    options.passed.push(format!("--{}", known.long))
                }
                // ptxas is always run with this.
                None if matches!(name, "v" | "verbose") => {}
                _ => options.refused.push(word.to_owned()),
            }
        }
        options
    }
}

/// An option's name without dashes, and any value in the same word. The name is empty if the word
/// is no option.
fn split_word(word: &str) -> (&str, Option<&str>) {
    if !word.starts_with('-') {
        return ("", None);
    }
    if let Some(level) = word.strip_prefix("-O")
        && level.len() == 1
    {
        return ("O", Some(level));
    }
    let word = word.trim_start_matches('-');
    match word.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (word, None),
    }
}

fn is_plain(value: &str) -> bool {
    !value.is_empty()
        && value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b',')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_generation_options_pass_in_their_long_spellings() {
        let options = RecordedOptions::parse("-v  -maxrregcount=32 -O2 --fmad false -c");
        assert_eq!(
            options.passed,
            [
                "--maxrregcount=32",
                "--opt-level=2",
                "--fmad=false",
                "--compile-only"
            ]
        );
        assert!(options.refused.is_empty());
    }

    #[test]
    fn options_that_name_files_or_commands_are_refused() {
        let options = RecordedOptions::parse("-o /tmp/x --options-file=f -dlcm=$(id)");
        assert!(options.passed.is_empty());
        assert_eq!(
            options.refused,
            ["-o", "/tmp/x", "--options-file=f", "-dlcm=$(id)"]
        );
    }
}
