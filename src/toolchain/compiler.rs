//! Compiling PTX with ptxas, as the driver would at run time, and linking with nvlink.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::cache::{CacheEntry, Compiled};
use super::choose::{Job, Tool, choose};
use super::ptxas_options::RecordedOptions;
use super::{Cache, CompiledBy, Options, Remark, tool_failed};
use crate::arch::Sm;
use crate::container::legacy::Descriptor;
use crate::container::{Container, Image};
use crate::error::Result;
use crate::module::{BuildInfo, Kind, Module, Stage};
use crate::output;
use crate::session::Session;

const RELOCATABLE_OPTION: &str = "--compile-only";
const INPUT: &str = "input.ptx";
const OUTPUT: &str = "output.cubin";

/// Any number of threads can share one.
pub(crate) struct Compiler<'a> {
    options: &'a Options,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The ptxas that was chosen for each job.
    ptxas: HashMap<Job, Tool>,
    log: String,
    remarks: Vec<Remark>,
}

impl<'a> Compiler<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            state: Mutex::default(),
        }
    }

    /// Compiles the PTX `image` of `container` for the GPU numbered `sm`. With
    /// [`Stage::Object`], the cubin is one for the linker.
    pub fn compile(
        &self,
        container: &Container,
        image: &Image,
        sm: u32,
        stage: Stage,
    ) -> Result<(Vec<u8>, CompiledBy)> {
        let ptxas = self.ptxas(Job::new(sm, image.toolkit_for_ptx()))?;
        self.compile_with(ptxas, container, image, sm, stage)
    }

    /// The same, with a ptxas of the caller's choice.
    pub fn compile_with(
        &self,
        ptxas: Tool,
        container: &Container,
        image: &Image,
        sm: u32,
        stage: Stage,
    ) -> Result<(Vec<u8>, CompiledBy)> {
        let arguments = self.arguments(container, image, sm, stage);
        let ptx = image.decode()?;
        let key: [&[u8]; 3] = [&ptx, &arguments.join("\0").into_bytes(), &ptxas.version];
        let entry = self
            .cache_directory(container)
            .map(|directory| CacheEntry::new(&directory, &key));
        if let Some(compiled) = entry.as_ref().and_then(CacheEntry::read) {
            self.add_to_log(&compiled.log);
            return Ok((compiled.cubin, CompiledBy::Cache));
        }

        let mut command = Command::new(ptxas.path);
        command
            .args(arguments)
            .arg(INPUT)
            .arg(format!("--output-file={OUTPUT}"));
        let compiled = self.run("ptxas", command, &[(INPUT.to_owned(), ptx)])?;
        if let Some(entry) = entry
            && let Err(error) = entry.write(&compiled)
        {
            self.remark(Remark::NotCached(error));
        }
        Ok((compiled.cubin, CompiledBy::Ptxas))
    }

    /// The nvlink for `job`, if one also reads these cubins.
    pub fn nvlink(given: Option<&Path>, job: Job, cubins: &[(String, Vec<u8>)]) -> Result<Tool> {
        let toolkits = cubins
            .iter()
            .filter_map(|(_, cubin)| BuildInfo::read(Kind::Cubin, cubin).ok()?.toolkit);
        let newest_input = toolkits.max();
        let job = Job {
            able: job.able.since(newest_input),
            preferred: job.preferred.since(newest_input),
            ..job
        };
        choose("nvlink", given, job)
    }

    /// Links relocatable cubins, each with the file name that nvlink will call it by.
    pub fn link(&self, nvlink: Tool, target: Sm, cubins: &[(String, Vec<u8>)]) -> Result<Vec<u8>> {
        let mut command = Command::new(nvlink.path);
        command.args(cubins.iter().map(|(name, _)| name));
        command
            .arg(format!("--arch=sm_{target}"))
            .args(["-m64", "-o", OUTPUT]);
        Ok(self.run("nvlink", command, cubins)?.cubin)
    }

    pub fn save_log(&self, session: &Session) -> Result<()> {
        match &self.options.log {
            Some(path) => session.write_file(path, self.state().log.as_bytes()),
            None => Ok(()),
        }
    }

    /// Each remark so far, once.
    pub fn remarks(&self) -> Vec<Remark> {
        self.state().remarks.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_to_log(&self, text: &str) {
        if self.options.log.is_some() {
            self.state().log += text;
        }
    }

    /// A cache that cannot be written fails for every entry, each under its own name.
    fn remark(&self, remark: Remark) {
        let remarks = &mut self.state().remarks;
        let is_said = |earlier: &Remark| match (earlier, &remark) {
            (Remark::NotCached(_), Remark::NotCached(_)) => true,
            _ => *earlier == remark,
        };
        if !remarks.iter().any(is_said) {
            remarks.push(remark);
        }
    }

    fn arguments(
        &self,
        container: &Container,
        image: &Image,
        sm: u32,
        stage: Stage,
    ) -> Vec<String> {
        let in_entry = image
            .entry()
            .and_then(|entry| entry.options())
            .map(|options| String::from_utf8_lossy(options).into_owned());
        let recorded = in_entry.or_else(|| container.descriptor()?.usage_mode.clone());
        let RecordedOptions {
            passed: mut arguments,
            refused,
        } = RecordedOptions::parse(&recorded.unwrap_or_default());
        if !refused.is_empty() {
            self.remark(Remark::OptionsNotPassed(refused));
        }
        if stage == Stage::Object
            && !arguments
                .iter()
                .any(|argument| argument == RELOCATABLE_OPTION)
        {
            arguments.push(RELOCATABLE_OPTION.to_owned());
        }

        arguments.push(format!("--gpu-name=sm_{}", image.target_on(sm)));
        arguments.push("--verbose".to_owned());
        arguments
    }

    /// The installed ptxas that suits `job` best. It may still be unable to do it.
    pub fn ptxas(&self, job: Job) -> Result<Tool> {
        let mut state = self.state();
        if let Some(known) = state.ptxas.get(&job) {
            return Ok(known.clone());
        }
        let ptxas = choose("ptxas", self.options.ptxas.as_deref(), job)?;
        state.ptxas.insert(job, ptxas.clone());
        Ok(ptxas)
    }

    fn cache_directory(&self, container: &Container) -> Option<PathBuf> {
        if container
            .descriptor()
            .is_some_and(|descriptor| descriptor.has_flag(Descriptor::NO_CACHE))
        {
            return None;
        }
        match &self.options.cache {
            Cache::User => Some(dirs::cache_dir()?.join("fatbin")),
            Cache::Directory(directory) => Some(directory.clone()),
            Cache::Off => None,
        }
    }

    /// Runs a program in a scratch directory that holds `inputs`, and gives the cubin that it
    /// writes.
    fn run(
        &self,
        name: &str,
        mut command: Command,
        inputs: &[(String, Vec<u8>)],
    ) -> Result<Compiled> {
        let scratch = tempfile::tempdir().map_err(output::no_scratch_space)?;
        for (file_name, content) in inputs {
            std::fs::write(scratch.path().join(file_name), content)
                .map_err(output::no_scratch_space)?;
        }
        let output = command
            .current_dir(&scratch)
            .output()
            .map_err(|error| tool_failed(format!("cannot run {name}: {error}")))?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        self.add_to_log(&log);
        if !output.status.success() {
            return Err(tool_failed(format!(
                "{name} failed ({})\n{}",
                output.status,
                log.trim_end()
            )));
        }
        let cubin = std::fs::read(scratch.path().join(OUTPUT))
            .map_err(|_| tool_failed(format!("{name} wrote no cubin")))?;
        // Otherwise the cache would hand it out long after the program has been mended.
        Module::parse(Kind::Cubin, &cubin).map_err(|error| {
            tool_failed(format!("{name} wrote a damaged cubin: {}", error.message()))
        })?;
        Ok(Compiled { cubin, log })
    }
}
