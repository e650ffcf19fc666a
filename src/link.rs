//! Links cubins, PTX, fatbins, objects and libraries into one cubin, as the driver would at run
//! time.
//!
//! Without an output it only plans, and needs none of NVIDIA's programs.
//!
//! ```
//! use fatbinkit::{Session, link};
//!
//! let options = link::Options::new("a100".parse()?);
//! let report = link::link(&Session::new(), &["samples/libdemo.so"], &options)?;
//!
//! // The library was not built with -rdc=true.
//! assert_eq!(report.status, link::Status::Refused);
//! # Ok::<(), fatbinkit::Error>(())
//! ```

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::arch::{Driver, Gpu, Sm};
use crate::container::{Container, Image, Role};
use crate::error::{Error, Result};
use crate::input::{Binary, ContainerInfo, ContainerRef, Reading, Task};
use crate::location::Location;
use crate::module::{Kind, Label, Module, Stage};
use crate::output;
use crate::select::{self, Outcome, Policy, Selection};
use crate::session::Session;
use crate::toolchain::{self, Compiler, Job};

/// What [`link`] links for, and where it writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// An NVIDIA GPU.
    pub gpu: Gpu,
    /// Refuse what this driver's linker would refuse.
    pub driver: Option<Driver>,
    /// How an image is chosen from each container: [`Policy::Link`] or [`Policy::PreferPtx`].
    pub policy: Policy,
    /// The cubin to write.
    pub output: Option<PathBuf>,
    /// The nvlink to use. See [`toolchain::find`].
    pub nvlink: Option<PathBuf>,
    /// How PTX is compiled.
    pub toolchain: toolchain::Options,
}

impl Options {
    /// Plans a link for `gpu`, and writes nothing.
    pub fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            driver: None,
            policy: Policy::Link,
            output: None,
            nvlink: None,
            toolchain: toolchain::Options::default(),
        }
    }
}

/// What [`link`] found and did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How far it came.
    pub status: Status,
    /// One for each container that is an input to a link.
    pub parts: Vec<Part>,
    /// The binaries that have nothing for the GPU. The driver would drop them in silence.
    pub without_code: Vec<Location>,
    /// What ptxas was not given, or what was not cached.
    pub remarks: Vec<toolchain::Remark>,
    /// What could not be read, compiled, linked or written.
    pub reading: Reading,
}

/// How far a link came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The cubin was written, and has this many bytes.
    Written(u64),
    /// It would link, and no output was asked for.
    Planned,
    /// The linker would refuse a part.
    Refused,
    /// No input has code for the GPU.
    NoCode,
    /// A part needs a name that no input defines.
    Unresolved,
    /// See the problems of the report.
    Failed,
}

/// One container's place in a link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The container.
    pub container: ContainerInfo,
    /// What the linker takes from it, and why.
    pub selection: Selection,
    /// The chosen image.
    pub label: Option<Label>,
    /// False too for a library member that nothing needs.
    pub is_linked: bool,
    /// The mangled names that it needs, and no input defines.
    pub unresolved: Vec<String>,
}

/// A part, with its code if it has any for the GPU.
struct Input {
    part: Part,
    code: Option<(Container, Image)>,
    module: Module,
}

/// Links the device code under `paths`.
pub fn link(session: &Session, paths: &[impl AsRef<Path>], options: &Options) -> Result<Report> {
    let Some(sm) = options.gpu.sm() else {
        return Err(Error::invalid(format!(
            "{} is an AMD GPU, and only NVIDIA code can be linked",
            options.gpu
        )));
    };
    for path in [&options.output, &options.toolchain.log]
        .into_iter()
        .flatten()
    {
        output::refuse_if_input(path, paths)?;
    }

    let task = Task::new(session, paths);
    let mut inputs = Vec::new();
    let mut without_code = Vec::new();
    task.for_each_binary(|binary| {
        let own = read_inputs(&task, &binary, options);
        if own
            .iter()
            .all(|input| input.part.selection.outcome() == Outcome::None)
        {
            without_code.push(binary.location().clone());
        }
        inputs.extend(own);
    });
    resolve_names(&mut inputs);

    let compiler = Compiler::new(&options.toolchain);
    let mut status = if task.require_no_problems().is_ok() {
        status_of_plan(&inputs)
    } else {
        Status::Failed
    };
    if let Some(path) = &options.output
        && status == Status::Planned
    {
        let cubin = run_linker(&compiler, &inputs, sm, options);
        status = write(session, cubin, &compiler, path).unwrap_or_else(|error| {
            task.report(error);
            Status::Failed
        });
    }
    let parts = inputs.into_iter().map(|input| input.part).collect();
    Ok(Report {
        status,
        parts,
        without_code,
        remarks: compiler.remarks(),
        reading: task.finish(),
    })
}

fn read_inputs(task: &Task<'_>, binary: &Binary, options: &Options) -> Vec<Input> {
    let mut inputs = Vec::new();
    for container in binary.containers() {
        // A device link's result repeats the relocatable code beside it.
        if container.role() == Role::Embedded || container.is_device_linked() {
            continue;
        }
        if let Some(mut input) =
            task.ok_or_report(container.location(), Input::read(container, options))
        {
            // From a library, only what can be launched or is needed is taken.
            input.part.is_linked &= !binary.is_library() || input.module.kernels().next().is_some();
            inputs.push(input);
        }
    }
    inputs
}

impl Input {
    fn read(container: ContainerRef<'_>, options: &Options) -> Result<Self> {
        let selection = select::select(
            &container,
            &options.gpu,
            options.driver.as_ref(),
            options.policy,
        )?;
        let image = selection.index().map(|index| container.image(index).get());
        let mut code = None;
        let mut module = Module::default();
        if let Some(image) = image
            && selection.outcome().may_run()
        {
            module = image.module()?;
            code = Some((container.detached(), image.in_memory()?));
        }
        let label = image.map(|image| image.label().clone());
        let part = Part {
            container: container.info(),
            selection,
            label,
            is_linked: code.is_some(),
            unresolved: Vec::new(),
        };
        Ok(Self { part, code, module })
    }
}

/// Takes in the library members that define what is missing, and marks what stays missing.
fn resolve_names(inputs: &mut [Input]) {
    let missing = loop {
        let missing = missing_names(inputs);
        let provides = |input: &&mut Input| {
            !input.part.is_linked
                && input
                    .module
                    .defined_names()
                    .any(|name| missing.contains(name))
        };
        match inputs.iter_mut().find(provides) {
            Some(provider) => provider.part.is_linked = true,
            None => break missing,
        }
    };
    for input in inputs.iter_mut().filter(|input| input.part.is_linked) {
        let unresolved = input.module.needed_names();
        let unresolved = unresolved.filter(|name| missing.contains(*name));
        input.part.unresolved = unresolved.map(str::to_owned).collect();
    }
}

fn missing_names(inputs: &[Input]) -> HashSet<String> {
    let linked = || inputs.iter().filter(|input| input.part.is_linked);
    let defined: HashSet<_> = linked()
        .flat_map(|input| input.module.defined_names())
        .collect();
    let needed = linked().flat_map(|input| input.module.needed_names());
    needed
        .filter(|name| !defined.contains(name))
        .map(str::to_owned)
        .collect()
}

fn status_of_plan(inputs: &[Input]) -> Status {
    let parts = || inputs.iter().map(|input| &input.part);
    if parts().any(|part| part.selection.outcome() == Outcome::Fails) {
        Status::Refused
    } else if !parts().any(|part| part.is_linked) {
        Status::NoCode
    } else if parts().any(|part| !part.unresolved.is_empty()) {
        Status::Unresolved
    } else {
        Status::Planned
    }
}

fn run_linker(
    compiler: &Compiler<'_>,
    inputs: &[Input],
    sm: u32,
    options: &Options,
) -> Result<Vec<u8>> {
    // Without any nvlink, there is no point in compiling.
    toolchain::find("nvlink", options.nvlink.as_deref())?;
    let mut target = Sm::plain(sm);
    let mut cubins = Vec::new();
    for (position, Input { part, code, .. }) in inputs.iter().enumerate() {
        let (true, Some((container, image))) = (part.is_linked, code) else {
            continue;
        };
        let location = &part.container.location;
        let cubin = match image.kind() {
            Kind::Ptx => compiler
                .compile(container, image, sm, Stage::Object)
                .map(|(cubin, _)| cubin),
            _ => image.decode(),
        };
        // nvlink names its inputs in messages.
        let name = format!(
            "{position}-{}.cubin",
            output::safe_file_name(&location.file_name())
        );
        cubins.push((name, cubin.map_err(|error| error.in_file(location))?));
        if let Some(own) = image.sm() {
            target.suffix = target.suffix.max(own.suffix);
        }
    }
    let nvlink = Compiler::nvlink(options.nvlink.as_deref(), Job::new(sm, None), &cubins)?;
    compiler.link(nvlink, target, &cubins)
}

/// The log is saved even if the link failed, since that is when it is needed.
fn write(
    session: &Session,
    cubin: Result<Vec<u8>>,
    compiler: &Compiler<'_>,
    path: &Path,
) -> Result<Status> {
    compiler.save_log(session)?;
    let cubin = cubin?;
    session.write_file(path, &cubin)?;
    Ok(Status::Written(cubin.len() as u64))
}
