//! The one JSON object of a command, written as it is made so that long listings take no memory.

use std::borrow::Borrow;
use std::cell::Cell;
use std::io::{self, Write};
use std::marker::PhantomData;
use std::ops::ControlFlow;

use serde::ser::{Error as _, Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use super::{EmitBatch, Output, Record, escape};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(serde::Serialize)]
struct Document<K, N, P> {
    schema_version: u32,
    #[serde(flatten)]
    keys: K,
    notes: N,
    problems: P,
}

/// `notes` and `problems` are asked for only once `keys` are written, which may add to them.
pub fn write<N: Serialize, P: Serialize>(
    out: &Output,
    keys: &impl Serialize,
    notes: impl Fn() -> N,
    problems: impl Fn() -> P,
) -> anyhow::Result<()> {
    let document = Document {
        schema_version: SCHEMA_VERSION,
        keys,
        notes: Late(notes),
        problems: Late(problems),
    };
    document.serialize(&mut serde_json::Serializer::with_formatter(
        out,
        Layout::default(),
    ))?;
    out.raw(b"\n");
    Ok(())
}

struct Late<F>(F);

impl<T: Serialize, F: Fn() -> T> Serialize for Late<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0().serialize(serializer)
    }
}

/// The one key of a listing, whose rows a function gives as they are written.
pub struct Rows<'a, R, F>(Sequence<'a, R, F>);

struct Sequence<'a, R, F> {
    out: &'a Output,
    produce: Cell<Option<F>>,
    row: PhantomData<R>,
}

impl<'a, R, F: FnOnce(EmitBatch<'_, R>)> Rows<'a, R, F> {
    pub fn new(out: &'a Output, produce: F) -> Self {
        Self(Sequence {
            out,
            produce: Cell::new(Some(produce)),
            row: PhantomData,
        })
    }
}

impl<R: Record, F: FnOnce(EmitBatch<'_, R>)> Serialize for Rows<'_, R, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(R::KEY, &self.0)?;
        map.end()
    }
}

impl<R: Record, F: FnOnce(EmitBatch<'_, R>)> Serialize for Sequence<'_, R, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sequence = serializer.serialize_seq(None)?;
        let mut written = Ok(());
        if let Some(produce) = self.produce.take() {
            produce(&mut |batch| {
                written = match batch.bytes {
                    Ok(bytes) => sequence.serialize_element(&Encoded(&bytes)),
                    Err(error) => Err(S::Error::custom(error)),
                };
                if written.is_ok() {
                    self.out.flow()
                } else {
                    ControlFlow::Break(())
                }
            });
        }
        written?;
        sequence.end()
    }
}

/// The text of `rows`, as it stands in the list of a listing.
pub(super) fn encode<R: Record>(
    rows: impl ExactSizeIterator<Item = impl Borrow<R>>,
) -> anyhow::Result<Vec<u8>> {
    const USUAL_ROW_SIZE: usize = 2 << 10;

    let mut bytes = Vec::with_capacity(rows.len() * USUAL_ROW_SIZE);
    for (index, row) in rows.enumerate() {
        if index > 0 {
            bytes.push(b',');
            bytes.extend_from_slice(ITEM_MARGIN);
        }
        let start = bytes.len();
        let mut serializer = serde_json::Serializer::with_formatter(&mut bytes, RowLayout);
        row.borrow().serialize(&mut serializer)?;
        // One look at the whole row is faster than one at each of its strings.
        if !escape::is_plain_ascii(&bytes[start..]) {
            let text = String::from_utf8(bytes.split_off(start))?;
            bytes.extend(escape::json_printable(&text).bytes());
        }
    }
    Ok(bytes)
}

/// The inside of a row, which is compact.
struct RowLayout;

impl Formatter for RowLayout {
    /// Only [`LongText`](super::LongText) is serialized as bytes.
    fn write_byte_array<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        text: &[u8],
    ) -> io::Result<()> {
        self.begin_string(writer)?;
        writer.write_all(text)?;
        self.end_string(writer)
    }
}

/// What [`encode`] made. [`Layout`] writes it as it is.
struct Encoded<'a>(&'a [u8]);

impl Serialize for Encoded<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// A line for each key of the object, and for each item of its lists. All else is compact.
#[derive(Default)]
struct Layout {
    depth: usize,
    has_items: bool,
}

const KEY_DEPTH: usize = 1;
const ITEM_DEPTH: usize = 2;
const ITEM_MARGIN: &[u8] = b"\n    ";

impl Formatter for Layout {
    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth += 1;
        writer.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth -= 1;
        writer.write_all(if self.depth < KEY_DEPTH { b"\n}" } else { b"}" })
    }

    fn begin_object_key<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        CompactFormatter.begin_object_key(writer, first)?;
        writer.write_all(if self.depth == KEY_DEPTH {
            b"\n  "
        } else {
            b""
        })
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(if self.depth == KEY_DEPTH { b": " } else { b":" })
    }

    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth += 1;
        writer.write_all(b"[")
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        if self.depth == ITEM_DEPTH && std::mem::take(&mut self.has_items) {
            writer.write_all(b"\n  ")?;
        }
        self.depth -= 1;
        writer.write_all(b"]")
    }

    fn begin_array_value<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        CompactFormatter.begin_array_value(writer, first)?;
        if self.depth == ITEM_DEPTH {
            self.has_items = true;
            writer.write_all(ITEM_MARGIN)?;
        }
        Ok(())
    }

    /// Only [`Encoded`] is serialized as bytes.
    fn write_byte_array<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        bytes: &[u8],
    ) -> io::Result<()> {
        writer.write_all(bytes)
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        writer.write_all(escape::json_printable(fragment).as_bytes())
    }
}
