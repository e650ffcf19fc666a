//! The name that source code or an object defines.

use super::{Form, Options};
use crate::error::{Error, Result};
use crate::output;

/// Those of every edition of C since 1999.
const C_KEYWORDS: &str = "auto break case char const continue default do double else enum extern \
    float for goto if inline int long register restrict return short signed sizeof static struct \
    switch typedef union unsigned void volatile while _Bool _Complex _Imaginary";
/// Rust's other keywords can be written as raw identifiers.
const UNUSABLE_IN_RUST: &str = "_ crate self Self super";

pub(super) fn name_for(options: &Options) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if let Some(name) = &options.symbol {
        if !name.chars().all(is_allowed) || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(Error::invalid(format!(
                "the symbol '{name}' is not a C identifier"
            )));
        }
        refuse_reserved(name, &options.form)?;
        return Ok(name.clone());
    }
    let stem = if output::is_standard_output(&options.output) {
        "stdout".into()
    } else {
        let stem = options.output.file_prefix().unwrap_or_default();
        stem.to_string_lossy().replace(|c| !is_allowed(c), "_")
    };
    let name = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("{stem}_fatbin")
    } else {
        format!("fatbin_{stem}")
    };
    Ok(match options.form {
        Form::RustStatic => name.to_ascii_uppercase(),
        _ => name,
    })
}

fn refuse_reserved(name: &str, form: &Form) -> Result<()> {
    let (language, reserved) = match form {
        Form::CArray | Form::Legacy(_) => ("C", C_KEYWORDS),
        Form::RustStatic => ("Rust", UNUSABLE_IN_RUST),
        Form::Binary | Form::Object(_) => return Ok(()),
    };
    if reserved.split(' ').any(|word| word == name) {
        return Err(Error::invalid(format!(
            "the symbol '{name}' is a keyword of {language}; choose another"
        )));
    }
    Ok(())
}

/// `type` as `r#type`. Any lower-case word may be a keyword in some edition.
pub(super) fn in_rust(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_lowercase()) {
        format!("r#{name}")
    } else {
        name.to_owned()
    }
}
