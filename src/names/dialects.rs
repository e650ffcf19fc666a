//! The words that demanglers spell differently, put into one spelling.
//!
//! | c++filt, torch.profiler | cu++filt, Nsight | Here |
//! |---|---|---|
//! | `(anonymous namespace)` | `<unnamed>`, `unnamed>` | `anonymous` |
//! | `{lambda(int)#2}` | `[lambda(int) (instance 2)]` | `lambda(int)#2;` |
//! | `4`, `4ul`, `true` | `(int)4`, `(unsigned long)4`, `(bool)1` | `4`, `(unsigned long)4`, `(bool)1` |
//! | `auto:1` | `T1` | `T1` |

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub(super) const ELLIPSIS: &str = "…";

/// Each is a pattern and its replacement. They are applied in order.
const REWRITES: &[(&str, &str)] = &[
    (r"\.\.\.", ELLIPSIS),
    (r"\[abi:\w+\]| \[clone [^\]]*\]| \[device\]|\.kd$", ""),
    // Nsight Compute prints the launch's grid and block after the name.
    (r" \(\d+, \d+, \d+\)x\(.*", ""),
    // Our tables number the names that look alike.
    (r" \(\d+\)$", ""),
    // Nsight Compute drops the `<` of `<unnamed>`, so one after a word opens template arguments.
    (r"\b<unnamed>::", "<anonymous::"),
    (r"<?unnamed>::", "anonymous::"),
    (r"\(anonymous namespace\)|\{anonymous\}", "anonymous"),
    (r"[{\[](lambda|unnamed)", "$1"),
    (r"#(\d+)\}| \(instance (\d+)\)\]", "#$1$2;"),
    (r"\bauto:(\d+)", "T$1"),
    (r"\(void\)", "()"),
    (r"\bdecltype ?\(nullptr\)", "std::nullptr_t"),
    // nvprof and old releases of Nsight print `int=4`.
    (r"\b([a-z][a-z ]*)=(-?\d)", "($1)$2"),
    (r"\(int\)(-?\d)", "$1"),
    (r"\btrue\b", "(bool)1"),
    (r"\bfalse\b", "(bool)0"),
    (r"(-?\b\d+)u\b", "(unsigned int)$1"),
    (r"(-?\b\d+)l\b", "(long)$1"),
    (r"(-?\b\d+)ul\b", "(unsigned long)$1"),
    (r"(-?\b\d+)ll\b", "(long long)$1"),
    (r"(-?\b\d+)ull\b", "(unsigned long long)$1"),
];

/// The same, for an end that was cut inside one of the words above, and so says nothing yet.
const CUT_REWRITES: &[(&str, &str)] = &[
    // A cast, or `(anonymous namespace)`: `k<(unsigned lo` gives `k<`.
    (r"([<,:&( ])\([^()]*\)?-?$", "$1"),
    // `<unnamed>::`: `at::<unna` gives `at::`.
    (r"([<,:&( ])<u?n?n?a?m?e?d?>?:?$", "$1"),
    // Nsight Compute's `unnamed>::`: `k<unnam` gives `k<`.
    (r"([<( ])u(n|nn|nna|nnam|nname|nnamed>?:?)?$", "$1"),
    // The start of a lambda, or cu++filt's end of one: `k<f()::{lam` gives `k<f()`.
    (r"::[{\[]\w*$| \(instance \d+\)$", ""),
    // `true`, `false`, `T1`, `auto:1`, `const` or `volatile`: `k<fal` gives `k<`.
    (
        r"\b(t|tr|tru|f|fa|fal|fals|T\d*|auto:|c|co|con|cons|v|vo|vol[atil]*)\.*$",
        "",
    ),
    // A number's suffix, which may go on: `k<4ul` gives `k<4`.
    (r"\b(\d+)[ul]+$", "$1"),
    // `(void)`: `k(voi` gives `k(`.
    (r"\b\(void$|\b\(v?o?i?$", "("),
    // Half of `::`, or a mark that needs what follows it: `k<int, ` gives `k<int`.
    (r"([^:]):$|[&.,\s]+$", "$1"),
];

struct Rewrites(Vec<(Regex, &'static str)>);

impl Rewrites {
    fn new(rules: &[(&str, &'static str)]) -> Self {
        let compiled = rules
            .iter()
            .map(|&(pattern, to)| (ascii_regex(pattern), to));
        Self(compiled.collect())
    }

    fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (regex, replacement) in &self.0 {
            if let Cow::Owned(changed) = regex.replace_all(&text, *replacement) {
                text = changed;
            }
        }
        text
    }
}

/// Unicode's classes of letters take longer to compile than a whole search takes to run.
fn ascii_regex(pattern: &str) -> Regex {
    let pattern = pattern
        .replace(r"\w", "[[:word:]]")
        .replace(r"\d", "[0-9]")
        .replace(r"\b", r"(?-u:\b)");
    Regex::new(&pattern).expect("the pattern is valid")
}

/// A demangled name in the one spelling, without the return type of a kernel.
pub(super) fn respell(name: &str) -> String {
    static RULES: LazyLock<Rewrites> = LazyLock::new(|| Rewrites::new(REWRITES));
    RULES.apply(without_return_type(name))
}

/// The start of a name, without a last word that [`respell`] would not recognise.
pub(super) fn without_cut_word(start: &str) -> String {
    static RULES: LazyLock<Rewrites> = LazyLock::new(|| Rewrites::new(CUT_REWRITES));
    RULES.apply(start)
}

/// A kernel returns `void`, or an alias of it whose condition each demangler brackets differently.
pub(super) fn without_return_type(name: &str) -> &str {
    static RETURN_TYPE: LazyLock<Regex> = LazyLock::new(|| {
        ascii_regex(r"^void |^[\w:]*enable_if\w*<.*?>::type |^decltype ?\(.*\) \b")
    });
    match RETURN_TYPE.find(name) {
        Some(found) => &name[found.end()..],
        None => name,
    }
}
