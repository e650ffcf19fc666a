//! Writing a legacy descriptor as C source. Its pointers mean that only a compiler can lay it out.

use std::fmt::Write;

use crate::arch::{Sm, Target};
use crate::container::image::Kind;
use crate::container::legacy::{Descriptor, MAGIC};
use crate::elf;

#[derive(Clone, Debug)]
pub struct LegacyImage {
    pub kind: Kind,
    pub sm: Sm,
    pub content: Vec<u8>,
}

impl LegacyImage {
    fn is_binary(&self) -> bool {
        self.content.starts_with(elf::MAGIC) || self.content.contains(&0)
    }
}

/// Version 2 holds only text. Binary entries need the sized nodes of version 4.
pub fn version_for(images: &[LegacyImage]) -> u32 {
    if images.iter().any(LegacyImage::is_binary) {
        4
    } else {
        2
    }
}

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
struct fatbin_node { const char *profile; const void *data; const struct fatbin_node *next; unsigned int size; };
#endif
"#;

/// C source that defines the descriptor as the variable `symbol`.
pub fn c_source(symbol: &str, descriptor: &Descriptor, images: &[LegacyImage]) -> String {
    let has_nodes = descriptor.version >= 4;
    let mut source = format!(
        "/* A CUDA fat binary descriptor of version {}, written by fatbin. */\n{TYPES}\n",
        descriptor.version
    );
    for (index, image) in images.iter().enumerate() {
        let mut content = image.content.clone();
        content.resize((content.len() + 1).next_multiple_of(8), 0);
        source += &format!(
            "static const unsigned long long {symbol}_image{index}[] = {{\n{}}};\n",
            c_words(&content)
        );
    }
    let list = |name: &str, as_nodes: bool, belongs: &dyn Fn(&LegacyImage) -> bool| {
        let members: Vec<_> = images
            .iter()
            .enumerate()
            .filter(|(_, image)| belongs(image))
            .collect();
        let (kind, end) = if as_nodes {
            ("node", "0, 0, 0, 0")
        } else {
            ("text", "0, 0")
        };
        let mut text = format!(
            "static const struct fatbin_{kind} {symbol}_{name}[{}] = {{\n",
            members.len() + 1
        );
        for (position, (index, image)) in members.iter().enumerate() {
            let link = if as_nodes {
                format!(
                    ", &{symbol}_{name}[{}], {}",
                    position + 1,
                    image.content.len()
                )
            } else {
                String::new()
            };
            text += &format!(
                "    {{\"{}\", {symbol}_image{index}{link}}},\n",
                image.kind.label(&Target::Nvidia(image.sm))
            );
        }
        text + &format!("    {{{end}}}\n}};\n")
    };
    source += &list("ptx", false, &|image| image.kind == Kind::Ptx);
    source += &list("cubin", false, &|image| {
        image.kind == Kind::Cubin && !image.is_binary()
    });
    source += &list("debug", has_nodes, &|image| image.kind == Kind::Debug);
    let (mut later_fields, mut later_values) = (String::new(), String::new());
    if has_nodes {
        source += &list("elf", true, &|image| {
            image.kind == Kind::Cubin && image.is_binary()
        });
        later_fields += "    const void *exported, *imported, *dependents;\n    unsigned int characteristic;\n    const void *elf;\n";
        later_values += &format!(",\n    0, 0, 0, 0, {symbol}_elf");
    }
    let [key, ident, usage_mode] = [&descriptor.key, &descriptor.ident, &descriptor.usage_mode]
        .map(|text| c_string(text.as_deref()));
    let gpu_info: u32 = if has_nodes { 0xa14f_518d } else { 0x840b_5bca };
    let (version, flags) = (descriptor.version, descriptor.flags);
    source
        + &format!(
            "\nstruct {symbol}_descriptor {{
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

/// Bytes, a multiple of 8 of them, as lines of 64-bit initialisers. Words keep the array aligned in any C dialect.
pub fn c_words(bytes: &[u8]) -> String {
    let mut text = String::new();
    for line in bytes.as_chunks::<8>().0.chunks(4) {
        text += "   ";
        for word in line {
            let _ = write!(text, " {:#018x}ULL,", u64::from_le_bytes(*word));
        }
        text += "\n";
    }
    text
}

/// A string literal in which no character of `text` can act as C.
fn c_string(text: Option<&str>) -> String {
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!(
        "\"{}\"",
        text.unwrap_or_default()
            .bytes()
            .map(escape)
            .collect::<String>()
    )
}
