//! Product names, as nvidia-smi, rocminfo, clouds and shops print them.

mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::amd::AmdId;
use super::gpu::Gpu;
use super::target::Vendor;

/// What may stand before one vendor's models: its name, brands and systems.
#[rustfmt::skip]
const BRANDS: &[(Vendor, &[&str])] = &[
    (Vendor::Nvidia, &[
        "nvidia", "geforce", "tesla", "quadro", "rtx", "grid", "dgx", "hgx", "jetson", "agx", "igx",
        "drive",
    ]),
    (Vendor::Amd, &["amd", "radeon", "instinct"]),
];

/// What may stand before any model, such as the maker of the board.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "ai", "pro", "asrock", "asus", "evga", "gigabyte", "msi", "pny", "powercolor", "sapphire",
    "xfx", "zotac",
];

/// Endings of a model that never change its architecture. `M` and `S` do, on a Radeon.
#[rustfmt::skip]
const VARIANTS: &[&str] = &[
    "super", "ti", "xtx", "xt", "gre", "pcie", "nvl", "sxm", "sxm2", "sxm4", "sxm5", "sxm6",
];

/// On a Radeon, and before Pascal, a laptop's part may have another architecture than the desktop
/// part of the same number.
const LAPTOP_WORDS: &[&str] = &["laptop", "mobile"];
const FIRST_PASCAL: u32 = 60;

/// Words for a form factor, an edition or a kind of memory. None names a target.
#[rustfmt::skip]
const DETAILS: &[&str] = &[
    "3e", "ac", "accelerator", "active", "apu", "card", "cnx", "core", "design", "developer",
    "devkit", "dgxs", "dual", "duo", "ecc", "edition", "embedded", "engineering", "fe", "fhhl",
    "founders", "gaming", "generation", "gpu", "graphics", "hf", "industrial", "kit", "lc", "lhr",
    "lovelace", "lp", "ls", "max", "maxq", "mega", "mig", "mxgpu", "nvgpu", "oam", "oc", "oem",
    "passive", "pcie", "q", "r", "reference", "series", "server", "sff", "slot", "superchip",
    "tensor", "tm", "v2", "vf", "vws", "with", "workstation", "ws",
];

/// Details that a generation may follow: `SXM4`, `HBM3e`.
const NUMBERED_DETAILS: &[&str] = &["sxm", "nvl", "hbm", "gddr"];

/// What follows the number in a memory size, or in a virtual GPU's profile such as `24Q`.
const SIZE_UNITS: &[&str] = &["g", "gb", "gib", "q", "c", "b"];

/// The GPU of a product, such as `NVIDIA A100-SXM4-80GB`.
pub(super) fn find(name: &str) -> Option<Gpu> {
    let name = name.to_lowercase();
    let key = key_of(&name);
    let (gpu, model) = find_behind_prefixes(without_count(&key))?;

    let is_for_laptops = LAPTOP_WORDS.iter().any(|word| name.contains(word));
    let laptop_may_differ = gpu.sm().is_none_or(|sm| sm < FIRST_PASCAL);
    let is_desktop_model = model.ends_with(is_digit);
    if is_for_laptops && laptop_may_differ && is_desktop_model {
        return None;
    }
    Some(gpu)
}

/// `h100` from a cloud's `8xh100`.
fn without_count(key: &str) -> &str {
    match key.split_once('x') {
        Some((count, rest)) if is_number(count) => rest,
        _ => key,
    }
}

/// The GPU, and the part of `key` that names it. Another vendor's brand is no prefix: an AMD A10 is
/// a processor, and not NVIDIA's A10.
fn find_behind_prefixes(mut key: &str) -> Option<(Gpu, &str)> {
    let mut vendors = Vec::new();
    loop {
        if let Some((gpu, model)) = find_before_variants(key) {
            let is_own_brand = vendors.iter().all(|vendor| *vendor == gpu.vendor());
            return is_own_brand.then_some((gpu, model));
        }
        let branded = BRANDS
            .iter()
            .find_map(|(vendor, brands)| Some((*vendor, strip_any(key, brands)?)));
        key = match branded {
            Some((vendor, rest)) => {
                vendors.push(vendor);
                rest
            }
            None => strip_any(key, PREFIXES)?,
        };
    }
}

fn strip_any<'a>(key: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| key.strip_prefix(prefix))
}

fn find_before_variants(mut model: &str) -> Option<(Gpu, &str)> {
    loop {
        if let Some(gpu) = look_up(model) {
            return Some((gpu, model));
        }
        model = VARIANTS
            .iter()
            .find_map(|ending| model.strip_suffix(ending))?;
    }
}

fn look_up(key: &str) -> Option<Gpu> {
    static BY_KEY: LazyLock<HashMap<String, Gpu>> = LazyLock::new(|| {
        let models = all().into_iter();
        models.map(|(name, gpu)| (key_of(&name), gpu)).collect()
    });
    BY_KEY.get(key).cloned()
}

fn all() -> Vec<(String, Gpu)> {
    let nvidia = table::NVIDIA
        .iter()
        .map(|(sm, series, models)| (Gpu::from_sm(*sm), series, models));
    let amd = table::AMD.iter().filter_map(|(processor, series, models)| {
        Some((Gpu::from_amd(AmdId::parse(processor)?), series, models))
    });

    let mut products = Vec::new();
    for (gpu, series, models) in nvidia.chain(amd) {
        for model in models.split(',') {
            products.push((format!("{series} {model}"), gpu.clone()));
        }
    }
    products
}

/// A name in lower case, without details or spaces. Two numbers stay apart, so that the list
/// `RTX 30 80` is no RTX 3080.
fn key_of(name: &str) -> String {
    let name = name.to_lowercase();
    let tokens = name.split(|c: char| !c.is_ascii_alphanumeric());
    let mut tokens = tokens.filter(|token| !token.is_empty()).peekable();

    let mut key = String::new();
    while let Some(token) = tokens.next() {
        let is_spaced_size = is_number(token) && tokens.next_if_eq(&"gb").is_some();
        if is_spaced_size || is_detail(token) {
            continue;
        }
        if key.ends_with(is_digit) && token.starts_with(is_digit) {
            key.push(' ');
        }
        key.push_str(token);
    }
    key
}

fn is_detail(token: &str) -> bool {
    let is_numbered = |detail: &&str| {
        let rest = token.strip_prefix(detail);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(is_digit))
    };
    let is_size = |unit: &&str| token.strip_suffix(unit).is_some_and(is_number);
    DETAILS.contains(&token)
        || LAPTOP_WORDS.contains(&token)
        || NUMBERED_DETAILS.iter().any(is_numbered)
        || SIZE_UNITS.iter().any(is_size)
}

fn is_number(token: &str) -> bool {
    !token.is_empty() && token.chars().all(is_digit)
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Hardware;

    #[test]
    fn no_two_products_share_a_key() {
        for (name, gpu) in all() {
            assert_eq!(find(&name), Some(gpu), "{name}");
        }
    }

    #[test]
    fn every_product_that_is_printed_can_be_typed() {
        let nvidia = Hardware::all().iter().map(|known| Gpu::from_sm(known.sm));
        for gpu in nvidia.chain(all().into_iter().map(|(_, gpu)| gpu)) {
            for product in gpu.products() {
                assert_eq!(
                    product.parse::<Gpu>().ok().as_ref(),
                    Some(&gpu),
                    "{product}"
                );
            }
        }
    }

    #[test]
    fn a_name_is_not_taken_for_another_product_that_it_resembles() {
        // Amazon's p4d has A100s, the RX 6800M is a gfx1031, and the GTX 960M an sm_50.
        for name in [
            "p4d",
            "AMD A10",
            "Radeon Nano",
            "RX 6800 Mobile",
            "GTX 960 Laptop GPU",
        ] {
            assert_eq!(find(name), None, "{name}");
        }
    }

    #[test]
    fn a_name_that_several_generations_share_is_not_guessed() {
        for name in ["RTX 4000", "RTX 6000", "TITAN X", "GeForce 840M", "GT 730"] {
            assert_eq!(find(name), None, "{name}");
        }
    }
}
