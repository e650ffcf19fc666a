//! Where PTX starts and ends among other text. Rust keeps its strings back to back, with no NUL
//! between them, so only the grammar can tell.

use memchr::{memchr2, memmem};

use super::starts_declaration;
use super::tokens::Tokens;

/// How far the PTX that opens a text reaches.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Reach {
    /// `None` if it stops inside a function's body, as a fragment does.
    pub length: Option<usize>,
    /// How much of the text had to be read to tell.
    pub examined: usize,
}

/// `text` starts with `.version`. The PTX ends with its last whole statement, and the blank lines
/// after that.
pub(crate) fn reach(text: &[u8]) -> Reach {
    let mut tokens = Tokens::new(text);
    tokens.next();
    tokens.next();
    let mut end = tokens.position;
    let stop = loop {
        match statement(text, &mut tokens) {
            Ok(()) => end = tokens.position,
            Err(stop) => break stop,
        }
    };
    let length = match stop {
        // A C string may close with comments, and they belong to it.
        Stop::EndOfText => Some(tokens.position),
        Stop::OtherText => Some(end + blank_lines_length(&text[end..])),
        Stop::InsideBody => None,
    };
    Reach {
        length,
        examined: tokens.position,
    }
}

enum Stop {
    EndOfText,
    OtherText,
    InsideBody,
}

fn statement(text: &[u8], tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    let first = tokens.next().ok_or(Stop::EndOfText)?;
    match &first.to_ascii_lowercase()[..] {
        b".target" | b".address_size" => skip_list(tokens),
        b".file" => {
            tokens.next();
            skip_list(tokens);
        }
        // Old compilers wrote debug information as `@@DWARF` lines.
        b"@" if tokens.peek() == Some(b"@") => {
            let rest = &text[tokens.position..];
            tokens.position += memchr2(b'\n', 0, rest).unwrap_or(rest.len());
        }
        b".pragma" => return skip_declaration(tokens),
        _ if starts_declaration(first) => return skip_declaration(tokens),
        _ => return Err(Stop::OtherText),
    }
    Ok(())
}

fn skip_list(tokens: &mut Tokens<'_>) {
    tokens.next();
    while tokens.peek() == Some(b",") {
        tokens.next();
        tokens.next();
    }
}

/// Skips to a semicolon, or to the end of a body.
fn skip_declaration(tokens: &mut Tokens<'_>) -> Result<(), Stop> {
    let mut depth = 0u64;
    let mut has_initialiser = false;
    while let Some(token) = tokens.next() {
        match token {
            b".version" => break,
            b"{" => depth += 1,
            b"}" if depth == 1 && !has_initialiser => return Ok(()),
            b"}" => depth = depth.saturating_sub(1),
            b"=" if depth == 0 => has_initialiser = true,
            // A kernel's pragma stands before its body, and has a semicolon of its own.
            b".pragma" if depth == 0 => {
                skip_list(tokens);
                tokens.next();
            }
            b";" if depth == 0 => return Ok(()),
            _ => {}
        }
    }
    Err(if depth > 0 {
        Stop::InsideBody
    } else {
        Stop::OtherText
    })
}

/// The white space that starts `text`, up to its last line break.
fn blank_lines_length(text: &[u8]) -> usize {
    let blank = &text[..text.len() - text.trim_ascii_start().len()];
    memchr::memrchr(b'\n', blank).map_or(0, |last| last + 1)
}

/// How much of the end of `before` is the comment that opens the PTX after it.
pub(crate) fn banner_length(before: &[u8]) -> usize {
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let text = before.rsplit(is_binary).next().unwrap_or_default();

    let mut lines = text.rsplit(|&byte| byte == b'\n');
    let indent = lines.next().unwrap_or_default();
    if !indent.trim_ascii().is_empty() {
        return 0;
    }
    let mut banner = 0;
    let mut passed = indent.len();
    for line in lines {
        passed += line.len() + 1;
        let words = line.trim_ascii_start();
        if words.starts_with(b"//") {
            banner = passed;
        } else if !words.is_empty() {
            // The string before the PTX ends in this line.
            if let Some(opening) = memmem::rfind(line, b"//") {
                banner = passed - opening;
            }
            break;
        }
    }
    banner
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = ".version 8.0\n.target sm_80, debug\n.address_size 64\n";

    fn assert_ends_before(statements: &str, rest: &str) {
        let ptx = format!("{HEADER}{statements}");
        let length = reach(format!("{ptx}{rest}").as_bytes()).length;
        assert_eq!(length, Some(ptx.len()), "{statements}{rest}");
    }

    #[test]
    fn ptx_ends_with_its_last_statement_whatever_follows() {
        for statements in [
            ".entry k() { { ret; } }\n\n",
            ".entry k() .pragma \"nounroll\"; { ret; }",
            ".global .b8 a[2] = {1, 2};\n",
            ".extern .func f()\n.entry k() { ret; }\n.file 1 \"k.cu\", 5, 6\n",
            ".entry k() {}\n.section .debug_str { .b8 0 }\n@@DWARF .byte 1\n",
        ] {
            for rest in [
                "",
                "\0x",
                "next { string; }",
                " padded",
                ".const name",
                HEADER,
            ] {
                assert_ends_before(statements, rest);
            }
        }
    }

    #[test]
    fn the_banner_of_the_next_ptx_is_left_to_it() {
        assert_ends_before(".entry k() {}\n", &format!("//\n// Generated\n{HEADER}"));
    }

    #[test]
    fn a_fragment_has_no_end() {
        let fragment = format!("{HEADER}.entry a() {{}}\n.entry b() {{ ret;");
        assert_eq!(reach(fragment.as_bytes()).length, None);
    }

    #[test]
    fn a_banner_starts_where_the_string_before_it_ends() {
        let banner = "//\n// Generated, see https://example.org\n//\n\n";
        for before in ["", "\0", "text", "a\n// b\nsee https://example.org/"] {
            let text = format!("{before}{banner}");
            assert_eq!(banner_length(text.as_bytes()), banner.len(), "{before}");
        }
        assert_eq!(banner_length(b"// a\nother text"), 0);
    }
}
