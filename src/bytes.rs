//! Fields and strings in a byte slice.

/// Little-endian reads, unless the name says otherwise.
///
/// A field past the end reads as zero, so callers check a record's length only once.
pub(crate) trait Fields {
    fn array<const N: usize>(&self, offset: usize) -> [u8; N];

    fn u16_at(&self, offset: usize) -> u16 {
        u16::from_le_bytes(self.array(offset))
    }

    fn u32_at(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.array(offset))
    }

    fn u64_at(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.array(offset))
    }

    fn big_endian_u32_at(&self, offset: usize) -> u32 {
        u32::from_be_bytes(self.array(offset))
    }

    /// A field of 4 or 8 bytes.
    fn word_at(&self, offset: usize, width: usize) -> u64 {
        if width == 8 {
            self.u64_at(offset)
        } else {
            self.u32_at(offset).into()
        }
    }
}

impl Fields for [u8] {
    fn array<const N: usize>(&self, offset: usize) -> [u8; N] {
        let rest = self.get(offset..).unwrap_or_default();
        rest.first_chunk().copied().unwrap_or([0; N])
    }
}

pub(crate) fn put(bytes: &mut [u8], offset: usize, field: &[u8]) {
    bytes[offset..offset + field.len()].copy_from_slice(field);
}

/// The `length` bytes at `offset`, if they are all there.
pub(crate) fn range(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    let offset = usize::try_from(offset).ok()?;
    let length = usize::try_from(length).ok()?;
    bytes.get(offset..)?.get(..length)
}

/// The first `length` bytes, or all if there are fewer.
pub(crate) fn start(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[..bytes.len().min(length)]
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    let end = memchr::memchr(0, bytes).unwrap_or(bytes.len());
    &bytes[..end]
}

/// The C string at `offset` of a string table. It is empty when the offset is outside the table.
pub(crate) fn string_at(table: &[u8], offset: u64) -> &[u8] {
    let offset = usize::try_from(offset).unwrap_or(usize::MAX);
    until_nul(table.get(offset..).unwrap_or_default())
}

pub(crate) fn text(bytes: &[u8]) -> String {
    // The strict check is several times faster, and nearly all names pass it.
    match str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => String::from_utf8_lossy(bytes).into_owned(),
    }
}

pub(crate) fn pad_to_8(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(8), 0);
}

/// Lower-case hexadecimal digits.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
