//! Containers as part of a program: C source, Rust source, or an object to link.

use object::elf as abi;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope,
};

use super::symbol;
use crate::arch::Vendor;
use crate::container::legacy::write::c_array;
use crate::container::{bundle, fatbin};
use crate::error::{Error, Result};

/// The machine whose linker takes an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Host {
    /// ELF for x86-64.
    X86_64,
    /// ELF for AArch64.
    Aarch64,
    /// COFF for x86-64.
    X86_64Windows,
}

impl Host {
    /// This machine, if it is one of them. macOS has no driver, so there it is ELF too.
    pub fn native() -> Option<Self> {
        match (std::env::consts::ARCH, cfg!(windows)) {
            ("x86_64", false) => Some(Self::X86_64),
            ("aarch64", false) => Some(Self::Aarch64),
            ("x86_64", true) => Some(Self::X86_64Windows),
            _ => None,
        }
    }

    /// An object without data, which takes no protection away from what it is linked into.
    fn empty_object(self) -> Object<'static> {
        match self {
            Self::X86_64 => elf_object(
                Architecture::X86_64,
                abi::GNU_PROPERTY_X86_FEATURE_1_AND,
                abi::GNU_PROPERTY_X86_FEATURE_1_IBT | abi::GNU_PROPERTY_X86_FEATURE_1_SHSTK,
            ),
            Self::Aarch64 => elf_object(
                Architecture::Aarch64,
                abi::GNU_PROPERTY_AARCH64_FEATURE_1_AND,
                abi::GNU_PROPERTY_AARCH64_FEATURE_1_BTI | abi::GNU_PROPERTY_AARCH64_FEATURE_1_PAC,
            ),
            Self::X86_64Windows => {
                Object::new(BinaryFormat::Coff, Architecture::X86_64, Endianness::Little)
            }
        }
    }
}

fn elf_object(
    architecture: Architecture,
    property: abi::GnuPropertyType,
    control_flow_protections: u32,
) -> Object<'static> {
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    // Without this section, GNU ld makes the program's stack executable.
    object.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other);
    // A linker keeps these only if every object has them.
    object.add_elf_gnu_property_u32(property, control_flow_protections);
    object
}

/// Containers as they are loaded.
pub(super) struct Containers {
    pub bytes: Vec<u8>,
    pub vendor: Vendor,
}

impl Containers {
    fn alignment(&self) -> u64 {
        match self.vendor {
            Vendor::Amd => bundle::ALIGNMENT,
            Vendor::Nvidia => fatbin::ALIGNMENT,
        }
    }

    fn description(&self, pointer: &str) -> String {
        let size = self.bytes.len();
        let loader = match self.vendor {
            Vendor::Amd => "hipModuleLoadData",
            Vendor::Nvidia => "cuModuleLoadData",
        };
        format!("{size} bytes of device code, written by fatbin. Pass {pointer} to {loader}.")
    }

    pub fn c_source(&self, symbol: &str) -> String {
        let description = self.description(symbol);
        format!("/* {description} */\n{}", c_array(symbol, &self.bytes))
    }

    /// The bytes are a string, which rustc reads far faster than an array of numbers.
    pub fn rust_source(&self, symbol: &str) -> String {
        const BYTES_PER_LINE: usize = 20;

        let mut literal = String::new();
        for line in self.bytes.chunks(BYTES_PER_LINE) {
            literal += "\\\n        ";
            for byte in line {
                literal += &format!("\\x{byte:02x}");
            }
        }
        let symbol = symbol::in_rust(symbol);
        let description = self.description(&format!("`{symbol}.as_ptr()`"));
        let size = self.bytes.len();
        let alignment = self.alignment();
        format!(
            "/// {description}
#[allow(non_upper_case_globals)]
pub static {symbol}: &[u8] = {{
    #[repr(C, align({alignment}))]
    struct Aligned([u8; {size}]);
    static BYTES: Aligned = Aligned(*b\"{literal}\");
    &BYTES.0
}};
"
        )
    }

    /// Defines `symbol` as the bytes, and `symbol_size` as their count in 64 bits.
    pub fn object(&self, symbol: &str, host: Host) -> Result<Vec<u8>> {
        let mut object = host.empty_object();
        define(&mut object, symbol, &self.bytes, self.alignment());
        let size = (self.bytes.len() as u64).to_le_bytes();
        define(
            &mut object,
            &format!("{symbol}_size"),
            &size,
            size.len() as u64,
        );
        object
            .write()
            .map_err(|cause| Error::invalid(format!("the object cannot be written: {cause}")))
    }
}

fn define(object: &mut Object<'_>, name: &str, data: &[u8], alignment: u64) {
    let symbol = object.add_symbol(Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Data,
        // Hidden, so that two libraries that use one name each get their own code.
        scope: SymbolScope::Linkage,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    });
    let section = object.section_id(StandardSection::ReadOnlyData);
    object.add_symbol_data(symbol, section, data, alignment);
}
