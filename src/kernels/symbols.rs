//! The variables, references and undefined names in every image.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use super::{Listing, NamePattern, readable_images};
use crate::demangle;
use crate::input::{Filter, ImageInfo, ImageRef, Task};
use crate::module::Symbol;
use crate::names::NameSearch;
use crate::session::Session;

/// What [`symbols`] lists.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// The images to read.
    pub filter: Filter,
    /// Only names that match.
    pub name: Option<NamePattern>,
    /// List the symbols that the compiler made for itself too.
    pub compiler_made: bool,
}

/// One symbol of one image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedSymbol {
    /// The image that holds it.
    pub image: Arc<ImageInfo>,
    /// Its name, kind and size.
    pub symbol: Symbol,
    /// Its name as the source spells it.
    pub demangled: String,
}

/// Visits each symbol under `paths`, until `visit` breaks.
pub fn symbols(
    session: &Session,
    paths: &[impl AsRef<Path>],
    options: &SymbolOptions,
    mut visit: impl FnMut(ListedSymbol) -> ControlFlow<()>,
) -> Listing {
    let task = Task::new(session, paths);
    let names = demangle::Cache::default();
    let search = NameSearch::new(options.name.as_ref());
    let mut held = Vec::new();
    let mut count = 0;
    let mut unreadable_images = 0;
    let mut visit_all = |symbols: Vec<ListedSymbol>| {
        symbols.into_iter().try_for_each(|symbol| {
            count += 1;
            visit(symbol)
        })
    };

    task.walk_device_code(|binary| {
        let readable = readable_images(&binary, &options.filter, &mut unreadable_images);
        let read = |image: &ImageRef<'_>, buffer: &mut Vec<u8>| image.module_with(buffer);
        session.map_images_in_batches(readable.into_iter(), read, |image, module| {
            let module = task
                .ok_or_report(image.location(), module)
                .unwrap_or_default();
            let info = Arc::new(image.info());
            let mut found = Vec::new();
            for symbol in module.symbols() {
                if symbol.is_compiler_made && !options.compiler_made {
                    continue;
                }
                if let Some(fit) = search.fit(&symbol.name) {
                    let listed = ListedSymbol {
                        image: info.clone(),
                        symbol: symbol.clone(),
                        demangled: names.full(&symbol.name).to_string(),
                    };
                    found.push((fit, listed));
                }
            }
            visit_all(search.take_final(found, &mut held))
        })
    });
    let _ = visit_all(search.keep_best(held));
    Listing {
        count,
        unreadable_images,
        unknown_uses: 0,
        ignored_launch_files: Vec::new(),
        nearest: search.nearest(),
        reading: task.finish(),
    }
}
