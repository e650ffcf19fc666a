//! The `fatbin` program, run as a user runs it.

mod check;
mod contracts;
mod inputs;
mod inspect;
mod release;
mod support;
mod vendors;
mod write;
