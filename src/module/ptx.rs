//! The functions and variables that PTX declares. Instructions are skipped.

use super::ptx_text::{self, Tokens};
use super::{Function, Module, Symbol, SymbolKind};
use crate::bytes;
use crate::error::Result;

pub(super) fn module(text: &[u8]) -> Result<Module> {
    ptx_text::header(text)?;
    let mut parser = Parser {
        tokens: Tokens::new(text),
        module: Module::default(),
    };
    let mut is_extern = false;
    while let Some(token) = parser.tokens.next() {
        let directive = token[..token.len().min(16)].to_ascii_lowercase();
        match &directive[..] {
            b".entry" | b".func" => parser.function(directive == b".entry", is_extern)?,
            b".global" | b".const" | b".tex" => parser.variables(&directive, is_extern)?,
            b"{" => parser.skip_to(b"{", b"}")?,
            _ => {}
        }
        is_extern = directive == b".extern";
    }
    Ok(parser.module)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    module: Module,
}

/// The directives that come before a declared name.
#[derive(Default)]
struct Type {
    /// Of one element; 0 for a type without a size.
    size: u64,
    align: Option<u64>,
    reference: Option<SymbolKind>,
    is_managed: bool,
}

/// A name and its size.
type Declared = (String, Option<u64>);

fn number(token: &[u8]) -> Option<u64> {
    let text = std::str::from_utf8(token).ok()?.trim_end_matches('U');
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

/// The bytes of `.u32`, `.f16x2` and the like.
fn scalar_size(directive: &[u8]) -> Option<u64> {
    let name = std::str::from_utf8(directive).ok()?;
    let width = [".bf", ".b", ".u", ".s", ".f"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;
    let (bits, lanes) = width.split_once('x').unwrap_or((width, "1"));
    Some(u64::from(bits.parse::<u8>().ok()?) / 8 * u64::from(lanes.parse::<u8>().ok()?))
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a [u8]> {
        self.tokens.next().ok_or_else(ptx_text::unfinished)
    }

    fn accept(&mut self, token: &[u8]) -> bool {
        self.tokens.peek() == Some(token) && self.tokens.next().is_some()
    }

    /// Skips to the mark that closes the `open` just read.
    fn skip_to(&mut self, open: &[u8], close: &[u8]) -> Result<()> {
        let mut depth = 1u64;
        while depth > 0 {
            let token = self.next()?;
            depth = depth + u64::from(token == open) - u64::from(token == close);
        }
        Ok(())
    }

    fn declared_type(&mut self) -> Result<Type> {
        let (mut declared, mut lanes, mut is_pointer) = (Type::default(), 1, false);
        while self
            .tokens
            .peek()
            .is_some_and(|token| token.starts_with(b".") || token == b"(" || token == b")")
        {
            match self.next()? {
                // After `.ptr`, the alignment is that of what it points at.
                b".align" => {
                    declared.align = number(self.next()?)
                        .filter(|_| !is_pointer)
                        .or(declared.align)
                }
                b".ptr" => is_pointer = true,
                b".managed" => declared.is_managed = true,
                b".texref" => declared.reference = Some(SymbolKind::Texture),
                b".surfref" => declared.reference = Some(SymbolKind::Surface),
                b".samplerref" => declared.reference = Some(SymbolKind::Sampler),
                [b'.', b'v', count @ (b'2' | b'4' | b'8')] => lanes = u64::from(count - b'0'),
                other => declared.size = scalar_size(other).unwrap_or(declared.size),
            }
        }
        declared.size *= lanes;
        Ok(declared)
    }

    /// Reads a name, its dimensions and its initialiser, and gives the name and the size.
    fn declarator(&mut self, declared: &Type) -> Result<Declared> {
        let name = bytes::text(self.next()?);
        let (mut size, mut is_open) = (declared.size, false);
        while self.accept(b"[") {
            match self.accept(b"]") {
                true => is_open = true,
                false => {
                    size = size.saturating_mul(number(self.next()?).unwrap_or(0));
                    self.skip_to(b"[", b"]")?;
                }
            }
        }
        let elements = if self.accept(b"=") {
            self.initialiser()?
        } else {
            0
        };
        Ok((
            name,
            Some(if is_open {
                size.saturating_mul(elements)
            } else {
                size
            })
            .filter(|&size| size > 0),
        ))
    }

    /// Skips an initialiser and counts its outermost elements.
    fn initialiser(&mut self) -> Result<u64> {
        let (mut depth, mut elements) = (0u64, 1);
        while depth > 0 || !matches!(self.tokens.peek(), Some(b"," | b";")) {
            match self.next()? {
                b"{" | b"(" => depth += 1,
                b"}" | b")" => depth = depth.saturating_sub(1),
                b"," if depth == 1 => elements += 1,
                _ => {}
            }
        }
        Ok(elements)
    }

    fn declarations(&mut self) -> Result<(Type, Vec<Declared>)> {
        let declared = self.declared_type()?;
        let mut names = vec![self.declarator(&declared)?];
        while self.accept(b",") {
            names.push(self.declarator(&declared)?);
        }
        Ok((declared, names))
    }

    fn variables(&mut self, space: &[u8], is_extern: bool) -> Result<()> {
        if self.accept(b"[") {
            self.skip_to(b"[", b"]")?;
        }
        let (declared, names) = self.declarations()?;
        let reference = declared
            .reference
            .or((space == b".tex").then_some(SymbolKind::Texture));
        let kind = match reference {
            _ if is_extern => SymbolKind::Extern,
            Some(kind) => kind,
            None if declared.is_managed => SymbolKind::Managed,
            None if space == b".const" => SymbolKind::Constant,
            None => SymbolKind::Global,
        };
        let symbol =
            |(name, size): Declared| Symbol::new(name, kind, size.filter(|_| reference.is_none()));
        self.module.symbols.extend(names.into_iter().map(symbol));
        Ok(())
    }

    fn function(&mut self, is_kernel: bool, is_extern: bool) -> Result<()> {
        let start = self.tokens.position;
        // A device function's attributes and result come before its name.
        while self.accept(b".attribute") || self.tokens.peek() == Some(b"(") {
            self.next()?;
            self.skip_to(b"(", b")")?;
        }
        let mut function = Function {
            name: bytes::text(self.next()?),
            is_kernel,
            ..Function::default()
        };
        let parameters = if self.accept(b"(") {
            self.parameters()?
        } else {
            Vec::new()
        };
        function.parameters = is_kernel.then_some(parameters);
        loop {
            match self.next()? {
                b".maxntid" => function.max_threads = Some(self.threads()),
                b".reqntid" => function.required_threads = Some(self.threads()),
                b".reqnctapercluster" => function.cluster = Some(self.shape()),
                b".pragma" => while self.next()? != b";" {},
                b";" => {
                    self.module.symbols.extend(
                        is_extern.then(|| Symbol::new(function.name, SymbolKind::Extern, None)),
                    );
                    return Ok(());
                }
                b"{" => break,
                _ => {}
            }
        }
        function.shared = Some(self.body()?);
        function.footprint = (self.tokens.position - start) as u64;
        self.module.functions.push(function);
        Ok(())
    }

    fn parameters(&mut self) -> Result<Vec<(u64, u64)>> {
        let (mut parameters, mut end) = (Vec::new(), 0u64);
        while !self.accept(b")") {
            let declared = self.declared_type()?;
            let size = self.declarator(&declared)?.1.unwrap_or(0);
            let offset = align(end, &declared);
            parameters.push((offset, size));
            end = offset.saturating_add(size);
            self.accept(b",");
        }
        Ok(parameters)
    }

    fn shape(&mut self) -> [u32; 3] {
        let mut shape = [1; 3];
        for side in &mut shape {
            *side = self
                .tokens
                .next()
                .and_then(number)
                .and_then(|side| side.try_into().ok())
                .unwrap_or(1);
            if !self.accept(b",") {
                break;
            }
        }
        shape
    }

    fn threads(&mut self) -> u64 {
        self.shape()
            .into_iter()
            .fold(1, |product, side| product.saturating_mul(side.into()))
    }

    /// Skips a body, and adds up the shared variables that it declares.
    fn body(&mut self) -> Result<u64> {
        let (mut depth, mut shared, mut starts_statement) = (1u64, 0u64, true);
        while depth > 0 {
            let token = self.next()?;
            match token {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b".shared" if starts_statement => {
                    let (declared, names) = self.declarations()?;
                    shared = names.iter().fold(shared, |end, (_, size)| {
                        align(end, &declared).saturating_add(size.unwrap_or(0))
                    });
                }
                _ => {}
            }
            // `.loc` lines end in a number and have no semicolon.
            starts_statement = matches!(token, b";" | b"{" | b"}" | [b'0'..=b'9', ..]);
        }
        Ok(shared)
    }
}

fn align(offset: u64, declared: &Type) -> u64 {
    offset
        .checked_next_multiple_of(declared.align.unwrap_or(declared.size))
        .unwrap_or(offset)
}
