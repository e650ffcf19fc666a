//! The limits of every NVIDIA architecture. An SM that is not in the table has no limits, not its neighbour's.

use super::Version;

const K: u32 = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub sm: u32,
    pub family: &'static str,
    pub products: &'static [&'static str],
    pub threads_per_sm: u32,
    pub blocks_per_sm: u32,
    pub registers_per_sm: u32,
    pub registers_per_block: u32,
    pub shared_per_sm: u32,
    pub shared_per_block: u32,
    pub first_toolkit: Version,
    /// `None` while current toolkits still target it.
    pub last_toolkit: Option<Version>,
}

/// `sizes`: threads and blocks per SM, K registers per SM and block, KB of shared memory per SM and block.
/// `toolkits`: first and last, as major * 10 + minor; 0 for a last one that is not yet known.
const fn row(
    sm: u32,
    family: &'static str,
    sizes: [u32; 6],
    toolkits: [u16; 2],
    products: &'static [&'static str],
) -> Limits {
    let [first, last] = toolkits;
    Limits {
        sm,
        family,
        products,
        threads_per_sm: sizes[0],
        blocks_per_sm: sizes[1],
        registers_per_sm: sizes[2] * K,
        registers_per_block: sizes[3] * K,
        shared_per_sm: sizes[4] * K,
        shared_per_block: sizes[5] * K,
        first_toolkit: Version(first / 10, first % 10),
        last_toolkit: if last == 0 {
            None
        } else {
            Some(Version(last / 10, last % 10))
        },
    }
}

pub const ALL: &[Limits] = &[
    row(
        10,
        "Tesla",
        [768, 8, 8, 8, 16, 16],
        [10, 60],
        &["8800 GTX", "C870"],
    ),
    row(
        11,
        "Tesla",
        [768, 8, 8, 8, 16, 16],
        [10, 65],
        &["8800 GT", "9800 GTX"],
    ),
    row(
        12,
        "Tesla",
        [1024, 8, 16, 16, 16, 16],
        [20, 65],
        &["GT 240"],
    ),
    row(
        13,
        "Tesla",
        [1024, 8, 16, 16, 16, 16],
        [20, 65],
        &["GTX 280", "C1060"],
    ),
    row(
        20,
        "Fermi",
        [1536, 8, 32, 32, 48, 48],
        [30, 80],
        &["GTX 480", "GTX 580", "C2050"],
    ),
    row(
        21,
        "Fermi",
        [1536, 8, 32, 32, 48, 48],
        [32, 80],
        &["GTX 460", "GTX 560 Ti"],
    ),
    row(
        30,
        "Kepler",
        [2048, 16, 64, 64, 48, 48],
        [42, 102],
        &["GTX 680", "K10"],
    ),
    row(
        32,
        "Kepler",
        [2048, 16, 64, 32, 48, 48],
        [60, 102],
        &["Jetson TK1"],
    ),
    row(
        35,
        "Kepler",
        [2048, 16, 64, 64, 48, 48],
        [50, 118],
        &["K20", "K40", "GTX 780"],
    ),
    row(
        37,
        "Kepler",
        [2048, 16, 128, 64, 112, 48],
        [65, 118],
        &["K80"],
    ),
    row(
        50,
        "Maxwell",
        [2048, 32, 64, 64, 64, 48],
        [60, 129],
        &["GTX 750 Ti", "M10"],
    ),
    row(
        52,
        "Maxwell",
        [2048, 32, 64, 64, 96, 48],
        [65, 129],
        &["GTX 980", "M40", "M60"],
    ),
    row(
        53,
        "Maxwell",
        [2048, 32, 64, 32, 64, 48],
        [70, 129],
        &["Jetson TX1", "Jetson Nano"],
    ),
    row(
        60,
        "Pascal",
        [2048, 32, 64, 64, 64, 48],
        [80, 129],
        &["P100"],
    ),
    row(
        61,
        "Pascal",
        [2048, 32, 64, 64, 96, 48],
        [80, 129],
        &["GTX 1080", "P4", "P40"],
    ),
    row(
        62,
        "Pascal",
        [2048, 32, 64, 32, 64, 48],
        [80, 129],
        &["Jetson TX2"],
    ),
    row(
        70,
        "Volta",
        [2048, 32, 64, 64, 96, 96],
        [90, 129],
        &["V100", "Titan V"],
    ),
    row(
        72,
        "Volta",
        [2048, 32, 64, 64, 96, 96],
        [91, 129],
        &["Jetson Xavier"],
    ),
    row(
        75,
        "Turing",
        [1024, 16, 64, 64, 64, 64],
        [100, 0],
        &["T4", "RTX 20", "GTX 16"],
    ),
    row(
        80,
        "Ampere",
        [2048, 32, 64, 64, 164, 163],
        [110, 0],
        &["A100", "A30", "A800"],
    ),
    row(
        86,
        "Ampere",
        [1536, 16, 64, 64, 100, 99],
        [111, 0],
        &["RTX 30", "A10", "A40", "A10G", "RTX A6000"],
    ),
    row(
        87,
        "Ampere",
        [1536, 16, 64, 64, 164, 163],
        [114, 0],
        &["Jetson Orin"],
    ),
    row(88, "Ampere", [1536, 16, 64, 64, 100, 99], [130, 0], &[]),
    row(
        89,
        "Ada",
        [1536, 24, 64, 64, 100, 99],
        [118, 0],
        &["RTX 40", "L4", "L40S", "L40"],
    ),
    row(
        90,
        "Hopper",
        [2048, 32, 64, 64, 228, 227],
        [118, 0],
        &["H100", "H200", "GH200", "H800", "H20"],
    ),
    row(
        100,
        "Blackwell",
        [2048, 32, 64, 64, 228, 227],
        [128, 0],
        &["B200", "GB200"],
    ),
    row(
        101,
        "Blackwell",
        [1536, 24, 64, 64, 228, 227],
        [128, 129],
        &["Thor in CUDA 12"],
    ),
    row(
        103,
        "Blackwell",
        [2048, 32, 64, 64, 228, 227],
        [129, 0],
        &["B300", "GB300"],
    ),
    row(
        107,
        "Rubin",
        [1024, 16, 64, 64, 228, 227],
        [134, 0],
        &["Rubin"],
    ),
    row(
        110,
        "Blackwell",
        [1536, 24, 64, 64, 228, 227],
        [130, 0],
        &["Jetson Thor"],
    ),
    row(
        120,
        "Blackwell",
        [1536, 24, 64, 64, 100, 99],
        [128, 0],
        &["RTX 50", "RTX PRO 6000"],
    ),
    row(
        121,
        "Blackwell",
        [1536, 24, 64, 64, 100, 99],
        [129, 0],
        &["GB10", "DGX Spark"],
    ),
];

pub fn limits(sm: u32) -> Option<&'static Limits> {
    ALL.iter().find(|limits| limits.sm == sm)
}

pub fn is_tegra(sm: u32) -> bool {
    matches!(sm, 32 | 53 | 62 | 72 | 87 | 101 | 110)
}

/// Lower case, without spaces or dashes.
pub(super) fn squeeze(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_ascii_lowercase()
}

/// Finds `h100`, `orin` or `rtx4090`.
pub(super) fn by_product(name: &str) -> Option<u32> {
    let name = squeeze(name);
    let is_named = |product: &&str| {
        let product = squeeze(product);
        let is_series =
            product.len() == 5 && (product.starts_with("rtx") || product.starts_with("gtx"));
        // A GeForce model is its series and 50 to 90; RTX 4000 and RTX 5000 are other generations' workstation cards.
        let model = name
            .strip_prefix(&product)
            .map(|model| model.trim_end_matches("super").trim_end_matches("ti"));
        let in_series =
            is_series && model.is_some_and(|model| ["50", "60", "70", "80", "90"].contains(&model));
        product == name || product.strip_prefix("jetson") == Some(&name) || in_series
    };
    ALL.iter()
        .find(|limits| limits.products.iter().any(is_named))
        .map(|limits| limits.sm)
}

impl Limits {
    pub const WARP_SIZE: u32 = 32;

    pub fn threads_per_block(&self) -> u32 {
        if self.sm < 20 { 512 } else { 1024 }
    }

    pub fn registers_per_thread(&self) -> u32 {
        match self.sm {
            ..20 => 124,
            20..=30 => 63,
            _ => 255,
        }
    }

    /// Whether registers are handed out by block, as on sm_1x, rather than by warp.
    pub fn allocates_registers_by_block(&self) -> bool {
        self.sm < 20
    }

    pub fn register_unit(&self) -> u32 {
        match self.sm {
            12 | 13 => 512,
            20 | 21 => 64,
            _ => 256,
        }
    }

    pub fn warp_unit(&self) -> u32 {
        if self.sm < 30 || self.sm == 60 { 2 } else { 4 }
    }

    pub fn shared_unit(&self) -> u32 {
        match self.sm {
            ..20 => 512,
            30..80 => 256,
            _ => 128,
        }
    }

    pub fn reserved_shared(&self) -> u32 {
        if self.sm >= 80 { 1024 } else { 0 }
    }

    pub fn shared_banks(&self) -> u32 {
        if self.sm < 20 { 16 } else { 32 }
    }

    /// The barriers of one SM, where they can limit occupancy.
    pub fn barriers_per_sm(&self) -> Option<u32> {
        match self.sm {
            ..90 => None,
            90 | 100 => Some(64),
            103 => Some(32),
            107 => Some(16),
            _ => Some(24),
        }
    }
}
