//! AMD's processors, as of LLVM 23.

/// The processor number in `e_flags`, and its name after `gfx`.
#[rustfmt::skip]
pub(super) const PROCESSORS: &[(u8, &str)] = &[
    (0x20, "600"), (0x21, "601"), (0x3a, "602"), (0x22, "700"), (0x23, "701"), (0x24, "702"),
    (0x25, "703"), (0x26, "704"), (0x3b, "705"), (0x28, "801"), (0x29, "802"), (0x2a, "803"),
    (0x3c, "805"), (0x2b, "810"), (0x2c, "900"), (0x2d, "902"), (0x2e, "904"), (0x2f, "906"),
    (0x30, "908"), (0x31, "909"), (0x3f, "90a"), (0x32, "90c"), (0x40, "940"), (0x4b, "941"),
    (0x4c, "942"), (0x4f, "950"), (0x33, "1010"), (0x34, "1011"), (0x35, "1012"), (0x42, "1013"),
    (0x36, "1030"), (0x37, "1031"), (0x38, "1032"), (0x39, "1033"), (0x3e, "1034"), (0x3d, "1035"),
    (0x45, "1036"), (0x41, "1100"), (0x46, "1101"), (0x47, "1102"), (0x44, "1103"), (0x43, "1150"),
    (0x4a, "1151"), (0x55, "1152"), (0x58, "1153"), (0x57, "1154"), (0x5d, "1170"), (0x5e, "1171"),
    (0x5c, "1172"), (0x48, "1200"), (0x4e, "1201"), (0x49, "1250"), (0x5a, "1251"), (0x50, "1310"),
    (0x51, "9-generic"), (0x5f, "9-4-generic"), (0x52, "10-1-generic"), (0x53, "10-3-generic"),
    (0x54, "11-generic"), (0x62, "11-7-generic"), (0x59, "12-generic"), (0x5b, "12-5-generic"),
    (0x63, "13-generic"),
];

/// Each generic target, and the processors that run its code.
pub(super) const GENERIC_TARGETS: &[(&str, &[&str])] = &[
    (
        "gfx9-generic",
        &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"],
    ),
    ("gfx9-4-generic", &["gfx940", "gfx941", "gfx942", "gfx950"]),
    (
        "gfx10-1-generic",
        &["gfx1010", "gfx1011", "gfx1012", "gfx1013"],
    ),
    (
        "gfx10-3-generic",
        &[
            "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
        ],
    ),
    (
        "gfx11-generic",
        &[
            "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153",
            "gfx1154",
        ],
    ),
    ("gfx11-7-generic", &["gfx1170", "gfx1171", "gfx1172"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", &["gfx1250", "gfx1251"]),
    ("gfx13-generic", &["gfx1310"]),
];

/// These run with xnack off unless the user turns it on. On APUs it varies with the runtime.
pub(super) const USUALLY_WITHOUT_XNACK: &[&str] = &[
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950", "gfx1010",
    "gfx1011", "gfx1012",
];

/// gfx906 is not one: an MI50 has it on, and a Radeon VII off.
pub(super) const USUALLY_WITH_SRAMECC: &[&str] =
    &["gfx908", "gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"];

/// Each processor, and well-known products that have it.
pub(super) const PRODUCTS: &[(&str, &[&str])] = &[
    ("gfx900", &["MI25"]),
    ("gfx906", &["MI50", "MI60"]),
    ("gfx908", &["MI100"]),
    ("gfx90a", &["MI210", "MI250X", "MI250", "MI200"]),
    ("gfx942", &["MI300X", "MI325X", "MI300A", "MI300"]),
    ("gfx950", &["MI350X", "MI355X"]),
    ("gfx1030", &["RX 6800", "RX 6900 XT", "W6800"]),
    ("gfx1100", &["RX 7900 XTX", "W7900", "RX 7900 XT"]),
    ("gfx1101", &["RX 7800 XT"]),
    ("gfx1102", &["RX 7600"]),
    ("gfx1200", &["RX 9060 XT"]),
    ("gfx1201", &["RX 9070", "RX 9070 XT"]),
];
