//! Targets, GPUs, drivers and architecture lists.
//!
//! ```
//! use fatbinkit::arch::ArchList;
//!
//! let list: ArchList = "8.0;9.0+PTX".parse()?;
//! assert_eq!(list.to_string(), "machine code for 8.0, 9.0; PTX for 9.0");
//! assert_eq!(list.gpus()[1].products()[0], "H100");
//! # Ok::<(), fatbinkit::Error>(())
//! ```

mod amd;
pub(crate) mod driver;
mod first_ptx;
pub(crate) mod gpu;
pub(crate) mod hardware;
pub(crate) mod list;
mod occupancy;
mod products;
mod requirement;
pub(crate) mod runs_on;
mod target;
mod toolkits;

pub use amd::AmdId;
pub use driver::{LastDriver, MinDriver, Platform};
pub use hardware::{Hardware, RegisterAllocation};
pub use list::ArchList;
pub use occupancy::{Launch, Occupancy, OccupancyLimit};
pub use requirement::Requirement;
pub use runs_on::{Compatibility, Doubt};
pub use target::{Sm, Suffix, Target, Vendor, Version};
pub use toolkits::Toolkits;

pub(crate) use driver::Driver;
pub(crate) use gpu::{Device, Gpu};
