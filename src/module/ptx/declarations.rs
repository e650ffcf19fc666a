//! The functions and variables that PTX declares. Instructions are skipped.

use std::collections::HashMap;
use std::ops::Range;

use super::tokens::Tokens;
use super::{Header, starts_declaration, unfinished};
use crate::bytes;
use crate::error::{Error, Result};
use crate::module::{Binding, Function, Module, Symbol, SymbolKind, thread_count};

pub(crate) fn module(text: &[u8]) -> Result<Module> {
    Ok(parse(text)?.module)
}

/// Where each function of the module is in `text`, from its linkage to its closing brace.
pub(crate) fn function_extents(text: &[u8]) -> Result<Vec<Range<usize>>> {
    Ok(parse(text)?.function_extents)
}

/// Those of `declared` that `text` also uses. It has a name once for each declaration of it.
pub(crate) fn used_names<'a>(text: &[u8], declared: &[&'a str]) -> Vec<&'a str> {
    let mut uses: HashMap<&[u8], i64> = HashMap::new();
    for name in declared {
        *uses.entry(name.as_bytes()).or_default() -= 1;
    }
    for token in Tokens::new(text) {
        uses.entry(token).and_modify(|count| *count += 1);
    }
    let names = declared.iter().copied();
    names.filter(|name| uses[name.as_bytes()] > 0).collect()
}

fn parse(text: &[u8]) -> Result<Parser<'_>> {
    const LONGEST_DIRECTIVE: usize = 16;

    Header::require(text)?;
    let mut parser = Parser {
        tokens: Tokens::new(text),
        module: Module::default(),
        declaration_start: 0,
        function_extents: Vec::new(),
    };
    let mut linkage = Linkage::Defined(Binding::Local);
    let mut follows_linkage = false;
    while let Some(token) = parser.tokens.next() {
        if !follows_linkage {
            parser.declaration_start = parser.tokens.position - token.len();
        }
        follows_linkage = matches!(token, b".visible" | b".weak");
        let directive = bytes::start(token, LONGEST_DIRECTIVE).to_ascii_lowercase();
        match &directive[..] {
            b".entry" => parser.function(FunctionKind::Kernel, linkage)?,
            b".func" => parser.function(FunctionKind::Device, linkage)?,
            b".global" => parser.variables(SymbolKind::Global, linkage)?,
            b".const" => parser.variables(SymbolKind::Constant, linkage)?,
            b".tex" => parser.variables(SymbolKind::Texture, linkage)?,
            b"{" => parser.skip_to(b"{", b"}")?,
            _ => {}
        }
        linkage = match &directive[..] {
            b".extern" => Linkage::Extern,
            b".visible" => Linkage::Defined(Binding::Global),
            b".weak" => Linkage::Defined(Binding::Weak),
            _ => Linkage::Defined(Binding::Local),
        };
    }
    Ok(parser)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Linkage {
    Defined(Binding),
    Extern,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FunctionKind {
    Kernel,
    Device,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    module: Module,
    declaration_start: usize,
    function_extents: Vec<Range<usize>>,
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

struct Variable {
    name: String,
    size: Option<u64>,
}

impl Type {
    /// The first offset from `offset` on where a value of this type may lie.
    fn align(&self, offset: u64) -> u64 {
        let alignment = self.align.unwrap_or(self.size);
        offset.checked_next_multiple_of(alignment).unwrap_or(offset)
    }
}

/// An integer, written as in C.
pub(crate) fn number(token: &[u8]) -> Option<u64> {
    let text = std::str::from_utf8(token).ok()?.trim_end_matches('U');
    let (digits, radix) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None if text.starts_with('0') => (text, 8),
        None => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

/// The bytes of `.u32`, `.f16x2` and the like.
pub(crate) fn scalar_size(directive: &[u8]) -> Option<u64> {
    let name = std::str::from_utf8(directive).ok()?;
    let width = [".bf", ".b", ".u", ".s", ".f"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;
    let (bits, lanes) = width.split_once('x').unwrap_or((width, "1"));
    let bits: u8 = bits.parse().ok()?;
    let lanes: u8 = lanes.parse().ok()?;
    Some(u64::from(bits / 8) * u64::from(lanes))
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a [u8]> {
        self.tokens.next().ok_or_else(unfinished)
    }

    /// Skips to the mark that closes the `open` just read.
    fn skip_to(&mut self, open: &[u8], close: &[u8]) -> Result<()> {
        let mut depth = 1u64;
        while depth > 0 {
            let token = self.next()?;
            if token == open {
                depth += 1;
            } else if token == close {
                depth -= 1;
            }
        }
        Ok(())
    }

    fn declared_type(&mut self) -> Result<Type> {
        let mut declared = Type::default();
        let mut lanes = 1;
        let mut is_pointer = false;
        // The parentheses are those of `.attribute(.managed)`.
        while let Some([b'.', ..] | b"(" | b")") = self.tokens.peek() {
            match self.next()? {
                b".align" => {
                    let alignment = number(self.next()?);
                    // After `.ptr`, the alignment is that of what it points at.
                    if !is_pointer {
                        declared.align = alignment.or(declared.align);
                    }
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

    /// Reads a name, its dimensions and its initialiser.
    fn variable(&mut self, declared: &Type) -> Result<Variable> {
        let name = bytes::text(self.next()?);
        let mut size = declared.size;
        let mut is_sized_by_initialiser = false;
        while self.tokens.accept(b"[") {
            if self.tokens.accept(b"]") {
                is_sized_by_initialiser = true;
            } else {
                size = size.saturating_mul(number(self.next()?).unwrap_or(0));
                self.skip_to(b"[", b"]")?;
            }
        }
        let elements = if self.tokens.accept(b"=") {
            self.initialiser()?
        } else {
            0
        };
        if is_sized_by_initialiser {
            size = size.saturating_mul(elements);
        }
        Ok(Variable {
            name,
            size: (size > 0).then_some(size),
        })
    }

    /// Skips an initialiser and counts its outermost elements.
    fn initialiser(&mut self) -> Result<u64> {
        let mut depth = 0u64;
        let mut elements = 1;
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

    fn variable_list(&mut self, declared: &Type) -> Result<Vec<Variable>> {
        let mut variables = vec![self.variable(declared)?];
        while self.tokens.accept(b",") {
            variables.push(self.variable(declared)?);
        }
        Ok(variables)
    }

    /// Reads one statement that declares variables in the state space of kind `space`.
    fn variables(&mut self, space: SymbolKind, linkage: Linkage) -> Result<()> {
        // Old PTX names a constant bank, as in `.const[2]`.
        if self.tokens.accept(b"[") {
            self.skip_to(b"[", b"]")?;
        }
        let declared = self.declared_type()?;
        let is_reference = declared.reference.is_some() || space == SymbolKind::Texture;
        let kind = if linkage == Linkage::Extern {
            SymbolKind::Extern
        } else if declared.is_managed && !is_reference {
            SymbolKind::Managed
        } else {
            declared.reference.unwrap_or(space)
        };
        for variable in self.variable_list(&declared)? {
            let size = if is_reference { None } else { variable.size };
            self.module
                .symbols
                .push(Symbol::new(variable.name, kind, size));
        }
        Ok(())
    }

    fn function(&mut self, kind: FunctionKind, linkage: Linkage) -> Result<()> {
        let is_kernel = kind == FunctionKind::Kernel;
        let start = self.tokens.position;
        // A device function's attributes and result come before its name.
        while self.tokens.accept(b".attribute") || self.tokens.peek() == Some(b"(") {
            self.next()?;
            self.skip_to(b"(", b")")?;
        }
        let mut function = Function {
            name: bytes::text(self.next()?),
            is_kernel,
            ..Function::default()
        };
        if let Linkage::Defined(binding) = linkage {
            function.binding = binding;
        }
        let parameters = if self.tokens.accept(b"(") {
            self.parameters()?
        } else {
            Vec::new()
        };
        function.parameters = is_kernel.then_some(parameters);
        loop {
            if self.ends_prototype(kind, linkage) {
                if linkage == Linkage::Extern {
                    let symbol = Symbol::new(function.name, SymbolKind::Extern, None);
                    self.module.symbols.push(symbol);
                }
                return Ok(());
            }
            match self.next()? {
                b".maxntid" => function.max_threads = Some(thread_count(self.shape())),
                b".reqntid" => function.required_threads = Some(thread_count(self.shape())),
                b".reqnctapercluster" => function.cluster = Some(self.shape()),
                b".pragma" => while self.next()? != b";" {},
                b"{" => break,
                token if starts_declaration(token) => {
                    let message = format!("has a kernel, {}, without a body", function.name);
                    return Err(Error::damaged(message));
                }
                _ => {}
            }
        }
        function.shared = Some(self.body()?);
        function.footprint = (self.tokens.position - start) as u64;
        self.module.functions.push(function);
        self.function_extents
            .push(self.declaration_start..self.tokens.position);
        Ok(())
    }

    /// Whether the function ends here, without a body. A device function needs no semicolon for that.
    fn ends_prototype(&mut self, kind: FunctionKind, linkage: Linkage) -> bool {
        if self.tokens.accept(b";") {
            return true;
        }
        match self.tokens.peek() {
            _ if kind == FunctionKind::Kernel => false,
            Some(token) => starts_declaration(token),
            // Any other function must have a body somewhere, so the file was most likely cut.
            None => linkage == Linkage::Extern,
        }
    }

    /// Each parameter's offset and size.
    fn parameters(&mut self) -> Result<Vec<(u64, u64)>> {
        let mut parameters = Vec::new();
        let mut end = 0;
        while !self.tokens.accept(b")") {
            let declared = self.declared_type()?;
            let size = self.variable(&declared)?.size.unwrap_or(0);
            let offset = declared.align(end);
            parameters.push((offset, size));
            end = offset.saturating_add(size);
            self.tokens.accept(b",");
        }
        Ok(parameters)
    }

    fn shape(&mut self) -> [u32; 3] {
        let mut shape = [1; 3];
        for side in &mut shape {
            if let Some(length) = self.tokens.next().and_then(number) {
                *side = u32::try_from(length).unwrap_or(1);
            }
            if !self.tokens.accept(b",") {
                break;
            }
        }
        shape
    }

    /// Skips a body, and adds up the shared variables that it declares.
    fn body(&mut self) -> Result<u64> {
        let mut depth = 1u64;
        let mut shared = 0;
        // Inside a statement, `.shared` is part of an instruction such as `ld.shared`.
        let mut starts_statement = true;
        while depth > 0 {
            let token = self.next()?;
            match token {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b".shared" if starts_statement => {
                    let declared = self.declared_type()?;
                    for variable in self.variable_list(&declared)? {
                        shared = declared
                            .align(shared)
                            .saturating_add(variable.size.unwrap_or(0));
                    }
                }
                _ => {}
            }
            // `.loc` lines end in a number and have no semicolon.
            starts_statement = matches!(token, b";" | b"{" | b"}" | [b'0'..=b'9', ..]);
        }
        Ok(shared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(declarations: &str) -> Module {
        module(format!(".version 8.0 .target sm_80 {declarations}").as_bytes()).unwrap()
    }

    #[test]
    fn a_size_counts_lanes_dimensions_and_initialisers() {
        let module = parse(".global .v2 .u32 a, b[2][010]; .const .b8 c[] = {1,2,3};");
        let sizes: Vec<_> = module.symbols().iter().map(|symbol| symbol.size).collect();
        assert_eq!(sizes, [Some(8), Some(128), Some(3)]);
    }

    #[test]
    fn parameters_are_aligned() {
        let module = parse(".entry k(.param .u8 a, .param .align 16 .b8 p[0x20]) {}");
        assert_eq!(
            module.functions()[0].parameters,
            Some(vec![(0, 1), (16, 32)])
        );
    }

    #[test]
    fn a_prototype_without_a_semicolon_hides_nothing() {
        let module = parse(
            ".func f(.param .u64 p) .entry a { exit; }
             .extern .func (.param .u32 r) g() .noreturn .global .u32 v;
             .extern .func h .section .debug_str { .b8 0 }
             .func f(.param .u64 p) { ret; } .extern .func last()",
        );
        let functions: Vec<_> = module.functions().iter().map(|f| &f.name).collect();
        assert_eq!(functions, ["a", "f"]);
        assert!(module.functions()[0].is_kernel);
        let symbols: Vec<_> = module.symbols().iter().map(|s| &s.name).collect();
        assert_eq!(symbols, ["g", "v", "h", "last"]);
    }

    #[test]
    fn a_kernel_without_a_body_does_not_take_the_next_one() {
        assert!(module(b".version 8.0 .target sm_80 .entry a() .entry b() {}").is_err());
    }

    #[test]
    fn a_load_from_shared_memory_declares_none() {
        let module = parse(".entry k() { .shared .u32 a[4]; ld.shared.u32 %r, [a]; }");
        assert_eq!(module.functions()[0].shared, Some(16));
    }
}
