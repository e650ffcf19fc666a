//! The work on one image: finding the wanted functions in it, and reading their code.

use std::sync::Arc;

use super::{Code, Language, Options, ptx};
use crate::container::Image;
use crate::error::Result;
use crate::input::{ImageInfo, ImageRef};
use crate::module::Module;
use crate::names::{Fit, NameSearch};

pub(super) struct Reader<'a> {
    options: &'a Options,
    pub names: NameSearch<'a>,
}

/// What one image holds of what is wanted.
pub(super) enum Matches {
    Nothing,
    /// The functions at these places in its module match, and those of another image may match
    /// better. No tool is run for them until that is known.
    Possible(Fit, Vec<usize>),
    Certain(Result<Vec<Code>>),
}

impl<'a> Reader<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            names: NameSearch::new(options.name.as_ref()),
        }
    }

    pub fn search(&self, image: ImageRef<'_>, buffer: &mut Vec<u8>) -> Result<Matches> {
        if self.options.name.is_some()
            && let Some(names) = image.function_names_at_start(buffer)?
            && !names.iter().any(|name| self.names.could_fit(name))
        {
            return Ok(Matches::Nothing);
        }

        let module = image.module_with(buffer)?;
        let mut fitting = Vec::new();
        for (place, function) in module.functions().iter().enumerate() {
            if function.is_kernel || self.options.device_functions {
                fitting.extend(self.names.fit(&function.name).map(|fit| (fit, place)));
            }
        }
        let Some(&(best, _)) = fitting.iter().max() else {
            return Ok(Matches::Nothing);
        };
        fitting.retain(|(fit, _)| *fit == best);
        let places: Vec<_> = fitting.into_iter().map(|(_, place)| place).collect();
        if !self.names.is_final(best) {
            return Ok(Matches::Possible(best, places));
        }
        let codes = self.read(&image, &image.info(), buffer, &module, &places);
        Ok(Matches::Certain(codes))
    }

    pub fn read(
        &self,
        image: &Image,
        info: &ImageInfo,
        decoded: &[u8],
        module: &Module,
        places: &[usize],
    ) -> Result<Vec<Code>> {
        let disassembler = &self.options.disassembler;
        let texts = match self.options.language {
            Language::Machine => disassembler.disassemble_decoded(image, decoded, places)?,
            Language::Ptx => ptx::lines(decoded, places, disassembler.source_lines)?,
        };
        let info = Arc::new(info.clone());
        let code = |(&place, lines): (&usize, _)| Code {
            image: info.clone(),
            function: module.functions()[place].clone(),
            lines,
        };
        Ok(places.iter().zip(texts).map(code).collect())
    }
}
