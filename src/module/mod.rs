//! From decoded bytes to kernels and symbols: one file per kind of image.

pub(crate) mod amdgpu;
mod build_info;
pub mod cubin;
pub mod cubin_header;
pub(crate) mod opencl;
mod ptx;
pub mod ptx_text;
pub(crate) mod text_cubin;

use crate::container::image::Kind;
use crate::error::{Error, Result};
pub use build_info::{BuildInfo, DebugInfo, Stage};

/// The functions and symbols of one image.
#[derive(Clone, Debug, Default)]
pub struct Module {
    functions: Vec<Function>,
    symbols: Vec<Symbol>,
}

/// A kernel or a device function. A figure that the image does not record is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// The mangled name.
    pub name: String,
    /// Whether the host can launch it.
    pub is_kernel: bool,
    /// Registers per thread; on AMD, vector registers.
    pub registers: Option<u32>,
    /// AMD's scalar registers.
    pub scalar_registers: Option<u32>,
    /// Static shared memory as declared, without the driver's reserve; on AMD, LDS.
    pub shared: Option<u64>,
    /// Bytes of stack or local memory per thread; on AMD, scratch.
    pub stack: Option<u64>,
    /// Whether recursion or dynamic allocation leaves the stack without a bound.
    pub has_unbounded_stack: bool,
    /// Spill and refill instructions; on AMD, spilled registers.
    pub spills: Option<u32>,
    /// Named barriers in use.
    pub barriers: Option<u32>,
    /// Bytes of machine code.
    pub code_size: Option<u64>,
    /// All the bytes of the image that exist for this function alone.
    pub footprint: u64,
    /// Its own constant banks, as (bank, bytes).
    pub constant_banks: Vec<(u32, u64)>,
    /// The launch bound: the most threads in a block.
    pub max_threads: Option<u64>,
    /// The one block size that it accepts.
    pub required_threads: Option<u64>,
    /// The cluster shape that it was compiled for, in blocks.
    pub cluster: Option<[u32; 3]>,
    /// Its parameters, as (offset, bytes).
    pub parameters: Option<Vec<(u64, u64)>>,
}

/// A variable, a reference or an undefined name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// The mangled name.
    pub name: String,
    /// What it is.
    pub kind: SymbolKind,
    /// Its bytes, where it has any.
    pub size: Option<u64>,
    /// Whether the compiler made it for its own use.
    pub is_compiler_made: bool,
}

/// What a [`Symbol`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A `__device__` variable.
    Global,
    /// A `__constant__` variable.
    Constant,
    /// A `__managed__` variable.
    Managed,
    /// A texture reference.
    Texture,
    /// A surface reference.
    Surface,
    /// A sampler reference.
    Sampler,
    /// A function or variable that another module or the driver must supply.
    Extern,
}

impl SymbolKind {
    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Managed => "managed",
            Self::Texture => "texture",
            Self::Surface => "surface",
            Self::Sampler => "sampler",
            Self::Extern => "extern",
        }
    }
}

impl Symbol {
    fn new(name: String, kind: SymbolKind, size: Option<u64>) -> Self {
        const PREFIXES: [&str; 10] = [
            "$",
            "__unnamed_",
            ".nv.",
            "__nv_reservedSMEM",
            "__UFT",
            "__UDT",
            "__hip_cuid_",
            "__cudart_i2opi_",
            "__constant",
            "__oclc_",
        ];
        let is_compiler_made = name == "_param"
            || name.contains("_INTERNAL_") && name.contains("cuda3std")
            || PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        Self {
            name,
            kind,
            size,
            is_compiler_made,
        }
    }
}

impl Module {
    pub(crate) fn parse(kind: Kind, bytes: &[u8]) -> Result<Self> {
        match kind {
            Kind::Cubin if text_cubin::is_text_cubin(bytes) => text_cubin::module(bytes),
            Kind::Cubin => Ok(cubin::Cubin::parse(bytes)?.module()),
            Kind::Ptx => ptx::module(bytes),
            Kind::Amdgpu => amdgpu::module(bytes),
            Kind::Spirv | Kind::Opencl => Ok(Self::of_kernels(opencl::read(bytes)?.kernels)),
            _ => Err(Error::new(format!(
                "is {}, whose kernels cannot be read",
                kind.name()
            ))),
        }
    }

    fn of_kernels(names: Vec<String>) -> Self {
        let kernel = |name| Function {
            name,
            is_kernel: true,
            ..Function::default()
        };
        Self {
            functions: names.into_iter().map(kernel).collect(),
            symbols: Vec::new(),
        }
    }

    /// Whether images of this kind have a module that can be read.
    pub fn can_read(kind: Kind) -> bool {
        matches!(
            kind,
            Kind::Cubin | Kind::Ptx | Kind::Amdgpu | Kind::Spirv | Kind::Opencl
        )
    }

    /// Kernels and device functions, in the image's order.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The kernels alone.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_kernel)
    }

    /// Variables, references and undefined names.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// Whether a host program has nothing to look up in it.
    pub(crate) fn is_empty(&self) -> bool {
        // CUDA 1 to 3 gave a source file without kernels a dummy one.
        self.kernels()
            .all(|kernel| kernel.name.ends_with("_dummy_entry__"))
            && self
                .symbols
                .iter()
                .all(|symbol| symbol.is_compiler_made || symbol.kind == SymbolKind::Extern)
    }
}
