//! The library, called as another crate calls it.

mod driver_tables;
mod edit;
#[path = "../../fuzz/exercise.rs"]
mod exercise;
mod product_names;
mod properties;
mod synthetic;
mod zeroed;
