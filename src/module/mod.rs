//! From decoded bytes to kernels and symbols, with one module for each kind of image.
//!
//! Nothing here knows about containers.

pub(crate) mod amdgpu;
pub(crate) mod body;
mod build_info;
pub(crate) mod cubin;
mod identify;
mod kind;
pub(crate) mod opencl;
pub(crate) mod ptx;
pub(crate) mod text_cubin;
pub(crate) mod tile;

use crate::arch::{Hardware, Launch, Occupancy};
use crate::error::{Error, Result};
pub use body::{AnyClass, Body, InstructionClass, InstructionMix, KernelBody};
pub use build_info::{BuildInfo, DebugInfo, Stage};
pub(crate) use identify::{BITCODE_MAGIC, WRAPPED_BITCODE_MAGIC};
pub use identify::{Identity, identify};
pub(crate) use kind::Evidence;
pub use kind::{Kind, Label};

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
    /// Read only from cubins and PTX.
    pub(crate) binding: Binding,
}

/// Whether other modules of a device link can call a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Binding {
    #[default]
    Local,
    /// They can, but as a rule each has its own copy, as of an inline function.
    Weak,
    Global,
}

/// The stack that one thread of a function needs.
///
/// These order from best to worst, with an unknown size first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum StackSize {
    /// The image does not record it.
    #[default]
    Unknown,
    /// This many bytes.
    Bytes(u64),
    /// Recursion or dynamic allocation leaves it without a bound.
    Unbounded,
}

impl Function {
    /// The block size that occupancy assumes for a kernel without a launch bound.
    pub const ASSUMED_BLOCK_SIZE: u64 = 256;

    /// [`stack`](Self::stack) and [`has_unbounded_stack`](Self::has_unbounded_stack) as one value.
    pub fn stack_size(&self) -> StackSize {
        match self.stack {
            _ if self.has_unbounded_stack => StackSize::Unbounded,
            Some(bytes) => StackSize::Bytes(bytes),
            None => StackSize::Unknown,
        }
    }

    /// Code with no stack has nowhere to spill to, whatever the compiler recorded.
    pub(crate) fn known_spills(&self) -> Option<u32> {
        match self.spills {
            None if self.stack == Some(0) => Some(0),
            recorded => recorded,
        }
    }

    pub(crate) fn default_block_size(&self) -> u64 {
        self.required_threads
            .or(self.max_threads)
            .unwrap_or(Self::ASSUMED_BLOCK_SIZE)
    }

    pub(crate) fn accepts_block_size(&self, threads: u64) -> bool {
        self.max_threads.is_none_or(|most| threads <= most)
            && self.required_threads.is_none_or(|only| threads == only)
    }

    /// `None` for a device function, and without a register count.
    pub(crate) fn occupancy(
        &self,
        hardware: &Hardware,
        threads: u64,
        dynamic_shared: u64,
    ) -> Option<Occupancy> {
        if !self.is_kernel {
            return None;
        }
        Some(hardware.occupancy(Launch {
            threads,
            registers: self.registers?,
            shared: self.shared.unwrap_or(0).saturating_add(dynamic_shared),
            barriers: self.barriers.unwrap_or(0),
        }))
    }
}

/// The threads in a block of this shape.
fn thread_count(shape: [u32; 3]) -> u64 {
    let [x, y, z] = shape.map(u64::from);
    (x * y).saturating_mul(z)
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

/// How the names that NVIDIA's and AMD's compilers make up begin.
const COMPILER_PREFIXES: &[&str] = &[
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
    tile::LAUNCH_DATA,
];

impl Symbol {
    fn new(name: String, kind: SymbolKind, size: Option<u64>) -> Self {
        // Including libcu++ leaves a few constants in every source file.
        let is_from_libcudacxx = name.contains("_INTERNAL_") && name.contains("cuda3std");
        let is_compiler_made = name == "_param"
            || is_from_libcudacxx
            || COMPILER_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix));
        Self {
            name,
            kind,
            size,
            is_compiler_made,
        }
    }
}

fn is_from_driver(name: &str) -> bool {
    matches!(name, "vprintf" | "malloc" | "free" | "__assertfail")
        || name.starts_with("__cuda_syscall")
        || name.starts_with("cnp")
}

impl Module {
    pub(crate) fn parse(kind: Kind, bytes: &[u8]) -> Result<Self> {
        match kind {
            Kind::Cubin if text_cubin::is_text_cubin(bytes) => text_cubin::module(bytes),
            Kind::Cubin => Ok(cubin::Cubin::parse(bytes)?.module()),
            Kind::Ptx => ptx::declarations::module(bytes),
            Kind::Amdgpu => amdgpu::module(bytes),
            Kind::Spirv | Kind::Opencl => Ok(Self::of_kernels(opencl::read(bytes)?.kernels)),
            _ => Err(Error::unsupported(format!(
                "is {}, whose kernels cannot be read",
                kind.name()
            ))),
        }
    }

    pub(crate) fn of_kernels(names: Vec<String>) -> Self {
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

    pub(crate) fn into_functions(self) -> Vec<Function> {
        self.functions
    }

    /// The kernels alone.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| function.is_kernel)
    }

    /// Variables, references and undefined names.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The names of the functions and variables that it defines.
    pub(crate) fn defined_names(&self) -> impl Iterator<Item = &str> {
        let functions = self.functions.iter().map(|function| function.name.as_str());
        let variables = self
            .symbols
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::Extern);
        functions.chain(variables.map(|symbol| symbol.name.as_str()))
    }

    /// The names that it declares, and that another module must define.
    pub(crate) fn needed_names(&self) -> impl Iterator<Item = &str> {
        let is_needed = |symbol: &&Symbol| {
            symbol.kind == SymbolKind::Extern
                && !symbol.is_compiler_made
                && !is_from_driver(&symbol.name)
        };
        let needed = self.symbols.iter().filter(is_needed);
        needed.map(|symbol| symbol.name.as_str())
    }

    /// Whether a host program has anything to launch or look up in it.
    pub(crate) fn has_kernels_or_variables(&self) -> bool {
        // CUDA 1 to 3 gave a source file without kernels a dummy one, as `--enable-tile` does.
        let is_dummy = |name: &str| name.ends_with("_dummy_entry__") || name == tile::DUMMY_KERNEL;
        let has_kernel = self.kernels().any(|kernel| !is_dummy(&kernel.name));
        let is_variable =
            |symbol: &Symbol| !symbol.is_compiler_made && symbol.kind != SymbolKind::Extern;
        has_kernel || self.symbols.iter().any(is_variable)
    }
}
