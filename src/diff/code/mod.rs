//! Fingerprints of what an image runs, which a harmless refactor leaves alone.
//!
//! A reader for each kind of image splits it into parts that name each other, with no trace of
//! where they lie or in which order. `docs/diff.md` says what counts and what does not.

mod amdgpu;
mod cubin;
mod graph;
mod memory;
mod names;
mod ptx;
mod sass;
mod strings;
#[cfg(feature = "toolchain")]
pub(super) mod text;

use super::Subject;
use crate::container::Image;
use crate::error::Result;
use crate::module::cubin::Cubin;
use crate::module::{KernelBody, Kind, Module, body, text_cubin};
pub(super) use graph::Graph;
pub(super) use names::mangled_without_hashes;

/// One thing in an image that a report can name.
pub(super) struct Fingerprint {
    /// As the image spells it.
    pub name: String,
    pub stable_name: String,
    pub subject: Subject,
    /// Of its own bytes and of the functions and literals that it draws in.
    pub digest: u128,
    /// Of what this image holds under the names in `uses`.
    pub digest_of_uses: u128,
    pub size: u64,
    /// The variables, kernels and externs that it names, without their hashes.
    pub uses: Vec<String>,
    /// For a variable: what names this very copy of it, without the hashes.
    pub users: Vec<String>,
    /// It, or a function that it draws in, may call through a pointer.
    pub calls_indirectly: bool,
    /// It is or draws in a function, which a pointer may lead to.
    pub holds_function: bool,
}

/// All that a comparison needs of one image.
#[derive(Default)]
pub(super) struct Code {
    pub module: Module,
    /// `None` for a kind of image whose kernels cannot be read.
    pub bodies: Option<Vec<KernelBody>>,
    /// `None` if the image can only be compared whole.
    pub graph: Option<Graph>,
}

impl Code {
    pub fn read(image: &Image, decoded: &[u8]) -> Result<Self> {
        if !image.has_module() {
            return Ok(Self::default());
        }
        Self::parse(image, decoded).map_err(|error| image.add_context(error))
    }

    /// An image whose kernels can be listed is no error just because it cannot be taken apart.
    fn parse(image: &Image, decoded: &[u8]) -> Result<Self> {
        let (module, bodies, graph) = match image.kind() {
            Kind::Cubin if !text_cubin::is_text_cubin(decoded) => {
                let cubin = Cubin::parse(decoded)?;
                let graph = cubin::read(&cubin, decoded.len()).ok();
                (cubin.module(), body::of_cubin(&cubin), graph)
            }
            Kind::Ptx => {
                let options = image.entry().and_then(|entry| entry.options());
                let bodies = body::read(Kind::Ptx, decoded)?;
                let graph = ptx::read(decoded, options.unwrap_or_default())?;
                // PTX has none of the figures that are compared.
                let names = bodies.iter().map(|kernel| kernel.name.clone()).collect();
                (Module::of_kernels(names), bodies, Some(graph))
            }
            kind => {
                let module = Module::parse(kind, decoded)?;
                let bodies = body::unknown_in(&module);
                let graph = match kind {
                    Kind::Amdgpu => amdgpu::read(decoded, &module).ok(),
                    _ => None,
                };
                (module, bodies, graph)
            }
        };
        Ok(Self {
            module,
            bodies: Some(bodies),
            graph,
        })
    }
}
