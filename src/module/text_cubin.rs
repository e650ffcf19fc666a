//! The text cubins of CUDA 1 and 2: nested `word { ... }` blocks of `key = value` lines.

use std::collections::HashMap;

use super::{Function, Module, Symbol, SymbolKind};
use crate::arch::Sm;
use crate::bytes;
use crate::error::{Error, Result};

pub(crate) fn is_text_cubin(bytes: &[u8]) -> bool {
    target(bytes).is_some()
}

pub(crate) fn target(bytes: &[u8]) -> Option<Sm> {
    let rest = bytes[..bytes.len().min(64)]
        .trim_ascii_start()
        .strip_prefix(b"architecture")?;
    let label = rest
        .trim_ascii_start()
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
    let text = bytes::text(bytes::until_nul(bytes))
        .replace('{', " { ")
        .replace('}', " } ")
        .replace('=', " = ");
    let (mut module, mut open) = (Module::default(), vec![Block::default()]);
    let unbalanced = || Error::new("is a text cubin whose braces do not match (truncated file?)");
    let (mut words, mut previous) = (text.split_ascii_whitespace(), "");
    while let Some(word) = words.next() {
        let is_too_deep = open.len() > 16;
        let block = open.last_mut().ok_or_else(unbalanced)?;
        match word {
            "{" if is_too_deep => return Err(unbalanced()),
            "{" => open.push(Block {
                name: previous,
                ..Block::default()
            }),
            "=" => drop(
                block
                    .values
                    .insert(previous, words.next().unwrap_or_default()),
            ),
            "}" => {
                let closed = open.pop().ok_or_else(unbalanced)?;
                close(closed, open.last_mut().ok_or_else(unbalanced)?, &mut module);
            }
            _ => block.words += 1,
        }
        previous = word;
    }
    if open.len() == 1 {
        Ok(module)
    } else {
        Err(unbalanced())
    }
}

fn close(block: Block<'_>, parent: &mut Block<'_>, module: &mut Module) {
    let name = block.values.get("name").map(|name| (*name).to_owned());
    match (block.name, name) {
        ("bincode", _) => parent.code_size = 4 * block.words,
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
            // Each word of code is written as ten characters and a space.
            footprint: block.code_size / 4 * 11,
            constant_banks: block.constant_banks,
            ..Function::default()
        }),
        _ => {}
    }
}
