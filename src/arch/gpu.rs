//! A GPU to ask about.

use std::fmt;

use super::amd::AmdId;
use super::driver::LastDriver;
use super::hardware::Hardware;
use super::target::Vendor;

/// Stands for the NVIDIA GPUs that do not exist yet.
const FUTURE_SM: u32 = 990;

/// A GPU to ask about. It parses from `sm_90`, `90`, `9.0`, `h100`, `gfx90a:xnack+` or `mi300x`.
///
/// ```
/// let gpu: fatbinkit::Gpu = "H100".parse()?;
/// assert_eq!(gpu.to_string(), "sm_90");
/// # Ok::<(), fatbinkit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gpu(pub(crate) Device);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Device {
    Nvidia(u32),
    Amd(AmdId),
}

impl Gpu {
    /// The NVIDIA GPU with this SM number: 90 for compute capability 9.0.
    pub fn from_sm(number: u32) -> Self {
        Self(Device::Nvidia(number))
    }

    pub(crate) fn future() -> Self {
        Self::from_sm(FUTURE_SM)
    }

    /// Whether it stands, in a report, for all the NVIDIA GPUs that do not exist yet.
    pub fn is_future(&self) -> bool {
        self.sm() == Some(FUTURE_SM)
    }

    /// As it prints, or `later GPUs` and `other AMD GPUs` for the two that stand for those.
    pub fn report_name(&self) -> String {
        match &self.0 {
            _ if self.is_future() => "later GPUs".into(),
            Device::Amd(id) if id.is_spirv() => "other AMD GPUs".into(),
            _ => self.to_string(),
        }
    }

    /// The SM number of an NVIDIA GPU.
    pub fn sm(&self) -> Option<u32> {
        match self.0 {
            Device::Nvidia(number) => Some(number),
            Device::Amd(_) => None,
        }
    }

    /// Who makes it.
    pub fn vendor(&self) -> Vendor {
        match self.0 {
            Device::Nvidia(_) => Vendor::Nvidia,
            Device::Amd(_) => Vendor::Amd,
        }
    }

    /// The limits of an NVIDIA GPU that is in the built-in table.
    pub fn hardware(&self) -> Option<&'static Hardware> {
        Hardware::of(self.sm()?)
    }

    /// The newest driver that supports it, if NVIDIA has retired it.
    pub fn last_driver(&self) -> Option<LastDriver> {
        LastDriver::of(self.sm()?)
    }

    /// Well-known products with this architecture.
    pub fn products(&self) -> Vec<&'static str> {
        match (&self.0, self.hardware()) {
            (Device::Amd(id), _) => id.products().to_vec(),
            (Device::Nvidia(_), Some(hardware)) => hardware.products.to_vec(),
            (Device::Nvidia(_), None) => Vec::new(),
        }
    }

    /// This GPU under every setting of the features that it leaves open.
    pub(crate) fn in_every_setting(&self) -> Vec<Self> {
        match &self.0 {
            Device::Nvidia(_) => vec![self.clone()],
            Device::Amd(id) => id
                .in_every_setting()
                .into_iter()
                .map(Self::from_amd)
                .collect(),
        }
    }

    pub(crate) fn from_amd(id: AmdId) -> Self {
        Self(Device::Amd(id))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Device::Nvidia(number) => write!(f, "sm_{number}"),
            Device::Amd(id) => id.fmt(f),
        }
    }
}
