//! Writing a legacy descriptor as C source. It has pointers, so only a compiler can lay it out.

use super::{Descriptor, MAGIC};
use crate::elf;
use crate::module::{Kind, Label};

/// The version that holds only text.
const TEXT_VERSION: u32 = 2;
/// The version whose nodes have sizes, and so can hold binary entries.
const NODE_VERSION: u32 = 4;
/// The stamps that the toolkits of those versions wrote.
const TEXT_GPU_INFO: u32 = 0x840b_5bca;
const NODE_GPU_INFO: u32 = 0xa14f_518d;

const TYPES: &str = r#"#if defined(_MSC_VER)
#pragma section(".nvFatBinSegment", read)
#define FATBIN_DESCRIPTOR __declspec(allocate(".nvFatBinSegment"))
#elif defined(__APPLE__)
#define FATBIN_DESCRIPTOR __attribute__((used, section("__NV_CUDA,__fatbin")))
#else
#define FATBIN_DESCRIPTOR __attribute__((used, section(".nvFatBinSegment")))
#endif

#ifndef FATBIN_LEGACY_TYPES
#define FATBIN_LEGACY_TYPES
struct fatbin_text { const char *profile; const void *text; };
struct fatbin_node {
    const char *profile;
    const void *data;
    const struct fatbin_node *next;
    unsigned int size;
};
#endif
"#;

#[derive(Clone, Debug)]
pub(crate) struct LegacyImage {
    pub label: Label,
    pub content: Vec<u8>,
}

/// The descriptor's lists of images.
#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    Ptx,
    TextCubins,
    ElfCubins,
    Debug,
}

impl LegacyImage {
    fn is_binary(&self) -> bool {
        self.content.starts_with(elf::MAGIC) || self.content.contains(&0)
    }

    fn list(&self) -> List {
        match self.label.kind {
            Kind::Ptx => List::Ptx,
            Kind::Cubin if self.is_binary() => List::ElfCubins,
            Kind::Cubin => List::TextCubins,
            _ => List::Debug,
        }
    }
}

/// The oldest version of the descriptor that can hold these images.
pub(crate) fn version_for(images: &[LegacyImage]) -> u32 {
    if images.iter().any(LegacyImage::is_binary) {
        NODE_VERSION
    } else {
        TEXT_VERSION
    }
}

/// C source that defines the descriptor as the variable `symbol`.
pub(crate) fn c_source(symbol: &str, descriptor: &Descriptor, images: &[LegacyImage]) -> String {
    let version = descriptor.version;
    let mut source = format!(
        "/* A CUDA fat binary descriptor of version {version}, written by fatbin. */\n{TYPES}\n"
    );
    for (index, image) in images.iter().enumerate() {
        let terminated = [&image.content[..], b"\0"].concat();
        source += &c_array(&format!("{symbol}_image{index}"), &terminated);
    }

    source += &text_array(symbol, "ptx", images, List::Ptx);
    source += &text_array(symbol, "cubin", images, List::TextCubins);
    if version >= NODE_VERSION {
        source += &node_list(symbol, "debug", images, List::Debug);
        source += &node_list(symbol, "elf", images, List::ElfCubins);
    } else {
        source += &text_array(symbol, "debug", images, List::Debug);
    }
    source + &definition(symbol, descriptor)
}

/// Each image of `list`, with its index among all images.
fn members(images: &[LegacyImage], list: List) -> Vec<(usize, &LegacyImage)> {
    images
        .iter()
        .enumerate()
        .filter(|(_, image)| image.list() == list)
        .collect()
}

fn text_array(symbol: &str, name: &str, images: &[LegacyImage], list: List) -> String {
    let members = members(images, list);
    let length = members.len() + 1;
    let mut source = format!("static const struct fatbin_text {symbol}_{name}[{length}] = {{\n");
    for (index, image) in members {
        source += &format!("    {{\"{}\", {symbol}_image{index}}},\n", image.label);
    }
    source + "    {0, 0}\n};\n"
}

fn node_list(symbol: &str, name: &str, images: &[LegacyImage], list: List) -> String {
    let members = members(images, list);
    let length = members.len() + 1;
    let mut source = format!("static const struct fatbin_node {symbol}_{name}[{length}] = {{\n");
    for (position, (index, image)) in members.into_iter().enumerate() {
        let next = format!("&{symbol}_{name}[{}]", position + 1);
        let size = image.content.len();
        source += &format!(
            "    {{\"{}\", {symbol}_image{index}, {next}, {size}}},\n",
            image.label
        );
    }
    source + "    {0, 0, 0, 0}\n};\n"
}

fn definition(symbol: &str, descriptor: &Descriptor) -> String {
    let Descriptor { version, flags, .. } = descriptor;
    let key = c_string(descriptor.key.as_deref());
    let ident = c_string(descriptor.ident.as_deref());
    let usage_mode = c_string(descriptor.usage_mode.as_deref());

    let mut gpu_info = TEXT_GPU_INFO;
    let mut later_fields = "";
    let mut later_values = String::new();
    if *version >= NODE_VERSION {
        gpu_info = NODE_GPU_INFO;
        later_fields = "    const void *exported, *imported, *dependents;
    unsigned int characteristic;
    const void *elf;
";
        later_values = format!(",\n    0, 0, 0, 0, {symbol}_elf");
    }
    format!(
        "
struct {symbol}_descriptor {{
    unsigned long magic, version, gpu_info_version;
    const char *key, *ident, *usage_mode;
    const void *ptx, *cubin, *debug, *debug_info;
    unsigned int flags;
{later_fields}}};

FATBIN_DESCRIPTOR struct {symbol}_descriptor {symbol} = {{
    {MAGIC:#x}, {version}, {gpu_info:#x},
    {key}, {ident}, {usage_mode},
    {symbol}_ptx, {symbol}_cubin, {symbol}_debug, 0,
    {flags}{later_values}
}};
"
    )
}

/// Defines `name` as an array of these bytes. It is of 64-bit words, which aligns it in any C.
pub(crate) fn c_array(name: &str, bytes: &[u8]) -> String {
    const BYTES_PER_LINE: usize = 32;

    let mut source = format!("static const unsigned long long {name}[] = {{\n");
    for line in bytes.chunks(BYTES_PER_LINE) {
        source += "   ";
        for chunk in line.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            source += &format!(" {:#018x}ULL,", u64::from_le_bytes(word));
        }
        source += "\n";
    }
    source + "};\n"
}

/// A string literal in which no character of `text` can act as C.
fn c_string(text: Option<&str>) -> String {
    let mut literal = String::from('"');
    for byte in text.unwrap_or_default().bytes() {
        // A question mark can start a trigraph.
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'?') {
            literal.push(byte.into());
        } else {
            literal += &format!("\\{byte:03o}");
        }
    }
    literal + "\""
}
