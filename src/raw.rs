//! Headers and tables as they are stored, for programs that imitate NVIDIA's tools.
//!
//! Nothing here is interpreted. For kernels and their figures, see [`Module`](crate::Module).
//!
//! ```
//! use fatbinkit::raw::{self, EntryBuilder, EntryKind, Origin};
//! use fatbinkit::{HostFile, Source};
//!
//! let ptx = b".version 8.0\n.target sm_80\n".to_vec();
//! let identity = raw::identify(&ptx).expect("it is PTX");
//! let (sm, version) = (identity.label.sm().unwrap(), identity.version.unwrap());
//! let mut origin = Origin::default();
//! origin.options = b"-O2";
//! let entry = EntryBuilder::new(EntryKind::PTX, sm, version, ptx, origin);
//! let fatbin = raw::write_fatbin(vec![entry])?;
//!
//! let file = HostFile::read(Source::from_bytes(fatbin), &Default::default());
//! let header = file.containers()[0].images()[0].entry().expect("it is a fatbin entry");
//! assert_eq!(header.options(), Some(&b"-O2"[..]));
//! # Ok::<(), fatbinkit::Error>(())
//! ```

pub use crate::container::fatbin::write::{EntryBuilder, Origin, write_fatbin};
pub use crate::container::fatbin::{EntryHeader, EntryKind};
pub use crate::container::legacy::Descriptor;
pub use crate::module::cubin::{Cubin, CubinFunction, CubinHeader, CubinSymbol};
pub use crate::module::cubin::{CubinRecord, CubinRelocation, CubinSection};
pub use crate::module::{Identity, identify};
