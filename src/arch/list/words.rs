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

/// The type in CMake's `-DNAME:STRING=`.
const CMAKE_TYPE: &str = ":string";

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
        !self.gap.contains(|c| SEPARATORS.contains(c))
    }

    /// Whether `character` goes on with this word despite a gap: `9.0 + PTX` is one word.
    fn awaits(&self, character: char) -> bool {
        let ends_with_lone_plus = self.text.ends_with('+') && !self.text.starts_with("gfx");
        character == '+' || (character == 'p' && ends_with_lone_plus)
    }
}

pub(super) fn split(text: &str) -> Result<Vec<Word>> {
    let words = all_words(text);
    let count = words.len();
    let mut kept = Vec::new();
    let mut is_for_tensorflow = false;
    for (index, mut word) in words.into_iter().enumerate() {
        if let Some((name, value)) = split_name(&word) {
            is_for_tensorflow = name.ends_with(TENSORFLOW_NAME_ENDING);
            if value.is_empty() {
                let is_assigned = word.gap.contains('=');
                if !is_assigned && (index + 1 == count || word.gap.contains([',', ';'])) {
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

/// The name of a list that starts `word`, and what follows its colon.
fn split_name(word: &Word) -> Option<(String, String)> {
    let text = word.text.strip_suffix(CMAKE_TYPE).unwrap_or(&word.text);
    let normal = text.replace('-', "_");
    let (start, ending) = NAME_ENDINGS.iter().find_map(|ending| {
        let start = normal.rfind(ending)?;
        let rest = &normal[start + ending.len()..];
        // A name may go on, as `ARCH_LIST_CU126=` does, only where the `=` shows its end.
        let goes_on = word.gap.contains('=') && rest.chars().all(is_name_character);
        (rest.is_empty() || rest.starts_with(':') || goes_on).then_some((start, ending))
    })?;

    // Anything else before the ending may be a target, or a variable that was not expanded.
    let head = &normal[..start];
    let is_bazel_label = head.starts_with("__@");
    let is_name = head.chars().all(|c| is_name_character(c) || c == '.')
        && !head.starts_with(|c: char| c.is_ascii_digit());
    if !is_name && !is_bazel_label {
        return None;
    }
    let end = start + ending.len();
    let value = text[end..].strip_prefix(':').unwrap_or_default();
    Some((normal[..end].to_owned(), value.to_owned()))
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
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
