//! The GPUs and the driver of this machine, from nvidia-smi.

use std::process::Command;

use crate::arch::{ArchList, Driver};
use crate::error::{Error, ErrorKind, Result};

const NATIVE: &str = "native";
const ADVICE: &str = "name the GPU instead, as in 9.0";

/// An architecture list that may have named this machine's GPUs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpandedList {
    /// The list, with those GPUs in the place of `native`.
    pub list: ArchList,
    /// This machine's driver, if the list named `native`.
    pub driver: Option<Driver>,
}

/// Parses several lists as one, reading each `@FILE`, and asking nvidia-smi if one says `native`.
pub fn expand_list(lists: &[String]) -> Result<ExpandedList> {
    let text = ArchList::join(lists)?.to_lowercase();
    let mut without_comments = text
        .lines()
        .map(|line| line.split_once('#').map_or(line, |(words, _)| words));
    if !without_comments.any(|words| words.contains(NATIVE)) {
        return Ok(ExpandedList {
            list: text.parse()?,
            driver: None,
        });
    }
    let (gpus, driver) = ask_nvidia_smi()?;
    Ok(ExpandedList {
        list: text.replace(NATIVE, &gpus.join(" ")).parse()?,
        driver: Some(driver),
    })
}

fn ask_nvidia_smi() -> Result<(Vec<String>, Driver)> {
    let failure = |cause: String| Error::new(ErrorKind::ToolFailed, format!("{cause}; {ADVICE}"));
    let mut command = Command::new("nvidia-smi");
    command.args([
        "--query-gpu=compute_cap,driver_version",
        "--format=csv,noheader",
    ]);
    let output = command.output().map_err(|error| {
        failure(format!(
            "'native' needs nvidia-smi, which cannot be run ({error})"
        ))
    })?;

    let text = String::from_utf8_lossy(&output.stdout);
    let rows: Vec<_> = text
        .lines()
        .filter_map(|line| line.split_once(','))
        .collect();
    match rows.first() {
        Some((_, driver)) if output.status.success() => {
            let gpus = rows.iter().map(|(gpu, _)| gpu.trim().to_owned());
            Ok((gpus.collect(), driver.parse()?))
        }
        _ => {
            let first_line = text.lines().next().unwrap_or("it printed nothing");
            Err(failure(format!("nvidia-smi reports no GPU ({first_line})")))
        }
    }
}
