//! One module for each command: its flags, its one library call, and how the result is shown.

pub mod arch;
pub mod check;
pub mod compile;
pub mod diff;
pub mod disasm;
pub mod doctor;
pub mod edit;
pub mod extract;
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
