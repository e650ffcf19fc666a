//! Which of the ptxas options recorded in a file may be passed on.

/// Each option by its long name and its short one.
#[rustfmt::skip]
const SWITCHES: &[(&str, &str)] = &[
    ("compile-only", "c"), ("device-debug", "g"), ("generate-line-info", "lineinfo"), ("dont-merge-basicblocks", "no-bb-merge"),
    ("return-at-end", "ret-end"), ("extensible-whole-program", "ewp"), ("preserve-relocs", "preserve-relocs"),
    ("disable-optimizer-constants", "disable-optimizer-consts"), ("warn-on-spills", "warn-spills"),
];
#[rustfmt::skip]
const VALUED: &[(&str, &str)] = &[
    ("opt-level", "O"), ("maxrregcount", "maxrregcount"), ("fmad", "fmad"), ("def-load-cache", "dlcm"), ("def-store-cache", "dscm"),
    ("force-load-cache", "flcm"), ("force-store-cache", "fscm"), ("maxntid", "maxntid"), ("minnctapersm", "minnctapersm"),
    ("allow-expensive-optimizations", "allow-expensive-optimizations"), ("register-usage-level", "regUsageLevel"),
];

/// Splits options that came from a file into those that are safe to pass, respelt, and the rest.
pub fn known_options(recorded: &str) -> (Vec<String>, Vec<&str>) {
    let (mut known, mut refused) = (Vec::new(), Vec::new());
    let is_plain = |value: &&str| {
        !value.is_empty()
            && value
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b',')
    };
    let mut words = recorded.split_whitespace().peekable();
    while let Some(word) = words.next() {
        let (name, value) = match word.strip_prefix("-O").filter(|level| level.len() == 1) {
            Some(level) => ("-O", Some(level)),
            None => word
                .split_once('=')
                .map_or((word, None), |(name, value)| (name, Some(value))),
        };
        let bare = name
            .strip_prefix('-')
            .map(|name| name.trim_start_matches('-'));
        let find = |table: &[(&'static str, &str)]| {
            table
                .iter()
                .find(|(long, short)| bare == Some(long) || bare == Some(short))
                .map(|(long, _)| *long)
        };
        match (find(SWITCHES), find(VALUED)) {
            (Some(long), _) if value.is_none() => known.push(format!("--{long}")),
            (_, Some(long)) => match value.or_else(|| words.next_if(is_plain)).filter(is_plain) {
                Some(value) => known.push(format!("--{long}={value}")),
                None => refused.push(word),
            },
            _ if matches!(bare, Some("v" | "verbose")) => {}
            _ => refused.push(word),
        }
    }
    (known, refused)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_generation_options_pass() {
        let (known, refused) = super::known_options(
            "-v  -maxrregcount=32 -O2 --fmad false -o /tmp/x --options-file=f -dlcm=$(id) -c",
        );
        assert_eq!(
            known,
            [
                "--maxrregcount=32",
                "--opt-level=2",
                "--fmad=false",
                "--compile-only"
            ]
        );
        assert_eq!(refused, ["-o", "/tmp/x", "--options-file=f", "-dlcm=$(id)"]);
    }
}
