//! The parts of a PTX text. Registers, labels and parameters are numbered by their first use.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::graph::{Digest, Graph, Role};
use super::names;
use crate::bytes;
use crate::diff::Subject;
use crate::error::{Error, Result};
use crate::module::body::ASSERT_SYMBOL;
use crate::module::ptx::declarations::{number, scalar_size};
use crate::module::ptx::tokens::Tokens;
use crate::module::ptx::{instructions, starts_declaration};

type Token<'a> = &'a [u8];

const HEADER_DIRECTIVES: [&[u8]; 4] = [b".version", b".target", b".address_size", b".file"];
/// ptxas options that change no instruction.
const IGNORED_OPTIONS: [&[u8]; 4] = [b"--generate-line-info", b"-lineinfo", b"-v", b"--verbose"];
const LOCAL_SPACES: [&[u8]; 4] = [b".reg", b".param", b".local", b".shared"];
/// A call through a pointer needs one of these, or else names a table of its targets.
const INDIRECT_CALL_DIRECTIVES: [&[u8]; 2] = [b".callprototype", b".calltargets"];
/// The place of `__LINE__` among the arguments of `__assertfail`.
const LINE_ARGUMENT: usize = 2;
/// The tokens of a call to it, at most.
const LONGEST_CALL: usize = 16;
/// Stands for a token that does not count.
const FORGOTTEN: &[u8] = b"?";

struct Reader<'a> {
    graph: Graph,
    part_by_name: HashMap<Token<'a>, usize>,
    /// What bears on every function: the target, the options and the pragmas.
    common: Digest,
}

/// `options` are those that the driver is to compile it with.
pub(super) fn read(text: &[u8], options: &[u8]) -> Result<Graph> {
    let mut reader = Reader {
        graph: Graph::for_image(text.len()),
        part_by_name: HashMap::new(),
        common: Digest::default(),
    };
    for option in bytes::until_nul(options).split(u8::is_ascii_whitespace) {
        if !option.is_empty() && !IGNORED_OPTIONS.contains(&option) {
            reader.common.add_bytes(option);
        }
    }

    let mut declaration = Declaration::default();
    let mut tokens = Tokens::new(text);
    while let Some(token) = tokens.next() {
        if token == b".loc" {
            tokens.skip_source_location();
            continue;
        }
        if declaration.ends_before(token) {
            reader.add(&mut declaration)?;
            declaration = Declaration::default();
        }
        declaration.push(token, tokens.position);
    }
    reader.add(&mut declaration)?;

    for part in &mut reader.graph.parts {
        if part.role.is_code() {
            part.content.add(reader.common.value());
        }
    }
    Ok(reader.graph)
}

fn is_identifier(token: Token<'_>) -> bool {
    token[0].is_ascii_alphabetic() || matches!(token[0], b'_' | b'$' | b'%')
}

/// One statement outside any function, or a whole function.
#[derive(Default)]
struct Declaration<'a> {
    tokens: Vec<Token<'a>>,
    /// The index of the first identifier outside brackets.
    name_at: Option<usize>,
    depth: usize,
    /// Whether more than directives has been read.
    has_operand: bool,
    has_braces: bool,
    start: usize,
    end: usize,
}

impl<'a> Declaration<'a> {
    fn push(&mut self, token: Token<'a>, position: usize) {
        match token {
            b"(" | b"{" => self.depth += 1,
            b")" | b"}" => self.depth = self.depth.saturating_sub(1),
            [b'.', ..] => {}
            _ if self.depth > 0 => {}
            _ => {
                self.has_operand = true;
                if is_identifier(token) {
                    self.name_at.get_or_insert(self.tokens.len());
                }
            }
        }
        self.has_braces |= token == b"{";
        if self.tokens.is_empty() {
            self.start = position - token.len();
        }
        self.end = position;
        // Debug sections can have megabytes.
        if self.tokens.first() != Some(&&b".section"[..]) {
            self.tokens.push(token);
        }
    }

    /// Semicolons do not tell: a prototype needs none, and a pragma before a body has one.
    fn ends_before(&self, token: Token<'_>) -> bool {
        if self.depth > 0 || !(self.has_operand || self.has_braces) {
            return false;
        }
        if token == b".pragma" {
            return self.has_braces
                || self.tokens.last() == Some(&&b";"[..])
                || !self.has_any([".entry", ".func"]);
        }
        starts_declaration(token) || HEADER_DIRECTIVES.contains(&token)
    }

    fn extent(&self) -> Range<u64> {
        self.start as u64..self.end as u64
    }

    fn before_name(&self) -> &[Token<'a>] {
        &self.tokens[..self.name_at.unwrap_or(self.tokens.len())]
    }

    /// Whether one of these directives comes before its name.
    fn has_any<const N: usize>(&self, directives: [&str; N]) -> bool {
        let is_one = |token: &Token<'_>| {
            directives
                .iter()
                .any(|each| token.eq_ignore_ascii_case(each.as_bytes()))
        };
        self.before_name().iter().any(is_one)
    }

    /// The bytes of a variable, where its type and its dimensions state them.
    fn variable_size(&self) -> u64 {
        let element = self
            .before_name()
            .iter()
            .find_map(|token| scalar_size(token));
        let dimensions = self.tokens.windows(2).filter(|pair| pair[0] == b"[");
        dimensions
            .filter_map(|pair| number(pair[1]))
            .fold(element.unwrap_or(0), u64::saturating_mul)
    }

    fn initialiser(&self) -> &[Token<'a>] {
        let equals = self.tokens.iter().position(|token| *token == b"=");
        equals.map_or(&[], |equals| &self.tokens[equals + 1..])
    }
}

impl<'a> Reader<'a> {
    /// A name is declared before its use, and may be defined after it.
    fn declare(&mut self, name: Token<'a>) -> usize {
        let add = || self.graph.add(name, Role::Extern, 0);
        *self.part_by_name.entry(name).or_insert_with(add)
    }

    fn add(&mut self, declaration: &mut Declaration<'a>) -> Result<()> {
        let name = declaration.name_at.map(|index| declaration.tokens[index]);
        let is_variable = declaration.has_any([".global", ".const", ".shared", ".local", ".tex"]);
        match (declaration.tokens.first().copied(), name) {
            (None | Some(b".version" | b".file" | b".section"), _) => {}
            (_, Some(name)) if declaration.has_any([".entry", ".func"]) => {
                self.add_function(name, declaration)?
            }
            (_, Some(name)) if is_variable => self.add_variable(name, declaration),
            _ => declaration
                .tokens
                .iter()
                .for_each(|token| self.common.add_bytes(token)),
        }
        Ok(())
    }

    fn add_variable(&mut self, name: Token<'a>, declaration: &Declaration<'a>) {
        let part = self.declare(name);
        let size = declaration.variable_size();
        let initialiser = declaration.initialiser();
        let is_shared = declaration.has_any([".shared"]);
        let role = if is_shared && !declaration.has_any([".visible"]) {
            Role::Literal
        } else if declaration.has_any([".extern"])
            || names::is_tag(name, size, initialiser.is_empty())
        {
            return;
        } else if names::is_literal(name) {
            Role::Literal
        } else if declaration.has_any([".const"]) {
            Role::Named(Subject::Constant)
        } else {
            Role::Named(Subject::Variable)
        };
        self.graph.parts[part].role = role;
        self.graph.parts[part].size = size;
        self.graph.parts[part].extent = declaration.extent();

        match string_in(initialiser, size) {
            Some(string) if role == Role::Literal => self.graph.add_content(part, &string),
            _ => self.add_tokens(part, &declaration.tokens, &Locals::default()),
        }
    }

    fn add_function(&mut self, name: Token<'a>, declaration: &mut Declaration<'a>) -> Result<()> {
        let index = self.declare(name);
        let is_kernel = declaration.has_any([".entry"]);
        if !declaration.has_braces {
            if is_kernel && declaration.tokens.last() != Some(&&b";"[..]) {
                let message = format!("has a kernel, {}, without a body", bytes::text(name));
                return Err(Error::damaged(message));
            }
            return Ok(());
        }
        let part = &mut self.graph.parts[index];
        part.role = if is_kernel {
            Role::Named(Subject::Kernel)
        } else {
            Role::Function
        };
        part.is_exported = declaration.has_any([".visible", ".weak"]);
        part.calls_indirectly = declaration
            .tokens
            .iter()
            .any(|token| INDIRECT_CALL_DIRECTIVES.contains(token));
        part.extent = declaration.extent();
        part.size = (declaration.end - declaration.start) as u64;

        let tokens = &mut declaration.tokens;
        if self.part_by_name.contains_key(ASSERT_SYMBOL) {
            forget_assertions(tokens);
        }
        let locals = Locals::take_from(tokens);
        self.add_tokens(index, tokens, &locals);
        Ok(())
    }

    fn add_tokens(&mut self, part: usize, tokens: &[Token<'a>], locals: &Locals<'a>) {
        let mut text = Vec::new();
        let mut numbers = HashMap::new();
        for &token in tokens {
            if !is_identifier(token) {
                text.extend(token);
            } else if let Some(family) = locals
                .family_of(token)
                .filter(|_| !self.part_by_name.contains_key(token))
            {
                let next = numbers.len();
                text.push(b'#');
                text.extend(family);
                text.extend((*numbers.entry(token).or_insert(next) as u32).to_le_bytes());
            } else if let Some(&other) = self.part_by_name.get(token) {
                self.graph.link(part, text.len() as u64, (other, 0));
            } else {
                text.extend(token);
            }
            text.push(b' ');
        }
        self.graph.parts[part].content.add_bytes(&text);
    }
}

/// The bytes of an array, if it is given as a list of bytes. The zeros at its end are not listed.
fn string_in(initialiser: &[Token<'_>], size: u64) -> Option<Vec<u8>> {
    let mut string = Vec::new();
    for &token in initialiser {
        if !matches!(token, b"{" | b"}" | b"," | b";") {
            string.push(u8::try_from(number(token)?).ok()?);
        }
    }
    if (string.len() as u64) < size {
        string.push(0);
    }
    (string.len() > 1 && string.len() as u64 == size).then_some(string)
}

/// The names that one function declares.
#[derive(Default)]
struct Locals<'a> {
    names: HashSet<Token<'a>>,
    /// The `%r` of `.reg .b32 %r<9>`.
    families: HashSet<Token<'a>>,
}

impl<'a> Locals<'a> {
    /// Also takes out the counts of registers, and the labels that only line information names.
    fn take_from(tokens: &mut Vec<Token<'a>>) -> Self {
        let mut locals = Self::default();
        let mut unused_labels = HashSet::new();
        let mut is_declaring = false;
        for index in 1..tokens.len().saturating_sub(1) {
            let [before, token, after] = [tokens[index - 1], tokens[index], tokens[index + 1]];
            let starts_statement = matches!(before, b";" | b"{" | b"}" | b"(" | b"," | b":");
            match token {
                b";" | b")" => is_declaring = false,
                _ if starts_statement && LOCAL_SPACES.contains(&token) => is_declaring = true,
                _ if is_declaring && before == b"<" => tokens[index] = FORGOTTEN,
                _ if !is_identifier(token) => {}
                _ if is_declaring && after == b"<" => _ = locals.families.insert(token),
                _ if is_declaring => _ = locals.names.insert(token),
                // The colons of `.mbarrier::complete_tx::bytes` come in pairs.
                _ if after == b":"
                    && starts_statement
                    && tokens.get(index + 2) != Some(&&b":"[..]) =>
                {
                    locals.names.insert(token);
                    unused_labels.insert(token);
                }
                _ => {}
            }
        }

        for pair in tokens
            .windows(2)
            .filter(|pair| pair[1] != b":" && is_identifier(pair[0]))
        {
            unused_labels.remove(pair[0]);
        }
        let mut follows_unused_label = false;
        tokens.retain(|token| {
            let is_unused_label = is_identifier(token) && unused_labels.contains(token);
            !std::mem::replace(&mut follows_unused_label, is_unused_label) && !is_unused_label
        });
        locals
    }

    /// For a local name: the family of a register, which gives its type, and otherwise nothing.
    fn family_of(&self, token: Token<'a>) -> Option<Token<'a>> {
        let digits = token
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        let family = &token[..token.len() - digits];
        if digits > 0 && self.families.contains(family) {
            Some(family)
        } else {
            self.names.contains(token).then_some(b"")
        }
    }
}

/// An assertion's text, file, line and function only say where in the source it is.
fn forget_assertions(tokens: &mut [Token<'_>]) {
    let mut block_start = 0;
    for index in 0..tokens.len() {
        match tokens[index] {
            b"call" => {
                let rest = tokens[index + 1..]
                    .iter()
                    .take(LONGEST_CALL)
                    .take_while(|token| **token != b";");
                let mut operands = rest.copied().filter(|token| is_identifier(token));
                let is_guarded = index > 0 && is_identifier(tokens[index - 1]);
                if !is_guarded
                    && operands.next() == Some(ASSERT_SYMBOL)
                    && let Some(line) = operands.nth(LINE_ARGUMENT)
                {
                    let block = &mut tokens[block_start..index];
                    forget_line(block, line);
                    // Otherwise any string that it names may end up in memory.
                    if !instructions::has_write(block) {
                        forget_strings(block);
                    }
                }
                block_start = index;
            }
            b"bra" | b"brx" | b"ret" | b"exit" => block_start = index,
            _ => {}
        }
    }
}

fn forget_strings(block: &mut [Token<'_>]) {
    for token in block {
        if token.starts_with(b"$str") || token.starts_with(b"__unnamed_") {
            *token = FORGOTTEN;
        }
    }
}

/// `block` leads straight to the call, and stores `__LINE__` in the parameter `line`.
fn forget_line<'a>(block: &mut [Token<'a>], mut line: Token<'a>) {
    for statement in block.rsplit_mut(|token| *token == b";") {
        // Either `st.param.b32 [param2+0], 12`, or a `mov` to the register that is stored there.
        if let [start @ .., b",", value] = statement
            && start.contains(&line)
            && (start.contains(&&b".param"[..]) || start.contains(&&b"mov"[..]))
        {
            if number(value).is_some() {
                *value = FORGOTTEN;
                line = b"";
            } else {
                line = value;
            }
        }
    }
}
