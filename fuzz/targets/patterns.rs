//! Seeded with kernel names as people paste them. A stall shows as a timeout.
#![no_main]

use fatbinkit::kernels::NamePattern;

const SYMBOLS: [&str; 4] = [
    "ka",
    "_Z7upscaleILi4EEvPKf",
    "_ZN36_GLOBAL__N__1a2b3c4d_4_k_cu_5e6f7a8b4fillILb1EdEEvPT0_",
    "_ZN2at6native4fillILi4EfZNS_1gEvEUlT_E_JiiEEEDTclfp_EEPT0_NSt5arrayIPcLm3EEEDpT2_",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pattern) = text.parse::<NamePattern>() {
        // The text is a symbol too, so that both sides of a comparison vary.
        let symbols = || SYMBOLS.into_iter().chain([text]);
        pattern.select(symbols());
        pattern.nearest(symbols());
    }
});
