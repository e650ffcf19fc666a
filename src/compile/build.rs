//! From PTX to a cubin that is ready to go into a container.

use super::Options;
use crate::arch::{Gpu, Sm, Toolkits};
use crate::codec::Compression;
use crate::container::fatbin::write::{EntryBuilder, Origin};
use crate::container::{Container, Image};
use crate::coverage::Hindrance;
use crate::coverage::cure::{Compilation, Linking};
use crate::error::{Error, ErrorKind};
use crate::module::Stage;
use crate::toolchain::{CompiledBy, Compiler, Job, Tool};

#[derive(Clone, Copy)]
pub(super) struct Builder<'a> {
    pub options: &'a Options,
    pub compiler: &'a Compiler<'a>,
}

/// Why there is no cubin.
#[derive(Clone)]
pub(super) enum Failure {
    /// The container is reported as unserved, and the rest of its file is written.
    Hindered(Hindrance),
    /// Its file stays as it is.
    Problem(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::ToolFailed => Self::Hindered(Hindrance::ToolFailed(error)),
            _ => Self::Problem(error),
        }
    }
}

impl Builder<'_> {
    /// Fails if no ptxas runs at all. The error names the package of one that would do.
    pub fn require_ptxas(self, compilation: Compilation) -> Result<(), Error> {
        let job = job(compilation.target, compilation.toolkits, compilation.stage);
        self.compiler.ptxas(job).map(drop)
    }

    /// `ptx` is the image that `compilation` names.
    pub fn compile(
        self,
        container: &Container,
        ptx: &Image,
        compilation: Compilation,
    ) -> Result<(Image, CompiledBy), Failure> {
        let Compilation { target, stage, .. } = compilation;
        let job = job(target, compilation.toolkits, stage);
        let ptxas = suitable("ptxas", self.compiler.ptxas(job)?, job)?;
        let (cubin, compiled_by) =
            self.compiler
                .compile_with(ptxas, container, ptx, target.number, stage)?;
        Ok((self.store(cubin, target, ptx)?, compiled_by))
    }

    /// Links relocatable `cubins`. The new entry's header follows that of `model`.
    pub fn link(
        self,
        linking: &Linking,
        cubins: &[(String, Vec<u8>)],
        model: &Image,
    ) -> Result<Image, Failure> {
        let job = job(linking.target, linking.toolkits, Stage::Linked);
        let nvlink = Compiler::nvlink(self.options.nvlink.as_deref(), job, cubins)?;
        let cubin = self
            .compiler
            .link(suitable("nvlink", nvlink, job)?, linking.target, cubins)?;
        Ok(self.store(cubin, linking.target, model)?)
    }

    fn store(self, cubin: Vec<u8>, target: Sm, model: &Image) -> Result<Image, Error> {
        let origin = model.entry().map(Origin::shared_with).unwrap_or_default();
        let entry = EntryBuilder::from_content(cubin, Some(target), origin)
            .map_err(|error| error.about("the compiled cubin cannot be stored:"))?;
        entry.compress(self.codec(target, model))?.into_image()
    }

    fn codec(self, target: Sm, model: &Image) -> Compression {
        let may_use_zstd = model.compression() == Compression::Zstd
            && self.options.reads_zstd(&Gpu::from_sm(target.number));
        match self.options.compression {
            Some(chosen) => chosen,
            None if may_use_zstd => Compression::Zstd,
            None => Compression::Lz4,
        }
    }
}

/// It prefers the toolkits whose result needs no later driver than the oldest of them does.
fn job(target: Sm, able: Toolkits, stage: Stage) -> Job {
    Job {
        sm: target.number,
        able,
        preferred: match stage {
            // The driver's linker, unlike its loader, reads nothing from a later minor release.
            Stage::Object => able.up_to(able.oldest()),
            _ => able.loadable_by(able.oldest()),
        },
    }
}

fn suitable(name: &'static str, tool: Tool, job: Job) -> Result<Tool, Failure> {
    if tool.is_among(job.able) {
        return Ok(tool);
    }
    Err(Failure::Hindered(Hindrance::NoSuitableTool {
        tool: name,
        needed: job.able,
        found_toolkit: tool.toolkit(),
        found: tool.path,
    }))
}
