//! A command's main list as CSV, with the keys of its JSON rows as columns.

use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::Value;

use super::{Emit, Output, Record, escape};

pub fn write<R: Record>(out: &Output, produce: impl FnOnce(Emit<'_, R>)) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let schema = schemars::schema_for!(R);
    let columns = schema.get("properties").and_then(Value::as_object);
    writer.write_record(columns.into_iter().flat_map(|columns| columns.keys()))?;

    let mut written = Ok(());
    produce(&mut |row| {
        written = write_row(&mut writer, row);
        if written.is_ok() {
            out.flow()
        } else {
            ControlFlow::Break(())
        }
    });
    written?;
    Ok(writer.flush()?)
}

fn write_row(writer: &mut csv::Writer<&Output>, row: &impl Record) -> Result<()> {
    let row = serde_json::to_value(row)?;
    let values = row.as_object().into_iter().flat_map(|row| row.values());
    Ok(writer.write_record(values.map(cell))?)
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => escape::printable(text).into_owned(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(";"),
        number_or_bool => return number_or_bool.to_string(),
    };
    // A spreadsheet would run these as formulas.
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}
