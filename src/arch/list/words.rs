//! The words of a list, without its comments and without the name that it was pasted with.

use crate::error::{Error, Result};

/// These end a product's name too. Documents and chats turn quotes into curly ones.
const SEPARATORS: &str = ",;='\"`[]{}\\\u{feff}“”‘’\r\n";

/// How the names of variables and settings end, as in `TORCH_CUDA_ARCH_LIST=8.0`.
const NAME_ENDINGS: &[&str] = &[
    "arch_list",
    "architectures",
    "cudaarchs",
    "cuda_arch",
    "cuda_archs",
    "cuda:archs",
    "cudacapabilities",
    TENSORFLOW_NAME_ENDING,
    "compute_cap",
    "_targets",
    "rocm_arch",
];
const TENSORFLOW_NAME_ENDING: &str = "compute_capabilities";
/// The `--@` of `--@rules_cuda//cuda:archs`, once dashes are underscores.
const BAZEL_LABEL_START: &str = "__@";

/// The heading of nvidia-smi's column. It is no variable, so it may stand anywhere.
const NVIDIA_SMI_HEADING: &str = "compute_cap";

/// These mean nothing alone, so they take the next word whatever separates the two.
const SERIES: &[&str] = &["rtx", "gtx", "rx", "jetson"];

/// One word, in lower case.
#[derive(Clone, Debug)]
pub(super) struct Word {
    pub text: String,
    /// The separators and white space up to the next word.
    pub gap: String,
    /// Whether it stands after TensorFlow's name for a list.
    pub is_for_tensorflow: bool,
}

impl Word {
    /// Whether the next word can belong to the same product name.
    pub fn is_continued(&self) -> bool {
        SERIES.contains(&self.text.as_str()) || !self.gap.contains(|c| SEPARATORS.contains(c))
    }

    fn is_assigned_to(&self) -> bool {
        self.gap.contains('=')
    }

    /// Whether `character` goes on with this word despite a gap: `9.0 + PTX` is one word.
    fn awaits(&self, character: char) -> bool {
        let ends_with_lone_plus = self.text.ends_with('+') && !self.text.contains("gfx");
        character == '+' || (character == 'p' && ends_with_lone_plus)
    }
}

pub(super) fn split(text: &str) -> Result<Vec<Word>> {
    let words = all_words(text);
    let count = words.len();
    let mut kept = Vec::new();
    let mut is_for_tensorflow = false;
    for (index, mut word) in words.into_iter().enumerate() {
        if word.text == NVIDIA_SMI_HEADING {
            continue;
        }
        if let Some((name, value)) = split_name(&word) {
            is_for_tensorflow = name.ends_with(TENSORFLOW_NAME_ENDING);
            if value.is_empty() {
                let has_no_value = index + 1 == count || word.gap.contains([',', ';']);
                if has_no_value && !word.is_assigned_to() {
                    return Err(Error::invalid(format!(
                        "'{}' is the name of a list; give its value",
                        word.text
                    )));
                }
                continue;
            }
            word.text = value;
        }
        kept.push(Word {
            is_for_tensorflow,
            ..word
        });
    }
    Ok(kept)
}

/// The name of a list that starts `word`, up to its known ending, and what follows its colon.
fn split_name(word: &Word) -> Option<(String, String)> {
    let normal = word.text.replace('-', "_");
    // A target may be stuck to the front of a name.
    if normal.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    NAME_ENDINGS.iter().find_map(|ending| {
        let end = normal.rfind(ending)? + ending.len();
        let name = normal[..end].to_owned();
        // All before an `=` is the name, as in `$env:NAME=`, `-DNAME:INTERNAL=` and `NAME+=`.
        if word.is_assigned_to() {
            return Some((name, String::new()));
        }

        // Without one, anything else may be a target, or a variable that was not expanded.
        let (tail, value) = word.text[end..]
            .split_once(':')
            .unwrap_or((&word.text[end..], ""));
        let starts_as_name = name.starts_with(BAZEL_LABEL_START) || is_identifier(&name);
        let ends_as_name = tail.is_empty() || (tail.starts_with('_') && is_identifier(tail));
        (starts_as_name && ends_as_name).then(|| (name, value.to_owned()))
    })
}

fn is_identifier(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.'))
}

fn all_words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut is_in_comment = false;
    for character in text.to_lowercase().chars() {
        is_in_comment = character == '#' || (is_in_comment && !matches!(character, '\r' | '\n'));
        if is_in_comment {
            continue;
        }
        let is_gap =
            character.is_whitespace() || SEPARATORS.contains(character) || "()".contains(character);
        match words.last_mut() {
            Some(word) if is_gap => word.gap.push(character),
            None if is_gap => {}
            Some(word) if word.gap.is_empty() => word.text.push(character),
            Some(word) if word.awaits(character) => {
                word.gap.clear();
                word.text.push(character);
            }
            _ => words.push(Word {
                text: character.into(),
                gap: String::new(),
                is_for_tensorflow: false,
            }),
        }
    }
    words
}
