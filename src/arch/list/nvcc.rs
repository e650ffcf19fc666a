//! What nvcc emits for its flags. `tests/reference/test_nvcc_flags.py` compares this with nvcc.

use crate::arch::requirement::Requirement;
use crate::arch::target::{Sm, Suffix};

/// The image that a label such as `sm_90a` names.
pub(super) fn label(word: &str) -> Option<Requirement> {
    let sm = Sm::from_label(word)?;
    match word.split_once('_')?.0 {
        "sm" => Some(Requirement::Machine(sm)),
        "compute" => Some(Requirement::Ptx(sm)),
        _ => Some(Requirement::Lto(sm)),
    }
}

/// The images of `-arch` without `-code`. A suffix brings the plain target with it.
pub(super) fn arch_alone(arch: Requirement) -> Vec<Requirement> {
    let plain = |sm: Sm| Sm::plain(sm.number);
    match arch {
        Requirement::Machine(sm) => vec![arch, Requirement::Ptx(plain(sm)), Requirement::Ptx(sm)],
        Requirement::Ptx(sm) => vec![Requirement::Ptx(plain(sm)), arch],
        Requirement::Lto(sm) => vec![Requirement::Lto(plain(sm)), arch],
        _ => vec![arch],
    }
}

/// The architecture that the source is compiled for, if `word` names a virtual one.
pub(super) fn virtual_arch(word: &str) -> Option<Sm> {
    match label(word)? {
        Requirement::Ptx(sm) | Requirement::Lto(sm) => Some(sm),
        _ => None,
    }
}

/// The image for one `code`. Machine code from a family's PTX is for that family.
pub(super) fn image(arch: Sm, code: Requirement) -> Requirement {
    match code {
        Requirement::Machine(sm) if arch.suffix == Suffix::Family && sm.suffix == Suffix::Plain => {
            Requirement::Machine(Sm {
                suffix: Suffix::Family,
                ..sm
            })
        }
        _ => code,
    }
}
