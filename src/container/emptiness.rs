//! The proof that a container has nothing to launch or look up, which excuses its gaps.

use super::{Container, Image};
use crate::error::{Error, ErrorKind, Result};
use crate::module::{Kind, tile};

/// An image without kernels or variables takes a few kilobytes, and less than this even with debug
/// information. A larger one need not be decoded to know that it has some.
const LARGEST_IMAGE_WITHOUT_CODE: u64 = 512 << 10;
/// Writers pad an image to eight bytes.
const MORE_THAN_ANY_PADDING: u64 = 64;

impl Container {
    /// False only when every image is shown to have neither, as in nvcc's link stub.
    pub(crate) fn has_kernels_or_variables(&self) -> bool {
        self.emptiness() != &Ok(true)
    }

    /// The damage that kept [`has_kernels_or_variables`](Self::has_kernels_or_variables) from
    /// telling, if that was asked.
    pub(crate) fn damage_in_code(&self) -> Option<&Error> {
        let error = self.is_empty.get()?.as_ref().err()?;
        matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Truncated).then_some(error)
    }

    fn emptiness(&self) -> &Result<bool> {
        self.is_empty.get_or_init(|| self.is_shown_to_be_empty())
    }

    fn is_shown_to_be_empty(&self) -> Result<bool> {
        let code = || {
            self.images
                .iter()
                .filter(|image| image.kind() != Kind::Debug)
        };
        // With no image at all, nothing shows what the source file had.
        if self.images.is_empty() || code().any(|image| image.size() > LARGEST_IMAGE_WITHOUT_CODE) {
            return Ok(false);
        }
        for image in code() {
            if !image.is_shown_to_be_empty()? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Image {
    /// Fails if it reads as empty only because a part of it cannot be reached.
    fn is_shown_to_be_empty(&self) -> Result<bool> {
        if self.kind() == Kind::TileIr && self.is_decodable() {
            let content = self.decode()?;
            return Ok(tile::Bytecode::parse(&content).is_ok_and(|code| code.is_placeholder()));
        }
        if !self.has_module() {
            return Ok(false);
        }
        let decoded = self.decode()?;
        let module = self.module_from(&decoded)?;
        if module.has_kernels_or_variables() {
            return Ok(false);
        }
        // Loose PTX may shrink as it is decoded, and has been searched for NULs already.
        let is_cut =
            self.entry().is_some() && self.size() > decoded.len() as u64 + MORE_THAN_ANY_PADDING;
        // Profilers embed bare cubins that are only a few instructions to patch in, with no symbol.
        let is_bare_in_host = self.entry().is_none() && self.offset() > 0;
        let fault = match self.kind() {
            Kind::Ptx if is_cut => "has a NUL before its end",
            _ if is_cut => "has bytes that its tables do not reach",
            _ if is_bare_in_host => return Ok(true),
            _ if module
                .functions()
                .iter()
                .any(|function| function.name.is_empty()) =>
            {
                "has code that no symbol names"
            }
            _ => return Ok(true),
        };
        Err(self.add_context(Error::damaged(fault)))
    }
}
