//! The records of a cubin's `.nv.info` and `.nv.compat` sections.

const HEADER_SIZE: usize = 4;
/// The record's value is one byte.
const BYTE_FORMAT: u8 = 2;
/// The record's value is the length of a payload that follows.
const PAYLOAD_FORMAT: u8 = 4;

#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub attribute: u8,
    pub value: u16,
    pub payload: &'a [u8],
}

/// The records of a section, up to the first that does not fit.
pub(super) struct Records<'a>(pub &'a [u8]);

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        let (&[format, attribute, low, high], rest) = self.0.split_first_chunk::<HEADER_SIZE>()?;
        let value = match format {
            BYTE_FORMAT => low.into(),
            _ => u16::from_le_bytes([low, high]),
        };
        let payload_size = if format == PAYLOAD_FORMAT {
            value.into()
        } else {
            0
        };
        let (payload, rest) = rest.split_at_checked(payload_size)?;
        self.0 = rest;
        Some(Record {
            attribute,
            value,
            payload,
        })
    }
}
