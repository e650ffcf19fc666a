//! Whether a kernel does anything. `docs/reference/kernel-bodies.md` has the rule and its evidence.
//!
//! A reader for each kind of image says what every function does by itself. This module adds what
//! its callees do, and names the result.

mod classes;
mod message;
pub(crate) mod sass;

use super::{Function, Kind, Module, cubin, ptx, text_cubin};
use crate::bytes;
use crate::error::Result;
pub use classes::{AnyClass, InstructionClass, InstructionMix};
pub(super) use message::{Message, has_stand_in_text};

/// What a kernel's code does. It is hollow if nothing that it runs can write to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Body {
    /// It can write to global memory.
    Real,
    /// The code cannot be told apart. It counts as real.
    Unknown,
    /// It returns, and leaves no trace.
    Empty,
    /// It only prints.
    Printf,
    /// It only asserts.
    Assert,
    /// It only traps.
    Trap,
    /// It still stores, but a trap has taken the place of its matrix instructions.
    Gutted,
}

impl Body {
    /// Every class.
    pub const ALL: &[Self] = &[
        Self::Real,
        Self::Unknown,
        Self::Empty,
        Self::Printf,
        Self::Assert,
        Self::Trap,
        Self::Gutted,
    ];

    /// The name used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Real => "real",
            Self::Unknown => "unknown",
            Self::Empty => "empty",
            Self::Printf => "printf",
            Self::Assert => "assert",
            Self::Trap => "trap",
            Self::Gutted => "gutted",
        }
    }

    /// Whether the kernel is shown to compute nothing.
    pub fn is_hollow(self) -> bool {
        !matches!(self, Self::Real | Self::Unknown)
    }
}

/// One kernel of one image, and what its code does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelBody {
    /// The mangled name.
    pub name: String,
    /// Its class.
    pub body: Body,
    /// What a hollow kernel prints. A format string is left as it is.
    pub message: Option<String>,
    /// Whether it was seen to hold a trap. Machine code is not read past a write.
    pub(crate) has_trap: bool,
    /// Only [`read_with_mixes`] counts instructions.
    pub(crate) mix: Option<InstructionMix>,
}

/// A [`KernelBody`] without the name, which is long.
pub(crate) struct BodyVerdict {
    pub body: Body,
    pub message: Option<String>,
    has_trap: bool,
}

impl BodyVerdict {
    const UNKNOWN: Self = Self {
        body: Body::Unknown,
        message: None,
        has_trap: false,
    };
}

impl KernelBody {
    fn new(name: String, verdict: BodyVerdict, mix: Option<InstructionMix>) -> Self {
        Self {
            name,
            body: verdict.body,
            message: verdict.message,
            has_trap: verdict.has_trap,
            mix,
        }
    }

    fn into_verdict(self) -> BodyVerdict {
        BodyVerdict {
            body: self.body,
            message: self.message,
            has_trap: self.has_trap,
        }
    }

    /// Whether it stands in for code that the target lacks, and so fails when it is launched.
    pub(crate) fn is_failing_stand_in(&self) -> bool {
        let says_so = self
            .message
            .as_ref()
            .is_some_and(|message| has_stand_in_text(message.as_bytes()));
        says_so || matches!(self.body, Body::Trap | Body::Gutted)
    }
}

/// The kernels of a decoded image, in the order of [`Module::kernels`].
pub(crate) fn read(kind: Kind, image: &[u8]) -> Result<Vec<KernelBody>> {
    match kind {
        Kind::Cubin if !text_cubin::is_text_cubin(image) => {
            Ok(of_cubin(&cubin::Cubin::parse(image)?))
        }
        Kind::Ptx => Ok(classify(ptx::routines::read(image)?)),
        _ => Ok(unknown_in(&Module::parse(kind, image)?)),
    }
}

pub(crate) fn of_cubin(cubin: &cubin::Cubin<'_>) -> Vec<KernelBody> {
    classify(cubin.routines())
}

/// For a kind of image whose code is not read.
pub(crate) fn unknown_in(module: &Module) -> Vec<KernelBody> {
    let names = module.kernels().map(|kernel| kernel.name.clone());
    names
        .map(|name| KernelBody::new(name, BodyVerdict::UNKNOWN, None))
        .collect()
}

/// The same, with each kernel's instruction mix where that can be read.
pub(crate) fn read_with_mixes(kind: Kind, image: &[u8]) -> Result<Vec<KernelBody>> {
    let mut bodies = Vec::new();
    for code in read_functions(kind, image)? {
        if let Some(verdict) = code.verdict {
            bodies.push(KernelBody::new(code.function.name, verdict, code.mix));
        }
    }
    Ok(bodies)
}

/// All that is known of one function.
pub(crate) struct FunctionCode {
    pub function: Function,
    /// `None` for a device function.
    pub verdict: Option<BodyVerdict>,
    pub mix: Option<InstructionMix>,
}

/// The functions of a decoded image, in the order of [`Module::functions`].
pub(crate) fn read_functions(kind: Kind, image: &[u8]) -> Result<Vec<FunctionCode>> {
    if kind == Kind::Cubin && !text_cubin::is_text_cubin(image) {
        return Ok(functions_of_cubin(&cubin::Cubin::parse(image)?));
    }
    let functions = Module::parse(kind, image)?.into_functions();
    let mut bodies = read(kind, image)?.into_iter().peekable();
    let mut found = Vec::with_capacity(functions.len());
    for function in functions {
        let verdict = function.is_kernel.then(|| {
            let body = bodies.next_if(|body| body.name == function.name);
            body.map_or(BodyVerdict::UNKNOWN, KernelBody::into_verdict)
        });
        found.push(FunctionCode {
            function,
            verdict,
            mix: None,
        });
    }
    Ok(found)
}

fn functions_of_cubin(cubin: &cubin::Cubin<'_>) -> Vec<FunctionCode> {
    let mut mixes = cubin.instruction_mixes().unwrap_or_default().into_iter();
    let mut routines = cubin.routines();
    add_effects_of_callees(&mut routines);
    let functions = cubin.figures().zip(routines);
    functions
        .map(|(function, routine)| FunctionCode {
            function,
            verdict: routine.is_kernel.then(|| routine.effects.verdict()),
            mix: mixes.next(),
        })
        .collect()
}

const PRINTF_SYMBOL: &[u8] = b"vprintf";
pub(crate) const ASSERT_SYMBOL: &[u8] = b"__assertfail";

pub(super) fn is_printf_or_assert(extern_name: &[u8]) -> bool {
    matches!(extern_name, PRINTF_SYMBOL | ASSERT_SYMBOL)
}

/// A kernel or a device function, with what its own instructions do.
#[derive(Default)]
pub(super) struct Routine<'a> {
    pub name: &'a [u8],
    pub is_kernel: bool,
    pub effects: Effects,
    /// The indices of the routines that it calls.
    pub callees: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Effects {
    pub writes: bool,
    /// It has an instruction or a callee that is not known, and so might write.
    pub is_opaque: bool,
    pub asserts: bool,
    pub traps: bool,
    pub prints: bool,
    pub multiplies_matrices: bool,
    /// The most telling of the strings that it names.
    pub message: Option<Message>,
}

impl Effects {
    /// Notes a call to a function that the image does not define.
    pub fn call_extern(&mut self, name: &[u8]) {
        match name {
            PRINTF_SYMBOL => self.prints = true,
            ASSERT_SYMBOL => self.asserts = true,
            _ => self.is_opaque = true,
        }
    }

    pub fn name_string(&mut self, message: Message) {
        self.message = self.message.take().max(Some(message));
    }

    fn with_those_of(&self, callee: &Self) -> Self {
        Self {
            writes: self.writes || callee.writes,
            is_opaque: self.is_opaque || callee.is_opaque,
            asserts: self.asserts || callee.asserts,
            traps: self.traps || callee.traps,
            prints: self.prints || callee.prints,
            multiplies_matrices: self.multiplies_matrices || callee.multiplies_matrices,
            message: self.message.as_ref().max(callee.message.as_ref()).cloned(),
        }
    }

    fn verdict(&self) -> BodyVerdict {
        let body = self.body();
        let message = match &self.message {
            Some(message) if body.is_hollow() && body != Body::Empty => Some(message.text()),
            _ => None,
        };
        BodyVerdict {
            body,
            message,
            has_trap: self.traps,
        }
    }

    fn body(&self) -> Body {
        if self.writes {
            if self.is_gutted() {
                Body::Gutted
            } else {
                Body::Real
            }
        } else if self.is_opaque {
            Body::Unknown
        } else if self.asserts {
            Body::Assert
        } else if self.traps {
            Body::Trap
        } else if self.prints {
            Body::Printf
        } else {
            Body::Empty
        }
    }

    fn is_gutted(&self) -> bool {
        // An instruction that is not known could be a new kind of matrix instruction.
        let may_multiply = self.multiplies_matrices || self.is_opaque;
        let names_stand_in = self.message.as_ref().is_some_and(Message::is_stand_in);
        names_stand_in && (self.traps || self.asserts) && !may_multiply
    }
}

fn classify(mut routines: Vec<Routine<'_>>) -> Vec<KernelBody> {
    add_effects_of_callees(&mut routines);
    let mut kernels = Vec::new();
    for routine in routines.iter().filter(|routine| routine.is_kernel) {
        let name = bytes::text(routine.name);
        kernels.push(KernelBody::new(name, routine.effects.verdict(), None));
    }
    kernels
}

/// Effects only ever grow, so passing them up to the callers ends, even through recursion.
fn add_effects_of_callees(routines: &mut [Routine<'_>]) {
    let mut callers = vec![Vec::new(); routines.len()];
    for (caller, routine) in routines.iter().enumerate() {
        for &callee in &routine.callees {
            callers[callee].push(caller);
        }
    }
    let mut changed: Vec<usize> = (0..routines.len()).collect();
    while let Some(callee) = changed.pop() {
        for &caller in &callers[callee] {
            let effects = routines[caller]
                .effects
                .with_those_of(&routines[callee].effects);
            if effects != routines[caller].effects {
                routines[caller].effects = effects;
                changed.push(caller);
            }
        }
    }
}
