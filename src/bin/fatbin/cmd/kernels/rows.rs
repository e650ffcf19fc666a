//! The JSON of `kernels`.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use compact_str::CompactString;
use fatbinkit::input::ImageInfo;
use fatbinkit::kernels::Kernel;
use fatbinkit::{Body, InstructionClass, InstructionMix};
use schemars::JsonSchema;
use serde::Serialize;

use crate::render::{Batch, Format, LongText, Record};

#[derive(Serialize, JsonSchema)]
pub struct Row {
    file: Rc<str>,
    container: usize,
    index: usize,
    arch: Option<Rc<str>>,
    /// Mangled.
    #[schemars(with = "String")]
    name: LongText<String>,
    #[schemars(with = "String")]
    demangled: LongText<Arc<str>>,
    /// On AMD, vector registers.
    registers: Option<u32>,
    /// Static shared memory as declared; on AMD, LDS.
    shared: Option<u64>,
    /// Bytes per thread, or null when it is unbounded or not recorded; on AMD, scratch.
    stack: Option<u64>,
    /// Spill and refill instructions; on AMD, spilled registers.
    spills: Option<u32>,
    code_size: Option<u64>,
    /// Resident warps as a share of the SM's most, from 0 to 1.
    occupancy: Option<f64>,
    blocks_per_sm: Option<u32>,
    limited_by: Option<&'static str>,
    /// The threads per block that the occupancy is for.
    block_size: Option<u64>,
    is_kernel: bool,
    unbounded_stack: bool,
    /// AMD's scalar registers.
    sgprs: Option<u32>,
    barriers: Option<u32>,
    /// Each as `bank:bytes`.
    #[schemars(with = "Vec<String>")]
    constant_banks: Vec<CompactString>,
    max_threads: Option<u64>,
    required_threads: Option<u64>,
    /// As `XxYxZ`.
    cluster: Option<String>,
    /// Each as `offset:bytes`.
    #[schemars(with = "Option<Vec<String>>")]
    parameters: Option<Vec<CompactString>>,
    source: Option<Rc<str>>,
    /// `real`, `unknown`, or for a hollow kernel `empty`, `printf`, `assert`, `trap` or `gutted`.
    /// Null for a device function.
    body: Option<&'static str>,
    /// What a hollow kernel prints.
    message: Option<String>,
    /// Some of `mma`, `wgmma`, `tcgen05`, `tma`, `cp-async`, `local`, `fp64` and `atomics`. Null
    /// where the opcodes are not known, as in PTX and AMD code.
    uses: Option<Vec<&'static str>>,
    /// Whether it calls a pointer or an extern, and so may use more than `uses` has.
    unread_calls: Option<bool>,
    /// Its machine instructions, with those of its callees.
    instructions: Option<u32>,
    /// How many of them are of each class. Null without `--mix`.
    mix: Option<BTreeMap<&'static str, u32>>,
    /// The bytes of dynamic shared memory that the occupancy is for.
    dynamic_shared: Option<u64>,
    /// The JSON file in which Triton records the kernel's launch.
    triton_metadata: Option<String>,
}

impl Record for Row {
    const KEY: &'static str = "kernels";
}

/// Each row is written and dropped before the next is made, which spares the allocator much work.
pub(super) fn encode(kernels: Vec<Kernel>, format: Format, has_mix: bool) -> Batch<Row> {
    let mut last_texts: Option<ImageTexts> = None;
    let rows = kernels.into_iter().map(|kernel| {
        last_texts.take_if(|texts| !Arc::ptr_eq(&texts.image, &kernel.image));
        let texts = last_texts.get_or_insert_with(|| ImageTexts::new(&kernel.image));
        Row {
            mix: kernel.mix.filter(|_| has_mix).map(counts_by_class),
            ..Row::new(kernel, texts, format)
        }
    });
    Batch::new(format, rows)
}

/// What the rows of one image share.
struct ImageTexts {
    image: Arc<ImageInfo>,
    file: Rc<str>,
    arch: Option<Rc<str>>,
    source: Option<Rc<str>>,
}

impl ImageTexts {
    fn new(image: &Arc<ImageInfo>) -> Self {
        Self {
            image: image.clone(),
            file: image.container.location.to_string().into(),
            arch: image.label.arch().map(Rc::from),
            source: image.container.source_name.as_deref().map(Rc::from),
        }
    }
}

impl Row {
    fn new(kernel: Kernel, texts: &ImageTexts, format: Format) -> Self {
        let Kernel {
            image,
            function,
            occupancy,
            mix,
            ..
        } = kernel;
        Self {
            file: texts.file.clone(),
            container: image.container.number,
            index: image.index,
            arch: texts.arch.clone(),
            name: LongText::new(format, function.name),
            demangled: LongText::new(format, kernel.demangled),
            registers: function.registers,
            shared: function.shared,
            stack: function.stack,
            spills: function.spills,
            code_size: function.code_size,
            occupancy: occupancy.map(|occupancy| occupancy.fraction),
            blocks_per_sm: occupancy.map(|occupancy| occupancy.blocks),
            limited_by: occupancy.map(|occupancy| occupancy.limited_by.name()),
            block_size: occupancy.and(Some(kernel.block_size)),
            is_kernel: function.is_kernel,
            unbounded_stack: function.has_unbounded_stack,
            sgprs: function.scalar_registers,
            barriers: function.barriers,
            constant_banks: pairs(&function.constant_banks),
            max_threads: function.max_threads,
            required_threads: function.required_threads,
            cluster: function.cluster.map(cluster_shape),
            parameters: function.parameters.as_deref().map(pairs),
            source: texts.source.clone(),
            body: kernel.body.map(Body::name),
            message: kernel.message,
            uses: mix.map(class_names),
            unread_calls: mix.map(|mix| mix.has_unread_calls()),
            instructions: mix.map(|mix| mix.total()),
            mix: None,
            dynamic_shared: occupancy.and(Some(kernel.dynamic_shared)),
            triton_metadata: kernel
                .triton
                .map(|launch| launch.file.display().to_string()),
        }
    }
}

/// Banks or parameters, each as `place:bytes`.
pub(super) fn pairs(pairs: &[(impl itoa::Integer, u64)]) -> Vec<CompactString> {
    let [mut first, mut second] = [itoa::Buffer::new(); 2];
    pairs
        .iter()
        .map(|&(place, bytes)| {
            CompactString::from_iter([first.format(place), ":", second.format(bytes)])
        })
        .collect()
}

pub(super) fn cluster_shape([x, y, z]: [u32; 3]) -> String {
    format!("{x}x{y}x{z}")
}

pub(super) fn class_names(mix: InstructionMix) -> Vec<&'static str> {
    mix.classes().map(InstructionClass::name).collect()
}

fn counts_by_class(mix: InstructionMix) -> BTreeMap<&'static str, u32> {
    let classes = InstructionClass::ALL.iter();
    classes
        .map(|&class| (class.name(), mix.count(class)))
        .collect()
}
