//! Code, data, relocations and the small tables that describe calls.

use std::io::{self, Write};

use fatbinkit::raw::CubinSection;

use super::{Page, Tables, names, string_at, words};

const WORD_SIZE: usize = 4;
const WORDS_PER_LINE: usize = 4;

/// In the old ABI, a text section's header holds its counts of barriers and registers.
const BARRIER_COUNT_SHIFT: u32 = 20;
const BARRIER_COUNT_MASK: u64 = 0x7f;
const REGISTER_COUNT_SHIFT: u32 = 24;

const ACTION_SIZE: usize = 8;
const ACTION_FIELDS: &str = "Reloc type : Symbol Kind,Addend Shift,Source Position1,length1,\
    Destination Position1,Source Position2,length2,Destination Position2";

/// Words, and then the bytes that are left over.
pub(super) fn print_hex(data: &[u8], page: &mut Page) -> io::Result<()> {
    let (words, rest) = data.as_chunks::<WORD_SIZE>();
    for (index, &word) in words.iter().enumerate() {
        let ends_line = (index + 1).is_multiple_of(WORDS_PER_LINE);
        let mut text = *if ends_line {
            b"0x00000000\n"
        } else {
            b"0x00000000 "
        };
        // Most of the text is this, and `write!` takes several times as long.
        let mut value = u32::from_le_bytes(word);
        for digit in text[2..10].iter_mut().rev() {
            *digit = b"0123456789abcdef"[value as usize % 16];
            value /= 16;
        }
        page.write_all(&text)?;
    }
    for byte in rest {
        write!(page, "{byte:#04x} ")?;
    }
    writeln!(page)
}

pub(super) fn print_strings(data: &[u8], page: &mut Page) -> io::Result<()> {
    for string in data.split_inclusive(|&byte| byte == 0) {
        page.put(&[string.strip_suffix(&[0]).unwrap_or(string), b"\n"])?;
    }
    Ok(())
}

pub(super) fn print_call_graph(data: &[u8], page: &mut Page) -> io::Result<()> {
    for [caller, callee] in words(data).as_chunks().0 {
        writeln!(page, " <{},{}>", caller.cast_signed(), callee.cast_signed())?;
    }
    Ok(())
}

/// The entries of the tables by which modules share functions and variables.
pub(super) fn print_unified_entries(data: &[u8], page: &mut Page) -> io::Result<()> {
    for entry in words(data).as_chunks::<8>().0 {
        let [symbol, attributes, ..] = entry;
        let long = |at: usize| u64::from(entry[at + 1]) << 32 | u64::from(entry[at]);
        write!(
            page,
            " <symidx={symbol:#x},attr={attributes:#x},offset={:#x},",
            long(2)
        )?;
        writeln!(page, "id=({:08x},{:08x})>", long(4), long(6))?;
    }
    Ok(())
}

/// How to apply the relocation types that an older driver does not know.
pub(super) fn print_relocation_actions(data: &[u8], page: &mut Page) -> io::Result<()> {
    let Some((header, actions)) = data.as_chunks::<ACTION_SIZE>().0.split_first() else {
        return Ok(());
    };
    let first = usize::from(u16::from_le_bytes([header[0], header[1]]));
    writeln!(
        page,
        "Header : Base Relocation : {}",
        names::relocation(first)
    )?;
    writeln!(page, "{ACTION_FIELDS}")?;
    for (index, [kind, fields @ ..]) in actions.iter().enumerate() {
        let relocation = names::relocation(first + index);
        let kind = names::name_in(names::SYMBOL_KINDS, (*kind).into()).unwrap_or("UNKNOWN");
        write!(page, "{relocation} : EIVALUE_SYM_KIND_{kind}")?;
        for field in fields {
            write!(page, ",{field}")?;
        }
        writeln!(page)?;
    }
    Ok(())
}

impl Tables<'_> {
    pub(super) fn print_code(&self, section: &CubinSection<'_>, page: &mut Page) -> io::Result<()> {
        if self.has_old_abi {
            let barriers = (section.flags >> BARRIER_COUNT_SHIFT) & BARRIER_COUNT_MASK;
            let registers = section.info >> REGISTER_COUNT_SHIFT;
            write!(page, "bar = {barriers}\treg = {registers}\t")?;
        }
        let function = section.name.strip_prefix(b".text").unwrap_or_default();
        let size_of = |prefix| match self.index_of(prefix, function) {
            Some(index) => self.sections[index].size,
            None => 0,
        };
        writeln!(
            page,
            "lmem={}\tsmem={}",
            size_of(".nv.local"),
            size_of(".nv.shared")
        )?;
        print_hex(section.data, page)
    }

    pub(super) fn print_prototypes(&self, data: &[u8], page: &mut Page) -> io::Result<()> {
        let strings = match self.index_of(".strtab", b"") {
            Some(index) => self.sections[index].data,
            None => &[],
        };
        for &[symbol, offset] in words(data).as_chunks().0 {
            write!(page, " <{symbol},{offset}(")?;
            page.put(&[string_at(strings, offset as usize)?, b")>\n"])?;
        }
        Ok(())
    }

    pub(super) fn print_relocations(&self, table: usize, page: &mut Page) -> io::Result<()> {
        let section = &self.sections[table];
        let kind = names::section_type(section.kind);
        page.put(&[b"\n.section ", section.name, b"\t", kind.as_bytes(), b"\n"])?;
        for relocation in self.cubin.relocations(table).map_err(io::Error::other)? {
            write!(page, "{:#x}    ", relocation.offset)?;
            page.write_all(self.symbol_name(relocation.symbol)?)?;
            write!(page, "    {}", names::relocation(relocation.kind as usize))?;
            if let Some(addend) = relocation.addend {
                write!(page, "    {addend:#x}")?;
            }
            writeln!(page)?;
        }
        Ok(())
    }
}
