//! Absence must be proven: "no device code" and "no kernels" may only come from sound tables.
//!
//! Zeros parse as an empty table, a nameless section or a null symbol. They are also what is left
//! of an unfinished download or a lost sector, so no table may have them where an entry belongs.

use object::elf::{SHT_NULL, SHT_STRTAB, STT_NOTYPE};

use super::{Elf, Section, Symbol};
use crate::bytes;
use crate::error::{Error, Result};

impl Elf<'_> {
    /// For a file whose header says that it has a section table.
    pub(super) fn check_sections(&self) -> Result<()> {
        let table = self.header.sections_offset;
        let broken =
            |fault: &str| Err(Error::damaged(fault).within("the ELF section table", table));
        // The first entry is always blank.
        let Some((_, sections)) = self.sections.split_first() else {
            return broken("is empty");
        };
        if sections.iter().any(is_blank) {
            return broken("has entries that are all zeros (unfinished download?)");
        }
        let has_lost_name =
            |section: &Section| section.name != 0 && self.start_of_name(section, 1).is_empty();
        if sections.iter().any(has_lost_name) {
            return broken("has sections whose names are lost");
        }
        Ok(())
    }

    /// For a cubin or a code object, whose kernels are known only by its symbols.
    pub fn check_symbols(&self, image: &[u8]) -> Result<()> {
        if self.sections.is_empty() {
            return self.check_is_bare_header();
        }
        let kind = self.fullest_symbol_table();
        let Some(table) = self.section_of_kind(kind) else {
            return Err(Error::damaged("has no symbol table"));
        };
        let broken = |fault| Err(Error::damaged(format!("has a symbol table {fault}")));
        if self.linked_section(table).map(|names| names.kind) != Some(SHT_STRTAB) {
            return broken("without names");
        }

        if table.size == 0 {
            return broken("that is empty");
        }

        let names = self.symbol_names(image, kind);
        let mut first_fault = None;
        self.each_symbol(image, table, |index, symbol| {
            if index > 0 && first_fault.is_none() {
                first_fault = self.fault_of(&symbol, names);
            }
        })?;
        first_fault.map_or(Ok(()), broken)
    }

    /// A header alone is sound, and has no kernels to lose.
    fn check_is_bare_header(&self) -> Result<()> {
        if self.header.section_count > 0 || !self.segments.is_empty() {
            return Err(Error::damaged("has lost its section table"));
        }
        Ok(())
    }

    fn fault_of(&self, symbol: &Symbol, names: &[u8]) -> Option<&'static str> {
        let first_letter = bytes::range(names, symbol.name.into(), 1);
        if symbol.name == 0
            && symbol.kind == STT_NOTYPE
            && symbol.other == 0
            && !symbol.is_defined()
        {
            Some("with entries that are all zeros")
        } else if symbol.name != 0 && matches!(first_letter, None | Some([0])) {
            Some("whose names are lost")
        } else if symbol.section_index().is_some() && self.section_of(symbol).is_none() {
            Some("that names a missing section")
        } else {
            None
        }
    }
}

fn is_blank(section: &Section) -> bool {
    section.kind == SHT_NULL && section.name == 0
}
