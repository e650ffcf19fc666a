//! A command's main list as CSV, with the keys of its JSON rows as columns.

use std::borrow::Borrow;
use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::Value;

use super::{EmitBatch, Output, Record, escape};

pub fn write<R: Record>(out: &Output, produce: impl FnOnce(EmitBatch<'_, R>)) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let schema = schemars::schema_for!(R);
    let columns = schema.get("properties").and_then(Value::as_object);
    writer.write_record(columns.into_iter().flat_map(|columns| columns.keys()))?;
    writer.flush()?;

    let mut written = Ok(());
    produce(&mut |batch| {
        written = batch.bytes.map(|bytes| out.raw(&bytes));
        if written.is_ok() {
            out.flow()
        } else {
            ControlFlow::Break(())
        }
    });
    written
}

pub(super) fn encode<R: Record>(rows: impl Iterator<Item = impl Borrow<R>>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        let row = serde_json::to_value(row.borrow())?;
        let values = row.as_object().into_iter().flat_map(|row| row.values());
        writer.write_record(values.map(cell))?;
    }
    Ok(writer.into_inner()?)
}

fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => escape::printable(text).into_owned(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(";"),
        Value::Object(counts) => {
            let pairs = counts
                .iter()
                .map(|(key, value)| format!("{key}:{}", cell(value)));
            pairs.collect::<Vec<_>>().join(";")
        }
        number_or_bool => return number_or_bool.to_string(),
    };
    // A spreadsheet would run these as formulas.
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}
