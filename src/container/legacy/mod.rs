//! The descriptor of CUDA 1 to 3: a C struct whose pointers lead all over the host file.

pub(crate) mod read;
pub(crate) mod write;

pub(crate) const MAGIC: u32 = 0x1ee5_5a01;

/// The fields of a descriptor of CUDA 1 to 3, apart from its images.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Descriptor {
    /// The struct's version, from 1 to 4.
    pub version: u32,
    /// A stamp of the toolkit's table of GPUs.
    pub gpu_info_version: u32,
    /// What its images are looked up by in a resource directory.
    pub key: Option<String>,
    /// The source file's name.
    pub ident: Option<String>,
    /// Options for ptxas.
    pub usage_mode: Option<String>,
    /// Any of the flags below.
    pub flags: u32,
}

impl Descriptor {
    /// The flag that forbids looking for its images in resource directories.
    pub const NO_SEARCH: u32 = 1;
    /// The flag that forbids caching what is compiled from its PTX.
    pub const NO_CACHE: u32 = 2;
    /// The flag of a debug build.
    pub const DEBUG: u32 = 4;

    /// Whether any bit of `flag` is set.
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }
}
