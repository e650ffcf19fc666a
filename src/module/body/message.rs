//! Which of the strings that a kernel names is its message.

use std::rc::Rc;

use memchr::memmem;

use crate::bytes;

/// What CUTLASS, CuTe and llama.cpp print in place of an instruction that the target lacks.
const STAND_IN_TEXTS: &[&str] = &[
    "Arch conditional",
    "without CUTE_ARCH_",
    "%s not implemented",
    "no device code",
];

const SOURCE_EXTENSIONS: &[&str] = &["cu", "cuh", "h", "hpp", "hxx", "c", "cc", "cpp", "inl"];

/// No message is longer. A table of text may be.
const LONGEST_MESSAGE: usize = 1024;

/// A string of an image. The more telling of two is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::module) struct Message {
    kind: StringKind,
    text: Rc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum StringKind {
    /// `__FILE__`, which comes with every assertion.
    FileName,
    /// An assertion's condition, or an argument of `printf`.
    Other,
    /// It ends a line, as a format of `printf` does.
    Line,
    StandIn,
}

pub(in crate::module) fn has_stand_in_text(text: &[u8]) -> bool {
    STAND_IN_TEXTS
        .iter()
        .any(|words| memmem::find(text, words.as_bytes()).is_some())
}

impl Message {
    /// Whether `symbol` is a name that the compiler gives to a string literal.
    pub fn is_literal(symbol: &[u8]) -> bool {
        symbol.contains(&b'$') && memmem::find(symbol, b"$str").is_some()
    }

    /// The C string that `data` starts with.
    pub fn new(data: &[u8]) -> Self {
        let text = bytes::text(bytes::until_nul(bytes::start(data, LONGEST_MESSAGE)));
        let is_file_name = text
            .rsplit_once('.')
            .is_some_and(|(_, extension)| SOURCE_EXTENSIONS.contains(&extension));
        let kind = if has_stand_in_text(text.as_bytes()) {
            StringKind::StandIn
        } else if text.ends_with('\n') {
            StringKind::Line
        } else if is_file_name {
            StringKind::FileName
        } else {
            StringKind::Other
        };
        Self {
            kind,
            text: text.trim().into(),
        }
    }

    pub(super) fn is_stand_in(&self) -> bool {
        self.kind == StringKind::StandIn
    }

    pub(super) fn text(&self) -> String {
        self.text.to_string()
    }
}
