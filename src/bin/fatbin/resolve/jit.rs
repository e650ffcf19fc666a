//! Compiling PTX with ptxas, as the driver would at run time.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, bail, ensure};
use fatbinkit::internal::{Sm, legacy};
use fatbinkit::{Container, Image};

use super::cache::{Compiled, Slot};
use super::ptxas_options::known_options;
use super::tools;
use crate::context::Context;
use crate::output::{Tone, file};

#[derive(clap::Args)]
#[command(next_help_heading = "Compiling PTX")]
pub struct JitOptions {
    /// The ptxas to use [default: from PATH, CUDA_HOME or NVIDIA's pip package]
    #[arg(long, value_name = "PATH")]
    ptxas: Option<PathBuf>,
    /// Where compiled cubins are kept [default: fatbin in the user's cache directory]
    #[arg(long, value_name = "DIR", env = "FATBIN_CACHE", hide_env_values = true)]
    cache: Option<PathBuf>,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    /// Save the build log
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,
}

pub struct Jit<'a> {
    cx: &'a Context,
    options: &'a JitOptions,
    /// The program and what it says its version is.
    ptxas: OnceCell<(PathBuf, Vec<u8>)>,
    log: RefCell<String>,
}

impl<'a> Jit<'a> {
    pub fn new(cx: &'a Context, options: &'a JitOptions) -> Self {
        Self {
            cx,
            options,
            ptxas: OnceCell::new(),
            log: RefCell::default(),
        }
    }

    fn ptxas(&self) -> Result<&(PathBuf, Vec<u8>)> {
        if let Some(known) = self.ptxas.get() {
            return Ok(known);
        }
        let path = tools::find("ptxas", self.options.ptxas.as_deref(), "--ptxas")?;
        let version = Command::new(&path)
            .arg("--version")
            .output()
            .with_context(|| format!("cannot run {}", path.display()))?;
        ensure!(
            version.status.success(),
            "{} --version failed",
            path.display()
        );
        Ok(self.ptxas.get_or_init(|| (path, version.stdout)))
    }

    /// The cubin for GPU `sm`, and whether it came from the cache.
    pub fn compile(
        &self,
        container: &Container,
        image: &Image,
        sm: u32,
        is_for_linking: bool,
    ) -> Result<(Vec<u8>, bool)> {
        let recorded = image
            .entry()
            .and_then(|entry| entry.options())
            .map(|options| String::from_utf8_lossy(options).into_owned());
        let descriptor = container.descriptor();
        let recorded = recorded
            .or(descriptor.and_then(|descriptor| descriptor.usage_mode.clone()))
            .unwrap_or_default();
        let (mut arguments, refused) = known_options(&recorded);
        if !refused.is_empty() {
            self.cx.note(format!(
                "not passed to ptxas, since they are not known code-generation options: {}",
                refused.join(" ")
            ));
        }
        if is_for_linking
            && !arguments
                .iter()
                .any(|argument| argument == "--compile-only")
        {
            arguments.push("--compile-only".into());
        }
        let target = image.sm().map_or(Sm::plain(sm), |label| Sm {
            number: sm,
            ..label
        });
        arguments.extend([format!("--gpu-name=sm_{target}"), "--verbose".into()]);
        let (ptx, (program, version)) = (image.decode()?, self.ptxas()?);
        let may_cache = !self.options.no_cache
            && descriptor.is_none_or(|descriptor| descriptor.flags & legacy::NO_CACHE == 0);
        let directory = self
            .options
            .cache
            .clone()
            .or_else(|| Some(dirs::cache_dir()?.join("fatbin")))
            .filter(|_| may_cache);
        let slot = directory.map(|directory| {
            Slot::new(
                &directory,
                &[&ptx, arguments.join("\0").as_bytes(), version],
            )
        });
        if let Some(compiled) = slot.as_ref().and_then(Slot::read) {
            self.log.borrow_mut().push_str(&compiled.log);
            return Ok((compiled.cubin, true));
        }
        let scratch = tempfile::tempdir()?;
        std::fs::write(scratch.path().join("input.ptx"), ptx)?;
        let log = self.run(
            "ptxas",
            Command::new(program)
                .current_dir(&scratch)
                .args(arguments)
                .args(["input.ptx", "--output-file=output.cubin"]),
        )?;
        let compiled = Compiled {
            cubin: std::fs::read(scratch.path().join("output.cubin"))
                .context("ptxas wrote no cubin")?,
            log,
        };
        if let Some(Err(error)) = slot.map(|slot| slot.write(&compiled)) {
            self.cx
                .note(format!("the result was not cached: {error:#}"));
        }
        Ok((compiled.cubin, false))
    }

    /// Runs one of NVIDIA's programs and keeps what it prints. A failure shows that too.
    pub fn run(&self, name: &str, command: &mut Command) -> Result<String> {
        let output = command
            .output()
            .with_context(|| format!("cannot run {name}"))?;
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        self.log.borrow_mut().push_str(&log);
        if !output.status.success() {
            log.lines().for_each(|line| {
                self.cx.out.message(
                    name,
                    Tone::Faint,
                    line.trim_start_matches(name).trim_start(),
                )
            });
            bail!("{name} failed ({})", output.status);
        }
        Ok(log)
    }

    pub fn save_log(&self) -> Result<()> {
        self.options.log.as_ref().map_or(Ok(()), |path| {
            file::write(path, self.log.borrow().as_bytes())
        })
    }
}
