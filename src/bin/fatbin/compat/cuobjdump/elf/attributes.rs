//! The records of `.nv.info` and `.nv.compat`. A value with no layout here is printed in hex.

use std::io::{self, Write};

use fatbinkit::raw::{CubinRecord, CubinSection};

use super::names::{self, name_in};
use super::{Page, Tables, damaged, string_at, words};

const NO_VALUE_FORMAT: u8 = 1;
const HALF_WORD_FORMAT: u8 = 3;
const PAYLOAD_FORMAT: u8 = 4;
const FORMATS: &[&str] = &["", "NVAL", "BVAL", "HVAL", "SVAL"];
const UNKNOWN: &str = "unknown Attribute";

/// The kinds of annotation that hold a text. Any other marks a spill or a refill.
const INSTRUCTION_ANNOTATION: u32 = 2;
const FUNCTION_ANNOTATION: u32 = 3;
/// The kind of an indirect branch that is a call.
const INDIRECT_CALL: u32 = 1;

/// Each has a numbering of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Info,
    Compat,
}

fn bits(word: u32, first: u32, count: u32) -> u32 {
    (word >> first) & ((1 << count) - 1)
}

fn cut_short() -> io::Error {
    damaged("has an attribute whose value is cut short")
}

impl Tables<'_> {
    pub(super) fn print_attributes(
        &self,
        section: &CubinSection<'_>,
        family: Family,
        page: &mut Page,
    ) -> io::Result<()> {
        let (prefix, known) = match family {
            Family::Info => ("EIATTR_", names::INFO_ATTRIBUTES),
            Family::Compat => ("EICOMPAT_ATTR_", names::COMPAT_ATTRIBUTES),
        };
        for (index, record) in section
            .records()
            .map_err(io::Error::other)?
            .iter()
            .enumerate()
        {
            let Some(format) = name_in(FORMATS, record.format.into()) else {
                return Err(damaged("has an attribute of no known format"));
            };
            // The original counts in decimal, after a `0x`.
            writeln!(page, "\t<0x{}>", index + 1)?;
            let name = name_in(known, record.attribute.into());
            match name {
                Some(name) => writeln!(page, "\tAttribute:\t{prefix}{name}")?,
                None => writeln!(page, "\tAttribute:\t{UNKNOWN}")?,
            }
            writeln!(page, "\tFormat:\tEIFMT_{format}")?;
            if record.format == NO_VALUE_FORMAT {
                continue;
            }
            write!(page, "\tValue:\t")?;
            let name = name.unwrap_or_default();
            match record.format {
                PAYLOAD_FORMAT => self.print_payload(name, record, page)?,
                HALF_WORD_FORMAT => print_half_word(name, record.value, page)?,
                _ => write!(page, "{:#x}", record.value)?,
            }
            writeln!(page)?;
        }
        Ok(())
    }

    fn print_symbol(&self, index: u32, page: &mut Page) -> io::Result<()> {
        page.write_all(self.symbol_name(index)?)?;
        write!(page, "({index:#x})")
    }

    fn print_figure(&self, function: u32, figure: &str, page: &mut Page) -> io::Result<()> {
        write!(page, "function: ")?;
        self.print_symbol(function, page)?;
        write!(page, "\t{figure}")
    }

    fn print_payload(
        &self,
        name: &str,
        record: &CubinRecord<'_>,
        page: &mut Page,
    ) -> io::Result<()> {
        let words = words(record.payload);
        let (pairs, _) = words.as_chunks::<2>();
        match (name, &words[..]) {
            ("REGCOUNT", &[function, count]) => {
                self.print_figure(function, &format!("register count: {count}"), page)
            }
            ("FRAME_SIZE", &[function, size]) => {
                self.print_figure(function, &format!("frame size: {size:#x}"), page)
            }
            ("MIN_STACK_SIZE", &[function, size]) => {
                self.print_figure(function, &format!("min stack size: {size:#x}"), page)
            }
            ("SAM_REGION_STACK_SIZE", &[function, size]) => {
                self.print_figure(function, &format!("Sam region stack size: {size:#x}"), page)
            }
            ("LOAD_CACHE_REQUEST", &[function, request]) => {
                let state = if request == 0 { "OFF" } else { "ON" };
                self.print_figure(function, &format!("cache request : {state}"), page)
            }
            ("EXTERNS", symbols) => {
                write!(page, "externs:\t")?;
                symbols.iter().try_for_each(|&symbol| {
                    self.print_symbol(symbol, page)?;
                    write!(page, "\t")
                })
            }
            ("SYSCALLS_FALLBACK", _) => pairs.iter().try_for_each(|&[call, fallback]| {
                self.print_symbol(call, page)?;
                write!(page, " -> ")?;
                self.print_symbol(fallback, page)?;
                writeln!(page)
            }),
            ("KPARAM_INFO", &[index, place, rest]) => {
                print_parameter([index, place, rest >> 18, rest], page)?;
                let space = if bits(rest, 17, 1) == 0 {
                    "CBANK"
                } else {
                    "SMEM"
                };
                write!(
                    page,
                    "cbank : {:#x}\tParameter Space : {space}\t",
                    bits(rest, 12, 5)
                )
            }
            ("KPARAM_INFO_V2", &[index, place, rest]) => {
                print_parameter([index, place, bits(rest, 0, 16), rest >> 16], page)
            }
            ("SHARED_SCRATCH", &[offset, size]) => {
                write!(page, "start offset: {offset:#x}\tsize: {size}")
            }
            ("ATOM16_EMUL_INSTR_REG_MAP", _) => pairs.iter().try_for_each(|&[offset, register]| {
                write!(page, "({offset:#x}, {})  ", bits(register, 0, 16))
            }),
            ("COROUTINE_RESUME_ID_OFFSETS", _) => pairs
                .iter()
                .try_for_each(|[id, offset]| write!(page, "({id}, {offset:#x})  ")),
            ("LANGUAGE", languages) => {
                write!(page, "Language:\t")?;
                print_names(languages, names::LANGUAGES, "UNKNOWN", page)
            }
            ("AT_ENTRY_FRAGMENTS", fragments) => {
                write!(page, "At Entry Fragments :\t")?;
                print_names(fragments, names::ENTRY_FRAGMENTS, UNKNOWN, page)
            }
            ("INSTR_OFFSETS", [kind, offsets @ ..]) => {
                let kind = name_in(names::INSTRUCTION_KINDS, *kind as usize).unwrap_or("UNKNOWN");
                write!(page, "Instruction Kind : {kind}")?;
                offsets
                    .iter()
                    .try_for_each(|offset| write!(page, "\n\t\t{offset:#x}"))
            }
            ("INDIRECT_BRANCH_TARGETS", branches) => print_indirect_branches(branches, page),
            ("MBARRIER_INSTR_OFFSETS", instructions) => print_barriers(instructions, page),
            ("ANNOTATIONS", _) => print_annotations(record.payload, page),
            (_, words) => print_words(words, page),
        }
    }
}

fn print_half_word(name: &str, value: u16, page: &mut Page) -> io::Result<()> {
    let part = |first, count| bits(value.into(), first, count);
    match name {
        "NVSAL_SW_WAR" => write!(page, " {value:#x}"),
        "SPARSE_MMA_MASK" if value != 0 => {
            write!(page, "Used Sparse Variants :")?;
            for (bit, variant) in names::SPARSE_VARIANTS {
                if part(bit, 1) != 0 {
                    write!(page, " {variant}")?;
                }
            }
            Ok(())
        }
        "STUB_FUNCTION_KIND" => match name_in(names::STUB_KINDS, value.into()) {
            Some(kind) => writeln!(page, "{kind}"),
            None => Ok(()),
        },
        "CUDA_DRIVER_VERSION" => write!(page, "{}.{}", part(8, 8), part(0, 8)),
        "FINALIZER_VERSION" | "MIN_FINALIZER_VERSION_FOR_MVC" => match value {
            u16::MAX => write!(page, "UNKNOWN"),
            _ => write!(page, "{}.{}.{}", part(10, 6), part(6, 4), part(0, 6)),
        },
        _ => write!(page, "{value:#x}"),
    }
}

fn print_words(words: &[u32], page: &mut Page) -> io::Result<()> {
    words.iter().try_for_each(|word| write!(page, "{word:#x} "))
}

fn print_names(
    values: &[u32],
    names: &[&'static str],
    other: &str,
    page: &mut Page,
) -> io::Result<()> {
    for &value in values {
        write!(page, " {}", name_in(names, value as usize).unwrap_or(other))?;
    }
    writeln!(page)
}

/// `place` holds the ordinal and the offset, and `pointee` an alignment and a memory space.
fn print_parameter([index, place, size, pointee]: [u32; 4], page: &mut Page) -> io::Result<()> {
    let (ordinal, offset) = (bits(place, 0, 16), bits(place, 16, 16));
    write!(page, "Index : {index:#x}\tOrdinal : {ordinal:#x}\t")?;
    writeln!(page, "Offset  : {offset:#x}\tSize    : {size:#x}")?;
    let (alignment, space) = (bits(pointee, 0, 8), bits(pointee, 8, 4));
    write!(
        page,
        "\t\tPointee's logAlignment : {alignment:#x}\tSpace : {space:#x}\t"
    )
}

fn print_indirect_branches(mut words: &[u32], page: &mut Page) -> io::Result<()> {
    while let [offset, kind, count, rest @ ..] = words {
        let (targets, rest) = rest
            .split_at_checked(*count as usize)
            .ok_or_else(cut_short)?;
        let kind = if bits(*kind, 0, 16) == INDIRECT_CALL {
            " (kind_call)"
        } else {
            ""
        };
        write!(page, "\n\t\tOffset of Indirect Branch: {offset:#x}{kind}\t")?;
        write!(page, " Number of targets: {count}\n\t\t")?;
        if !targets.is_empty() {
            write!(page, "Targets: ")?;
        }
        print_words(targets, page)?;
        writeln!(page)?;
        words = rest;
    }
    Ok(())
}

fn print_barriers(words: &[u32], page: &mut Page) -> io::Result<()> {
    for &[offset, register, addend, rest] in words.as_chunks().0 {
        let kind = name_in(names::BARRIER_INSTRUCTIONS, bits(rest, 0, 8) as usize);
        let kind = kind.unwrap_or("Unknown Instruction");
        write!(page, "\n\t{offset:#x}\t:\tInstruction Kind : {kind}\t")?;
        write!(page, "(R{register} + UR{}", bits(rest, 16, 8))?;
        if addend != 0 {
            write!(page, " + {addend}")?;
        }
        write!(page, ")\tStride : MBARRIER_STRIDE_X4")?;
    }
    Ok(())
}

fn print_annotations(mut payload: &[u8], page: &mut Page) -> io::Result<()> {
    fn take_word(payload: &mut &[u8]) -> io::Result<u32> {
        let (word, rest) = payload.split_first_chunk().ok_or_else(cut_short)?;
        *payload = rest;
        Ok(u32::from_le_bytes(*word))
    }
    fn take_text<'a>(payload: &mut &'a [u8]) -> io::Result<&'a [u8]> {
        let length = u64::from(take_word(payload)?).next_multiple_of(4);
        let text = payload.split_off(..length as usize).ok_or_else(cut_short)?;
        string_at(text, 0)
    }

    while !payload.is_empty() {
        match take_word(&mut payload)? {
            FUNCTION_ANNOTATION => page.put(&[b"FunctionInfo : \t", take_text(&mut payload)?])?,
            INSTRUCTION_ANNOTATION => {
                write!(
                    page,
                    "InstructionInfo : \tOffset : {:#x}",
                    take_word(&mut payload)?
                )?;
                page.put(&[b"\t: ", take_text(&mut payload)?])?;
            }
            _ => write!(
                page,
                "SpillRefill : \tOffset : {:#x}",
                take_word(&mut payload)?
            )?,
        }
        if !payload.is_empty() {
            write!(page, "\n\t\t")?;
        }
    }
    Ok(())
}
