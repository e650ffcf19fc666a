//! Product names, as nvidia-smi, rocminfo, clouds and shops print them.

mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::amd::AmdId;
use super::gpu::Gpu;

/// What may stand before a model: makers, brands and systems.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "nvidia", "geforce", "tesla", "quadro", "rtx", "grid", "dgx", "hgx", "jetson", "agx", "igx",
    "drive", "amd", "radeon", "instinct", "ai", "pro", "asrock", "asus", "evga", "gigabyte", "msi",
    "pny", "powercolor", "sapphire", "xfx", "zotac",
];

/// Endings of a model that never change its architecture. `M` and `S` do, on a Radeon.
const VARIANTS: &[&str] = &["super", "ti", "xtx", "xt", "gre", "d"];

/// Words for a form factor, an edition or a kind of memory. None names a target.
#[rustfmt::skip]
const DETAILS: &[&str] = &[
    "3e", "ac", "accelerator", "active", "card", "cnx", "core", "design", "developer", "devkit",
    "dgxs", "dual", "duo", "ecc", "edition", "embedded", "fe", "fhhl", "founders", "gaming",
    "generation", "gpu", "graphics", "hf", "industrial", "kit", "laptop", "lc", "lp", "ls", "max",
    "maxq", "mega", "mig", "mobile", "mxgpu", "nvgpu", "oam", "oc", "oem", "passive", "pcie", "q",
    "r", "series", "server", "sff", "slot", "superchip", "tensor", "tm", "v2", "vf", "vws", "with",
    "workstation",
];

/// Details that a generation may follow: `SXM4`, `HBM3e`.
const NUMBERED_DETAILS: &[&str] = &["sxm", "nvl", "hbm", "gddr"];

/// What follows the number in a memory size, or in a virtual GPU's profile such as `24Q`.
const SIZE_UNITS: &[&str] = &["g", "gb", "gib", "q", "c"];

/// The GPU of a product, such as `NVIDIA A100-SXM4-80GB`.
pub(super) fn find(name: &str) -> Option<Gpu> {
    let key = key_of(name);
    let mut without_prefix = key.as_str();
    loop {
        let mut model = without_prefix;
        loop {
            if let Some(gpu) = look_up(model) {
                return Some(gpu);
            }
            match VARIANTS
                .iter()
                .find_map(|ending| model.strip_suffix(ending))
            {
                Some(shorter) => model = shorter,
                None => break,
            }
        }
        without_prefix = PREFIXES
            .iter()
            .find_map(|prefix| without_prefix.strip_prefix(prefix))?;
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
    fn a_name_that_several_generations_share_is_not_guessed() {
        for name in ["RTX 4000", "RTX 6000", "TITAN X", "GeForce 840M", "GT 730"] {
            assert_eq!(find(name), None, "{name}");
        }
    }
}
