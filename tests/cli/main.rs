//! The `fatbin` program, run as a user runs it.

mod absence;
mod amd;
mod annotations;
mod archives;
mod check;
mod check_rules;
mod contracts;
mod cuobjdump;
mod diff;
mod drivers;
mod encoded;
mod escaping;
mod exclude;
mod extract;
mod finding_tools;
mod globs;
mod inputs;
mod kernels;
mod link;
mod list;
mod long_comments;
mod pack;
mod prune;
mod prune_counts;
mod prune_trees;
mod ptx_strings;
mod release;
mod screens;
mod select;
mod size;
mod support;
mod tile;
mod unread;
mod vendors;
#[cfg(unix)]
mod writing;
