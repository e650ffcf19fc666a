//! Writing the config file that describes a build as it is.

mod document;
mod expectations;
mod globs;
mod inventory;
mod waivers;

use std::path::Path;

use super::config::without_repeats;
use super::{Checker, Config, Results, waiver};
use crate::error::{Error, Result};
use crate::output;
use crate::session::Session;
use document::Document;
use inventory::Inventory;

/// Writes to `file` the settings of `config`, and the expectations that describe the build at
/// `paths`. The kernel warnings of today become waivers. No failure of a kernel is recorded, no
/// gap that a driver causes, and no GPU that nothing serves, so a check with the new file can still fail.
///
/// If `file` exists, only its expectations and its recorded warnings are replaced. It may be a
/// `pyproject.toml`.
///
/// ```
/// use fatbinkit::Session;
/// use fatbinkit::check::{self, Config};
///
/// let (session, paths) = (Session::new(), ["samples/libdemo.so"]);
/// let directory = tempfile::tempdir()?;
/// let file = directory.path().join("fatbin.toml");
/// let mut config = Config::default();
/// config.arch = vec!["8.0 9.0".into()];
/// check::write_config(&session, &paths, &config, &file)?;
///
/// let options = Config::read(&file)?.into_options()?;
/// assert!(check::check(&session, &paths, &options)?.passed());
/// # Ok::<(), fatbinkit::Error>(())
/// ```
pub fn write_config(
    session: &Session,
    paths: &[impl AsRef<Path>],
    config: &Config,
    file: &Path,
) -> Result<()> {
    output::refuse_if_input(file, paths)?;
    let mut document = Document::open(file)?;

    // The build must be described with the settings that the file will have.
    let mut config = document.stored.clone().overridden_by(config.clone());
    config.exclude = without_repeats(
        config.exclude,
        session.excluded.iter().map(ToString::to_string).collect(),
    );
    let mut options = config.clone().into_options()?;
    options.expectations.clear();
    options.waivers.retain(|waiver| !waiver.is_recorded());
    if options.arch.is_empty() {
        return Err(super::options::no_requirements());
    }
    options.validate()?;

    let session = &options.session(session);
    let task = options.task(session, paths);
    let mut checker = Checker::new(&task, &options);
    let mut inventory = Inventory::new(options.scope);
    task.for_each_binary(|binary| {
        checker.add(&binary, |judged| inventory.add(&task, judged));
    });
    let Results { mut findings, .. } = checker.conclude();
    // A description of a partial reading would not ask for what is missing from it.
    task.require_no_problems()?;
    if !task.reading().has_device_code() {
        return Err(
            Error::invalid("not written: there is no device code to describe").in_path(file),
        );
    }
    waiver::apply(&options.waivers, &mut findings);
    findings.retain(|finding| finding.accepted_by.is_none());

    let file_globs = inventory.file_globs();
    document.set_settings(&config)?;
    document.set_expectations(&expectations::of(&inventory, &file_globs, &findings));
    document.set_waivers(
        &options.waivers,
        &waivers::of(&inventory, &file_globs, &findings),
    );
    session.write_file(file, document.to_string().as_bytes())
}

/// An `[[expect]]` or a `[[waiver]]` table. What is empty is left out.
#[derive(Default, PartialEq, Eq)]
struct Entry {
    files: Vec<String>,
    sources: Vec<String>,
    kernels: Vec<String>,
    arch: String,
    rule: String,
    reason: String,
}
