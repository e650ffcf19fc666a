//! The limits of every NVIDIA architecture.

use super::target::Version;

/// The limits of one NVIDIA architecture.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hardware {
    /// 90 for compute capability 9.0.
    pub sm: u32,
    /// The generation's name, such as `Hopper`.
    pub family: &'static str,
    /// Well-known products with this architecture.
    pub products: &'static [&'static str],
    /// The most resident threads.
    pub threads_per_sm: u32,
    /// The most resident blocks.
    pub blocks_per_sm: u32,
    /// The size of the register file, in 32-bit registers.
    pub registers_per_sm: u32,
    /// The most registers for one block.
    pub registers_per_block: u32,
    /// Bytes of shared memory.
    pub shared_per_sm: u32,
    /// The most bytes of shared memory for one block.
    pub shared_per_block: u32,
    /// The first CUDA release that targets it.
    pub first_toolkit: Version,
    /// The last CUDA release that targets it. `None` while current ones still do.
    pub last_toolkit: Option<Version>,
}

/// The unit to which an architecture hands out registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegisterAllocation {
    /// To each block, as sm_1x does.
    PerBlock,
    /// To each warp.
    PerWarp,
}

#[rustfmt::skip]
const TABLE: &[Hardware] = &[
    gpu(10, "Tesla", &["8800 GTX", "C870"])
        .residents(768, 8).registers(8, 8).shared(16, 16).toolkits(10, Some(60)),
    gpu(11, "Tesla", &["8800 GT", "9800 GTX"])
        .residents(768, 8).registers(8, 8).shared(16, 16).toolkits(10, Some(65)),
    gpu(12, "Tesla", &["GT 240"])
        .residents(1024, 8).registers(16, 16).shared(16, 16).toolkits(20, Some(65)),
    gpu(13, "Tesla", &["GTX 280", "C1060"])
        .residents(1024, 8).registers(16, 16).shared(16, 16).toolkits(20, Some(65)),
    gpu(20, "Fermi", &["GTX 480", "GTX 580", "C2050"])
        .residents(1536, 8).registers(32, 32).shared(48, 48).toolkits(30, Some(80)),
    gpu(21, "Fermi", &["GTX 460", "GTX 560 Ti"])
        .residents(1536, 8).registers(32, 32).shared(48, 48).toolkits(32, Some(80)),
    gpu(30, "Kepler", &["GTX 680", "K10"])
        .residents(2048, 16).registers(64, 64).shared(48, 48).toolkits(42, Some(102)),
    gpu(32, "Kepler", &["Jetson TK1"])
        .residents(2048, 16).registers(64, 32).shared(48, 48).toolkits(60, Some(102)),
    gpu(35, "Kepler", &["K20", "K40", "GTX 780"])
        .residents(2048, 16).registers(64, 64).shared(48, 48).toolkits(50, Some(118)),
    gpu(37, "Kepler", &["K80"])
        .residents(2048, 16).registers(128, 64).shared(112, 48).toolkits(65, Some(118)),
    gpu(50, "Maxwell", &["GTX 750 Ti", "M10"])
        .residents(2048, 32).registers(64, 64).shared(64, 48).toolkits(60, Some(129)),
    gpu(52, "Maxwell", &["GTX 980", "M40", "M60"])
        .residents(2048, 32).registers(64, 64).shared(96, 48).toolkits(65, Some(129)),
    gpu(53, "Maxwell", &["Jetson TX1", "Jetson Nano"])
        .residents(2048, 32).registers(64, 32).shared(64, 48).toolkits(70, Some(129)),
    gpu(60, "Pascal", &["P100"])
        .residents(2048, 32).registers(64, 64).shared(64, 48).toolkits(80, Some(129)),
    gpu(61, "Pascal", &["GTX 1080", "P4", "P40"])
        .residents(2048, 32).registers(64, 64).shared(96, 48).toolkits(80, Some(129)),
    gpu(62, "Pascal", &["Jetson TX2"])
        .residents(2048, 32).registers(64, 32).shared(64, 48).toolkits(80, Some(129)),
    gpu(70, "Volta", &["V100", "Titan V"])
        .residents(2048, 32).registers(64, 64).shared(96, 96).toolkits(90, Some(129)),
    gpu(72, "Volta", &["Jetson Xavier"])
        .residents(2048, 32).registers(64, 64).shared(96, 96).toolkits(91, Some(129)),
    gpu(75, "Turing", &["T4", "RTX 20", "GTX 16"])
        .residents(1024, 16).registers(64, 64).shared(64, 64).toolkits(100, None),
    gpu(80, "Ampere", &["A100", "A30", "A800"])
        .residents(2048, 32).registers(64, 64).shared(164, 163).toolkits(110, None),
    gpu(86, "Ampere", &["RTX 30", "A10", "A40", "A10G", "RTX A6000"])
        .residents(1536, 16).registers(64, 64).shared(100, 99).toolkits(111, None),
    gpu(87, "Ampere", &["Jetson Orin"])
        .residents(1536, 16).registers(64, 64).shared(164, 163).toolkits(114, None),
    gpu(88, "Ampere", &[])
        .residents(1536, 16).registers(64, 64).shared(100, 99).toolkits(130, None),
    gpu(89, "Ada", &["RTX 40", "L4", "L40S", "L40"])
        .residents(1536, 24).registers(64, 64).shared(100, 99).toolkits(118, None),
    gpu(90, "Hopper", &["H100", "H200", "GH200", "H800", "H20"])
        .residents(2048, 32).registers(64, 64).shared(228, 227).toolkits(118, None),
    gpu(100, "Blackwell", &["B200", "GB200"])
        .residents(2048, 32).registers(64, 64).shared(228, 227).toolkits(128, None),
    gpu(101, "Blackwell", &["Thor in CUDA 12"])
        .residents(1536, 24).registers(64, 64).shared(228, 227).toolkits(128, Some(129)),
    gpu(103, "Blackwell", &["B300", "GB300"])
        .residents(2048, 32).registers(64, 64).shared(228, 227).toolkits(129, None),
    gpu(107, "Rubin", &["Rubin"])
        .residents(1024, 16).registers(64, 64).shared(228, 227).toolkits(134, None),
    gpu(110, "Blackwell", &["Jetson Thor"])
        .residents(1536, 24).registers(64, 64).shared(228, 227).toolkits(130, None),
    gpu(120, "Blackwell", &["RTX 50", "RTX PRO 6000"])
        .residents(1536, 24).registers(64, 64).shared(100, 99).toolkits(128, None),
    gpu(121, "Blackwell", &["GB10", "DGX Spark"])
        .residents(1536, 24).registers(64, 64).shared(100, 99).toolkits(129, None),
];

const fn gpu(sm: u32, family: &'static str, products: &'static [&'static str]) -> Hardware {
    Hardware {
        sm,
        family,
        products,
        threads_per_sm: 0,
        blocks_per_sm: 0,
        registers_per_sm: 0,
        registers_per_block: 0,
        shared_per_sm: 0,
        shared_per_block: 0,
        first_toolkit: Version::new(0, 0),
        last_toolkit: None,
    }
}

/// The columns of the table.
impl Hardware {
    const fn residents(mut self, threads: u32, blocks: u32) -> Self {
        self.threads_per_sm = threads;
        self.blocks_per_sm = blocks;
        self
    }

    const fn registers(mut self, k_per_sm: u32, k_per_block: u32) -> Self {
        self.registers_per_sm = k_per_sm * 1024;
        self.registers_per_block = k_per_block * 1024;
        self
    }

    const fn shared(mut self, kib_per_sm: u32, kib_per_block: u32) -> Self {
        self.shared_per_sm = kib_per_sm * 1024;
        self.shared_per_block = kib_per_block * 1024;
        self
    }

    /// CUDA 12.9 is written 129.
    const fn toolkits(mut self, first: u16, last: Option<u16>) -> Self {
        self.first_toolkit = Version::from_tenths(first);
        if let Some(last) = last {
            self.last_toolkit = Some(Version::from_tenths(last));
        }
        self
    }
}

impl Hardware {
    /// Threads in a warp.
    pub const WARP_SIZE: u32 = 32;

    /// Every known architecture, by rising SM number.
    pub fn all() -> &'static [Self] {
        TABLE
    }

    /// The architecture with this SM number. One that is not known never gets a neighbour's limits.
    pub fn of(sm: u32) -> Option<&'static Self> {
        TABLE.iter().find(|hardware| hardware.sm == sm)
    }

    /// The most threads in one block.
    pub fn threads_per_block(&self) -> u32 {
        if self.sm < 20 { 512 } else { 1024 }
    }

    /// The most registers for one thread.
    pub fn registers_per_thread(&self) -> u32 {
        match self.sm {
            ..20 => 124,
            20..=30 => 63,
            _ => 255,
        }
    }

    /// What registers are handed out to.
    pub fn register_allocation(&self) -> RegisterAllocation {
        if self.sm < 20 {
            RegisterAllocation::PerBlock
        } else {
            RegisterAllocation::PerWarp
        }
    }

    /// Registers are handed out in multiples of this.
    pub fn register_unit(&self) -> u32 {
        match self.sm {
            12 | 13 => 512,
            20 | 21 => 64,
            _ => 256,
        }
    }

    /// Warps are given registers in multiples of this.
    pub(super) fn warp_unit(&self) -> u32 {
        if self.sm < 30 || self.sm == 60 { 2 } else { 4 }
    }

    /// Shared memory is handed out in multiples of this many bytes.
    pub fn shared_unit(&self) -> u32 {
        match self.sm {
            ..20 => 512,
            30..80 => 256,
            _ => 128,
        }
    }

    /// The bytes of shared memory that the driver takes in each block.
    pub fn reserved_shared(&self) -> u32 {
        if self.sm >= 80 { 1024 } else { 0 }
    }

    /// The banks of shared memory.
    pub fn shared_banks(&self) -> u32 {
        if self.sm < 20 { 16 } else { 32 }
    }

    /// The barriers of one SM, where they can limit occupancy.
    pub(super) fn barriers_per_sm(&self) -> Option<u32> {
        match self.sm {
            ..90 => None,
            90 | 100 => Some(64),
            103 => Some(32),
            107 => Some(16),
            _ => Some(24),
        }
    }
}

pub(crate) fn is_jetson(sm: u32) -> bool {
    matches!(sm, 32 | 53 | 62 | 72 | 87 | 101 | 110)
}
