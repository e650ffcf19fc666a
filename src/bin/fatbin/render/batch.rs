//! Rows of a listing as the bytes of their format, so that any thread can do that work.

use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::ControlFlow;

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::{Format, Record, csv, escape, json};

/// One or more rows that follow each other.
pub struct Batch<R> {
    pub(super) bytes: Result<Vec<u8>>,
    row: PhantomData<fn(R)>,
}

/// Gives a batch to the output. It breaks once the output is closed.
pub type EmitBatch<'a, R> = &'a mut dyn FnMut(Batch<R>) -> ControlFlow<()>;

impl<R: Record> Batch<R> {
    pub fn new(format: Format, rows: impl ExactSizeIterator<Item = impl Borrow<R>>) -> Self {
        let bytes = match format {
            Format::Csv => csv::encode::<R>(rows),
            _ => json::encode::<R>(rows),
        };
        Self {
            bytes,
            row: PhantomData,
        }
    }
}

/// A string of a row that is long, and seldom has anything to escape.
///
/// serde_json looks at a string byte by byte. This is checked in bulk, and then passed as bytes,
/// which [`json::encode`] only puts in quotes.
pub struct LongText<T> {
    text: T,
    is_plain_json: bool,
}

impl<T: AsRef<str>> LongText<T> {
    /// For a batch of this format.
    pub fn new(format: Format, text: T) -> Self {
        Self {
            is_plain_json: format == Format::Json && escape::is_plain_json(text.as_ref()),
            text,
        }
    }
}

impl<T: AsRef<str>> Serialize for LongText<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.text.as_ref();
        if self.is_plain_json {
            serializer.serialize_bytes(text.as_bytes())
        } else {
            serializer.serialize_str(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Serialize, schemars::JsonSchema)]
    struct Row {
        #[schemars(with = "String")]
        name: LongText<&'static str>,
    }

    impl Record for Row {
        const KEY: &'static str = "rows";
    }

    fn encoded(format: Format, name: &'static str) -> String {
        let name = LongText::new(format, name);
        let batch = Batch::<Row>::new(format, std::iter::once(Row { name }));
        String::from_utf8(batch.bytes.unwrap()).unwrap()
    }

    #[test]
    fn a_long_text_is_written_as_any_string_is() {
        for (name, json) in [
            ("kernel<1>", r#"{"name":"kernel<1>"}"#),
            ("a\"b", r#"{"name":"a\"b"}"#),
            ("a\\b", r#"{"name":"a\\b"}"#),
            ("a\n\u{202e}", r#"{"name":"a\n\u202e"}"#),
        ] {
            assert_eq!(encoded(Format::Json, name), json);
        }
        assert_eq!(encoded(Format::Csv, "kernel<1>"), "kernel<1>\n");
    }
}
