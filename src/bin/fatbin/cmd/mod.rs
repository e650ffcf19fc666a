//! One module for each subcommand: its options, its report and its run. Commands never import each other.

pub mod arch;
pub mod check;
pub mod cuobjdump;
pub mod diff;
pub mod extract;
pub mod fatbinary;
pub mod generate;
pub mod info;
pub mod kernels;
pub mod link;
pub mod list;
pub mod pack;
pub mod prune;
pub mod select;
pub mod size;
pub mod symbols;
