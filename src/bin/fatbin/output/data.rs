//! JSON and CSV, written a record at a time so that long listings take no memory.

use serde::Serialize;
use serde_json::Value;

use super::{Format, Output, Record, text};

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum JsonState {
    #[default]
    Unopened,
    InObject,
    InEmptyList,
    InList,
    /// The command's output is not a report.
    Suppressed,
}

impl Output {
    /// For commands whose output is a file's content.
    pub fn suppress_report(&self) {
        self.json.set(JsonState::Suppressed);
    }

    /// Starts the list that [`record`](Self::record) adds to.
    pub fn begin<R: Record>(&self) {
        match self.format {
            Format::Json => self.open_list(R::KEY),
            Format::Csv => {
                let schema = schemars::schema_for!(R);
                let names = schema
                    .get("properties")
                    .and_then(Value::as_object)
                    .into_iter()
                    .flatten();
                self.csv_row(names.map(|(name, _)| name.clone()));
            }
            _ => {}
        }
    }

    pub fn record<R: Record>(&self, record: &R) {
        match self.format {
            Format::Json => self.list_item(record),
            Format::Csv => {
                let value = serde_json::to_value(record).unwrap_or_default();
                self.csv_row(
                    value
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(_, value)| csv_cell(value)),
                );
            }
            _ => {}
        }
    }

    /// A whole report. CSV gets only `main`, its main list.
    pub fn report<R: Record>(&self, report: &impl Serialize, main: &[R]) {
        if self.format == Format::Csv {
            self.begin::<R>();
            main.iter().for_each(|record| self.record(record));
        } else if self.format == Format::Json
            && let Ok(Value::Object(fields)) = serde_json::to_value(report)
        {
            fields
                .iter()
                .for_each(|(key, value)| self.field(key, value));
        }
    }

    /// One more key of the JSON object.
    pub fn field(&self, key: &str, value: &impl Serialize) {
        if self.format != Format::Json || self.json.get() == JsonState::Suppressed {
            return;
        }
        match serde_json::to_value(value).unwrap_or_default() {
            Value::Array(items) => {
                self.open_list(key);
                items.iter().for_each(|item| self.list_item(item));
            }
            value => {
                self.open_key(key);
                self.json_value(&value);
            }
        }
    }

    fn close_list(&self) {
        match self.json.replace(JsonState::InObject) {
            JsonState::Unopened => {
                self.raw(format!("{{\n  \"schema_version\": {SCHEMA_VERSION}").as_bytes())
            }
            JsonState::InEmptyList => self.raw(b"]"),
            JsonState::InList => self.raw(b"\n  ]"),
            JsonState::InObject | JsonState::Suppressed => {}
        }
    }

    fn open_key(&self, key: &str) {
        self.close_list();
        self.raw(format!(",\n  \"{key}\": ").as_bytes());
    }

    fn open_list(&self, key: &str) {
        self.open_key(key);
        self.raw(b"[");
        self.json.set(JsonState::InEmptyList);
    }

    fn list_item(&self, item: &impl Serialize) {
        self.raw(
            if self.json.replace(JsonState::InList) == JsonState::InList {
                b",\n    "
            } else {
                b"\n    "
            },
        );
        self.json_value(item);
    }

    fn json_value(&self, value: &impl Serialize) {
        self.raw(
            text::escape_json(
                &serde_json::to_string(value).unwrap_or_default(),
                text::is_unprintable,
            )
            .as_bytes(),
        );
    }

    pub(super) fn end_json(&self) {
        if self.format == Format::Json && self.json.get() != JsonState::Suppressed {
            self.close_list();
            self.raw(b"\n}\n");
        }
    }

    fn csv_row(&self, cells: impl Iterator<Item = String>) {
        let mut writer = csv::WriterBuilder::new()
            .buffer_capacity(256)
            .from_writer(Vec::new());
        let _ = writer.write_record(cells);
        self.raw(&writer.into_inner().unwrap_or_default());
    }
}

fn csv_cell(value: &Value) -> String {
    let cell = match value {
        Value::Null => String::new(),
        Value::String(string) => text::printable(string).into_owned(),
        Value::Array(items) => items.iter().map(csv_cell).collect::<Vec<_>>().join(";"),
        number_or_bool => return number_or_bool.to_string(),
    };
    // A spreadsheet would run these as formulas.
    if cell.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{cell}")
    } else {
        cell
    }
}
