//! The GPUs and the driver of this machine, from nvidia-smi.

use std::process::Command;

use crate::arch::{ArchList, Driver, Gpu, Sm, Version};
use crate::error::{Error, ErrorKind, Result};

const ADVICE: &str = "name the GPU instead, as in 9.0";

/// An architecture list that may have named this machine's GPUs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExpandedList {
    /// The list, with those GPUs in the place of `native`.
    pub list: ArchList,
    /// This machine's driver, if the list named `native`.
    pub driver: Option<Driver>,
    /// See [`Machine::unidentified`]. The list lacks these.
    pub unidentified: Vec<String>,
}

/// Parses several lists as one, reading each `@FILE`, and asking nvidia-smi if one says `native`.
pub fn expand_list(lists: &[String]) -> Result<ExpandedList> {
    let text = ArchList::join(lists)?;
    if !ArchList::names_native(&text) {
        return Ok(ExpandedList {
            list: text.parse()?,
            driver: None,
            unidentified: Vec::new(),
        });
    }
    let machine = Machine::detect()?;
    Ok(ExpandedList {
        list: ArchList::parse_with_native(&text, &machine.gpus)?,
        driver: Some(machine.driver),
        unidentified: machine.unidentified,
    })
}

/// The NVIDIA GPUs and the driver of this machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// Each architecture once, in nvidia-smi's order. There is at least one.
    pub gpus: Vec<Gpu>,
    /// It is judged by the CUDA version that nvidia-smi reports, which on a Jetson or with
    /// `cuda-compat` does not follow from its number.
    pub driver: Driver,
    /// The GPUs that have neither a compute capability nor a known name: `GPU 1 (Graphics Device)`.
    pub unidentified: Vec<String>,
}

impl Machine {
    /// Asks nvidia-smi.
    pub fn detect() -> Result<Self> {
        // Older drivers know no `compute_cap`, so there the name must do.
        let table = query("compute_cap,driver_version,name")
            .or_else(|error| query("uuid,driver_version,name").map_err(|_| error))?;

        let mut gpus = Vec::new();
        let mut unidentified = Vec::new();
        let mut number = None;
        for (index, row) in table.lines().filter_map(Row::parse).enumerate() {
            number = number.or(row.driver_version.parse::<Driver>().ok());
            match row.gpu() {
                Some(gpu) if gpus.contains(&gpu) => {}
                Some(gpu) => gpus.push(gpu),
                None => unidentified.push(format!("GPU {index} ({})", row.name)),
            }
        }
        if gpus.is_empty() {
            return Err(no_gpu(&table));
        }

        let summary = run(&[]).map(|output| output.stdout).unwrap_or_default();
        let driver = match (number, cuda_version_in(&String::from_utf8_lossy(&summary))) {
            (Some(number), Some(cuda)) => number.with_cuda(cuda),
            (Some(number), None) => number,
            (None, Some(cuda)) => Driver::of_cuda(cuda),
            (None, None) => return Err(failure("nvidia-smi reports no driver version")),
        };
        Ok(Self {
            gpus,
            driver,
            unidentified,
        })
    }
}

/// One GPU as nvidia-smi lists it. Any field may be `[N/A]`.
struct Row<'a> {
    compute_cap: &'a str,
    driver_version: &'a str,
    name: &'a str,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(3, ',').map(str::trim);
        Some(Self {
            compute_cap: fields.next()?,
            driver_version: fields.next()?,
            name: fields.next().unwrap_or_default(),
        })
    }

    fn gpu(&self) -> Option<Gpu> {
        match Sm::parse(self.compute_cap) {
            Some(sm) => Some(Gpu::from_sm(sm.number)),
            None => self.name.parse().ok(),
        }
    }
}

/// Drivers from 610 on write `CUDA UMD Version`.
fn cuda_version_in(summary: &str) -> Option<Version> {
    let (_, rest) = summary
        .split_once("CUDA Version:")
        .or(summary.split_once("CUDA UMD Version:"))?;
    Version::parse(rest.split_whitespace().next()?)
}

fn query(fields: &str) -> Result<String> {
    let output = run(&[&format!("--query-gpu={fields}"), "--format=csv,noheader"])?;
    let table = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        Ok(table)
    } else {
        Err(no_gpu(&(table + &String::from_utf8_lossy(&output.stderr))))
    }
}

fn run(arguments: &[&str]) -> Result<std::process::Output> {
    let output = Command::new("nvidia-smi").args(arguments).output();
    output.map_err(|error| {
        failure(&format!(
            "'native' needs nvidia-smi, which cannot be run ({error})"
        ))
    })
}

fn no_gpu(printed: &str) -> Error {
    let first_line = printed.lines().next().unwrap_or("it printed nothing");
    failure(&format!("nvidia-smi reports no known GPU ({first_line})"))
}

fn failure(cause: &str) -> Error {
    Error::new(ErrorKind::ToolFailed, format!("{cause}; {ADVICE}"))
}
