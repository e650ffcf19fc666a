//! What each function of a PTX text does, statement by statement.

use std::collections::HashMap;

use super::declarations::number;
use super::instructions::{self, Instruction};
use super::tokens::Tokens;
use super::{Header, unfinished};
use crate::error::Result;
use crate::module::body::{Message, Routine};

/// The functions that `text` defines, in order.
pub(in crate::module) fn read(text: &[u8]) -> Result<Vec<Routine<'_>>> {
    Header::require(text)?;
    let mut parser = Parser {
        tokens: Tokens::new(text),
        definitions: Vec::new(),
        strings: HashMap::new(),
        modifiers: Vec::new(),
    };
    parser.module()?;
    Ok(link(parser.definitions))
}

/// A routine whose callees are still names. They may be defined after it.
#[derive(Default)]
struct Definition<'a> {
    routine: Routine<'a>,
    callees: Vec<&'a [u8]>,
}

fn link(definitions: Vec<Definition<'_>>) -> Vec<Routine<'_>> {
    let mut index_by_name = HashMap::new();
    for (index, definition) in definitions.iter().enumerate() {
        index_by_name.insert(definition.routine.name, index);
    }
    let mut routines = Vec::with_capacity(definitions.len());
    for Definition {
        mut routine,
        callees,
    } in definitions
    {
        for name in callees {
            match index_by_name.get(name) {
                Some(&index) => routine.callees.push(index),
                None => routine.effects.call_extern(name),
            }
        }
        routines.push(routine);
    }
    routines
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    definitions: Vec<Definition<'a>>,
    strings: HashMap<&'a [u8], Message>,
    /// Those of the current instruction. Kept here, so that there is one allocation for all.
    modifiers: Vec<&'a [u8]>,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Result<&'a [u8]> {
        self.tokens.next().ok_or_else(unfinished)
    }

    fn module(&mut self) -> Result<()> {
        // The function whose header has been read, and whose body may follow.
        let mut declared = None;
        while let Some(token) = self.tokens.next() {
            let is_kernel = token.eq_ignore_ascii_case(b".entry");
            if is_kernel || token.eq_ignore_ascii_case(b".func") {
                let mut definition = Definition::default();
                definition.routine.name = self.name_outside_parentheses()?;
                definition.routine.is_kernel = is_kernel;
                declared = Some(definition);
                continue;
            }
            match token {
                b".pragma" => self.skip_statement()?,
                b";" | b"=" | b".section" => declared = None,
                b"{" => {
                    if let Some(mut definition) = declared.take() {
                        self.body(&mut definition)?;
                        self.definitions.push(definition);
                    }
                }
                _ if Message::is_literal(token) => self.string_literal(token)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// A function's name follows its attributes and its result, in a header as in a call.
    fn name_outside_parentheses(&mut self) -> Result<&'a [u8]> {
        let mut depth = 0u64;
        loop {
            match self.next()? {
                b"(" => depth += 1,
                b")" => depth = depth.saturating_sub(1),
                b"," | [b'.', ..] => {}
                name if depth == 0 => return Ok(name),
                _ => {}
            }
        }
    }

    fn skip_statement(&mut self) -> Result<()> {
        while self.next()? != b";" {}
        Ok(())
    }

    /// Reads the `[4] = {97, 98, 99, 0};` that follows a name where it is declared.
    fn string_literal(&mut self, name: &'a [u8]) -> Result<()> {
        if !self.tokens.accept(b"[") {
            return Ok(());
        }
        let mut characters = Vec::new();
        let mut is_in_initialiser = false;
        loop {
            match self.next()? {
                b";" => break,
                b"=" => is_in_initialiser = true,
                token if is_in_initialiser => {
                    characters.extend(number(token).map(|character| character as u8));
                }
                _ => {}
            }
        }
        self.strings.insert(name, Message::new(&characters));
        Ok(())
    }

    fn body(&mut self, definition: &mut Definition<'a>) -> Result<()> {
        let mut depth = 1u64;
        while depth > 0 {
            match self.next()? {
                b"{" => depth += 1,
                b"}" => depth -= 1,
                b";" => {}
                b"@" => {
                    self.tokens.accept(b"!");
                    let _predicate = self.next()?;
                }
                b".loc" => self.tokens.skip_source_location(),
                [b'.', ..] => self.skip_statement()?,
                word => self.label_or_instruction(word, definition)?,
            }
        }
        Ok(())
    }

    fn label_or_instruction(&mut self, word: &[u8], definition: &mut Definition<'a>) -> Result<()> {
        if word == b"call" {
            definition.callees.push(self.name_outside_parentheses()?);
            return self.skip_statement();
        }
        let mut token = self.next()?;
        if token == b":" {
            return Ok(());
        }

        let effects = &mut definition.routine.effects;
        self.modifiers.clear();
        while token != b";" {
            if token.starts_with(b".") {
                self.modifiers.push(token);
            } else if Message::is_literal(token)
                && let Some(message) = self.strings.get(token)
            {
                effects.name_string(message.clone());
            }
            token = self.next()?;
        }
        match instructions::classify(word, &self.modifiers) {
            Instruction::Write => effects.writes = true,
            Instruction::Trap => effects.traps = true,
            Instruction::MatrixMultiply => effects.multiplies_matrices = true,
            Instruction::Unknown => effects.is_opaque = true,
            Instruction::Harmless => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::module::{Body, Kind, body};

    fn body_of(declarations: &str) -> Body {
        let text = format!(".version 8.0 .target sm_80 {declarations}");
        body::read(Kind::Ptx, text.as_bytes()).unwrap()[0].body
    }

    #[test]
    fn a_source_location_does_not_hide_the_next_instruction() {
        let location = ".loc 1 2 3, function_name $L__info+4, inlined_at 1 2 3";
        let kernel = format!(".entry k() {{ {location} L: @!%p st.global.u32 [%rd], 1; }}");
        assert_eq!(body_of(&kernel), Body::Real);
    }

    #[test]
    fn a_callee_may_be_defined_later_and_may_recurse() {
        let callee = ".func (.param .b32 r) f() { call.uni (r), f, (); red.add.u32 [%rd], 1; }";
        let kernel = ".entry k() { call.uni (r), f, (); }";
        assert_eq!(body_of(&format!("{kernel} {callee}")), Body::Real);
        assert_eq!(body_of(kernel), Body::Unknown);
    }

    #[test]
    fn an_instruction_that_is_not_known_may_write() {
        assert_eq!(
            body_of(".entry k() { scatter.u32 [%rd], 1; }"),
            Body::Unknown
        );
        assert_eq!(body_of(".entry k() { add.u32 %r, %r, 1; }"), Body::Empty);
    }
}
