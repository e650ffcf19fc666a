//! A function's PTX as lines.

use std::collections::HashMap;

use super::{Line, SourceLine};
use crate::bytes;
use crate::error::Result;
use crate::module::ptx::{declarations, text};

/// The text of the functions at these places in the module.
pub(super) fn lines(ptx: &[u8], places: &[usize], with_sources: bool) -> Result<Vec<Vec<Line>>> {
    let extents = declarations::function_extents(ptx)?;
    let files = if with_sources {
        text::source_files(ptx)
    } else {
        HashMap::new()
    };
    let own_text = |&place: &usize| bytes::text(&ptx[extents[place].clone()]);
    let texts = places.iter().map(own_text);
    Ok(texts.map(|function| split(&function, &files)).collect())
}

fn split(function: &str, files: &HashMap<u64, String>) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut source = None;
    // Packing removes comments, and leaves their lines empty.
    for line in function.lines().filter(|line| !line.trim().is_empty()) {
        if let Some((file, line)) = text::location(line) {
            let file = files.get(&file).cloned();
            source = file.map(|file| SourceLine { file, line });
        }
        lines.push(Line {
            address: None,
            text: line.trim_end().to_owned(),
            source: source.clone(),
        });
    }
    lines
}
