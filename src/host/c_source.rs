//! Device code that C source holds as numbers: what `fatbinary --embedded-fatbin`, bin2c and
//! `xxd -i` write.

use memchr::{memchr, memmem, memrchr};

use crate::bytes;

const QUAD: &[u8] = b".quad";

/// The numbers of one initialiser, or of one run of `.quad` lines, as the compiler would store them.
pub(super) struct Array {
    pub name: Option<String>,
    pub bytes: Vec<u8>,
    /// Whether the text ends before the array does.
    pub is_cut: bool,
}

/// The arrays of `text`, in order. An excerpt that trails off in dots, as in a manual, is none.
pub(super) fn arrays(text: &[u8]) -> impl Iterator<Item = Array> {
    let mut starts: Vec<_> = memchr::memchr_iter(b'{', text)
        .chain(memmem::find_iter(text, QUAD))
        .collect();
    starts.sort_unstable();

    let mut read_up_to = 0;
    starts.into_iter().filter_map(move |start| {
        if start < read_up_to {
            return None;
        }
        let (before, rest) = text.split_at(start);
        let mut list = match rest.strip_prefix(b"{") {
            Some(rest) => List::new(rest, Syntax::C),
            None => List::new(&rest[QUAD.len()..], Syntax::Assembly),
        };
        let bytes = list.read();
        read_up_to = text.len() - list.rest.len();
        let is_excerpt = list.rest.starts_with(b"...") || list.rest.starts_with("…".as_bytes());
        (!bytes.is_empty() && !is_excerpt).then(|| Array {
            name: name_at_end_of(before, list.syntax),
            bytes,
            is_cut: list.rest.is_empty(),
        })
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    C,
    /// Lines of `.quad`, each in a string of an `asm` statement.
    Assembly,
}

struct List<'a> {
    rest: &'a [u8],
    syntax: Syntax,
}

impl<'a> List<'a> {
    fn new(rest: &'a [u8], syntax: Syntax) -> Self {
        Self { rest, syntax }
    }

    /// Every kind of device code starts with a magic that fills its first element, so that element
    /// shows the type's size.
    fn read(&mut self) -> Vec<u8> {
        let Some(first) = self.number() else {
            return Vec::new();
        };
        let significant_bytes = (u64::BITS - first.unsigned_abs().leading_zeros()).div_ceil(8);
        let element_size = significant_bytes.next_power_of_two() as usize;

        let mut bytes = Vec::new();
        let mut next = Some(first);
        while let Some(number) = next {
            bytes.extend_from_slice(&number.to_le_bytes()[..element_size]);
            next = self.number();
        }
        bytes
    }

    fn number(&mut self) -> Option<i64> {
        while let Some(length) = self.separator_length() {
            self.rest = &self.rest[length..];
        }
        let unsigned = self.rest.strip_prefix(b"-").unwrap_or(self.rest);
        let is_negative = unsigned.len() < self.rest.len();
        let length = unsigned
            .iter()
            .take_while(|byte| byte.is_ascii_alphanumeric())
            .count();
        let literal = std::str::from_utf8(&unsigned[..length]).ok()?;
        let number = integer(literal)?.cast_signed();
        self.rest = &unsigned[length..];
        Some(if is_negative {
            number.wrapping_neg()
        } else {
            number
        })
    }

    fn separator_length(&self) -> Option<usize> {
        let rest = self.rest;
        let is_assembly = self.syntax == Syntax::Assembly;
        match rest {
            [first, ..] if *first == b',' || first.is_ascii_whitespace() => Some(1),
            [b'/', b'/', ..] => Some(memchr(b'\n', rest).unwrap_or(rest.len())),
            [b'/', b'*', ..] => Some(memmem::find(rest, b"*/").map_or(rest.len(), |end| end + 2)),
            [b'"', ..] if is_assembly => Some(1),
            [b'\\', b'n', ..] if is_assembly => Some(2),
            _ if is_assembly && rest.starts_with(QUAD) => Some(QUAD.len()),
            _ => None,
        }
    }
}

fn integer(literal: &str) -> Option<u64> {
    let literal = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match literal.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&literal[2..], 16),
        [b'0', ..] => (literal, 8),
        _ => (literal, 10),
    };
    u64::from_str_radix(digits, radix).ok()
}

/// The name in the declaration, or the label, that `before` ends with.
fn name_at_end_of(before: &[u8], syntax: Syntax) -> Option<String> {
    const LONGEST_DECLARATION: usize = 512;

    let declaration = &before[before.len().saturating_sub(LONGEST_DECLARATION)..];
    let after_name = match syntax {
        Syntax::C => b'[',
        Syntax::Assembly => b':',
    };
    let up_to_name = declaration[..memrchr(after_name, declaration)?].trim_ascii_end();
    let is_between_words = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    let name = up_to_name.rsplit(is_between_words).next()?;
    (!name.is_empty()).then(|| bytes::text(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Vec<(Option<String>, Vec<u8>)> {
        let arrays = arrays(text.as_bytes());
        arrays.map(|array| (array.name, array.bytes)).collect()
    }

    #[test]
    fn every_element_type_gives_the_same_bytes() {
        let bytes = vec![0x50, 0xed, 0x55, 0xba, 1, 0, 0x10, 0];
        for text in [
            "unsigned char k[] = {0x50,0xed,0x55,0xba,0x01,0x00,0x10,0x00};",
            "char k [8] = { 80, -19, 85, -70, /* version */ 1, 0, // size\r\n 020, 0, };",
            "uint16_t k[] = {0xed50,0xba55,0x0001,0x0010};",
            "const unsigned int k[] = {\n0xba55ed50,0x00100001u\n};",
            "extern \"C\" { long long k[] __attribute__ ((used))= {0x00100001ba55ed50ULL}; }",
            "asm(\n\"k:\\n\"\n\".quad 0x00100001ba55ed50\\n\"\n\".text\\n\");",
        ] {
            assert_eq!(read(text), [(Some("k".into()), bytes.clone())], "{text}");
        }
    }

    #[test]
    fn lines_of_assembly_make_one_array() {
        let line = "\".quad 0x00100001ba55ed50, 0x0000000000000000\\n\"\n";
        assert_eq!(read(&line.repeat(3))[0].1.len(), 48);
        assert_eq!(read(&line.repeat(3)).len(), 1);
    }
}
