//! The text cubins of CUDA 1 and 2: nested `word { ... }` blocks of `key = value` lines.

use std::collections::HashMap;

use super::{Function, Module, Symbol, SymbolKind};
use crate::arch::Sm;
use crate::bytes;
use crate::error::{Error, Result};

const DEEPEST_NESTING: usize = 16;
const BYTES_PER_CODE_WORD: u64 = 4;
/// A word of code is written as `0x12345678` and a space.
const CHARACTERS_PER_CODE_WORD: u64 = 11;

pub(crate) fn is_text_cubin(bytes: &[u8]) -> bool {
    target(bytes).is_some()
}

/// The target in the opening `architecture {sm_10}`.
pub(crate) fn target(bytes: &[u8]) -> Option<Sm> {
    let first_line = bytes::start(bytes, 64).trim_ascii_start();
    let block = first_line.strip_prefix(b"architecture")?.trim_ascii_start();
    let label = block
        .strip_prefix(b"{")?
        .split(|&byte| byte == b'}')
        .next()?;
    Sm::from_label(bytes::text(label).trim())
}

#[derive(Default)]
struct Block<'a> {
    name: &'a str,
    values: HashMap<&'a str, &'a str>,
    /// The words that are no part of a `key = value`.
    words: u64,
    code_size: u64,
    constant_banks: Vec<(u32, u64)>,
}

impl Block<'_> {
    fn number<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.values.get(key)?.parse().ok()
    }
}

pub(super) fn module(bytes: &[u8]) -> Result<Module> {
    let unbalanced =
        || Error::damaged("is a text cubin whose braces do not match (truncated file?)");
    let mut text = bytes::text(bytes::until_nul(bytes));
    for mark in ["{", "}", "="] {
        text = text.replace(mark, &format!(" {mark} "));
    }

    let mut module = Module::default();
    let mut block = Block::default();
    let mut parents = Vec::new();
    let mut previous = "";
    let mut words = text.split_ascii_whitespace();
    while let Some(word) = words.next() {
        match word {
            "{" if parents.len() >= DEEPEST_NESTING => return Err(unbalanced()),
            "{" => {
                parents.push(block);
                block = Block {
                    name: previous,
                    ..Block::default()
                };
            }
            "}" => {
                let mut parent = parents.pop().ok_or_else(unbalanced)?;
                close(block, &mut parent, &mut module);
                block = parent;
            }
            "=" => {
                block
                    .values
                    .insert(previous, words.next().unwrap_or_default());
            }
            _ => block.words += 1,
        }
        previous = word;
    }
    if parents.is_empty() {
        Ok(module)
    } else {
        Err(unbalanced())
    }
}

/// Hands what a finished block says to its parent or to the module.
fn close(block: Block<'_>, parent: &mut Block<'_>, module: &mut Module) {
    let name = block.values.get("name").map(|name| (*name).to_owned());
    match (block.name, name) {
        ("bincode", _) => parent.code_size = BYTES_PER_CODE_WORD * block.words,
        ("const", _) => parent
            .constant_banks
            .extend(block.number("segnum").zip(block.number("bytes"))),
        ("sampler", Some(name)) => {
            module
                .symbols
                .push(Symbol::new(name, SymbolKind::Sampler, None))
        }
        ("consts", Some(name)) => module.symbols.push(Symbol::new(
            name,
            SymbolKind::Constant,
            block.number("bytes"),
        )),
        ("reloc", Some(name)) => {
            module
                .symbols
                .push(Symbol::new(name, SymbolKind::Global, block.number("bytes")))
        }
        ("code", Some(name)) => module.functions.push(Function {
            name,
            is_kernel: true,
            registers: block.number("reg"),
            shared: block.number("smem"),
            stack: block.number("lmem"),
            barriers: block.number("bar"),
            code_size: Some(block.code_size),
            footprint: block.code_size / BYTES_PER_CODE_WORD * CHARACTERS_PER_CODE_WORD,
            constant_banks: block.constant_banks,
            ..Function::default()
        }),
        _ => {}
    }
}
