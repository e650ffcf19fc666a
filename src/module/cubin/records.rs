//! The records of a cubin's `.nv.info` and `.nv.compat` sections.

const HEADER_SIZE: usize = 4;
/// The record's value is one byte.
const BYTE_FORMAT: u8 = 2;
/// The record's value is the length of a payload that follows.
const PAYLOAD_FORMAT: u8 = 4;

/// One attribute of a [`Cubin`](super::Cubin) or of one of its functions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CubinRecord<'a> {
    /// 1 for no value, 2 for a byte, 3 for two bytes and 4 for a payload.
    pub format: u8,
    /// Which attribute it is.
    pub attribute: u8,
    /// Its value, or the length of its payload.
    pub value: u16,
    /// Empty in the other formats.
    pub payload: &'a [u8],
}

/// The records of a section, up to the first that does not fit.
pub(super) struct Records<'a>(pub &'a [u8]);

impl<'a> Iterator for Records<'a> {
    type Item = CubinRecord<'a>;

    fn next(&mut self) -> Option<CubinRecord<'a>> {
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
        Some(CubinRecord {
            format,
            attribute,
            value,
            payload,
        })
    }
}
