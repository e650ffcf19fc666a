use std::fmt;

/// Why a file, or a part of it, could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    offset: Option<u64>,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            offset: None,
            message: message.into(),
        }
    }

    pub(crate) fn at(offset: u64, message: impl Into<String>) -> Self {
        Self {
            offset: Some(offset),
            message: message.into(),
        }
    }

    /// Says which part of the file, starting at `offset`, the error belongs to.
    pub(crate) fn within(self, what: &str, offset: u64) -> Self {
        Self::at(offset, format!("{what} at {offset:#x} {}", self.message))
    }

    /// The position in the file of the part that is at fault, when there is one.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(error.to_string())
    }
}

/// Writes a number with thousands separators.
pub fn with_commas(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// The complaint for a part that is longer than what is left of `whole`.
pub(crate) fn cut_short(claimed: u64, available: u64, whole: &str) -> Error {
    let hint = if whole == "file" {
        " (truncated download?)"
    } else {
        ""
    };
    Error::new(format!(
        "claims {} bytes but the {whole} ends after {}{hint}",
        with_commas(claimed),
        with_commas(available)
    ))
}
