//! The text of single functions, and the source files that it refers to.

use std::collections::HashMap;

use super::declarations::number;
use super::tokens::Tokens;
use crate::bytes;

/// The paths that `.file` directives give numbers to.
pub(crate) fn source_files(text: &[u8]) -> HashMap<u64, String> {
    let mut files = HashMap::new();
    let mut tokens = Tokens::new(text);
    while tokens.any(|token| token == b".file") {
        if let Some(file) = tokens.next().and_then(number)
            && let Some([b'"', path @ .., b'"']) = tokens.next()
        {
            files.insert(file, bytes::text(path));
        }
    }
    files
}

/// The file's number and the line, if `line` is a `.loc` directive.
pub(crate) fn location(line: &str) -> Option<(u64, u32)> {
    let mut tokens = Tokens::new(line.as_bytes());
    tokens.next().filter(|token| *token == b".loc")?;
    let file = number(tokens.next()?)?;
    Some((file, number(tokens.next()?)?.try_into().ok()?))
}
