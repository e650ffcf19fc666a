//! Getting a cubin that the container does not hold: from resource files, or from ptxas.

mod cache;
pub mod jit;
mod ptxas_options;
pub mod resources;
pub mod tools;
