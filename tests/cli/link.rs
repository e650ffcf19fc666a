//! `link`, without NVIDIA's programs.

use crate::support::{Shell, ar, fixture};

#[test]
fn a_library_member_is_linked_when_it_is_needed() {
    let shell = Shell::new();
    shell.write("lib.a", ar(&[("helper.o", &fixture("helper.o"))]));
    assert_eq!(
        shell.column(
            0,
            "link caller.o lib.a --arch 8.6 --dry-run",
            "selections",
            "arch/linked"
        ),
        "sm_80/true sm_80/true"
    );
}

#[test]
fn unresolved_names_and_useless_inputs_are_named() {
    let shell = Shell::new();
    shell.says(
        1,
        "link caller.o helper.o --arch 12.0 --dry-run",
        &[
            "helper.o adds nothing for sm_120",
            "unresolved: helper, needed by caller.o",
        ],
    );
}

#[test]
fn code_that_is_not_relocatable_is_refused() {
    let shell = Shell::new();
    shell.says(
        1,
        "link a.sm_90.cubin --arch 9.0 --dry-run",
        &["not relocatable"],
    );
}

#[test]
fn a_missing_nvlink_says_how_to_get_it() {
    let shell = Shell::new();
    shell.says(
        2,
        "link caller.o helper.o --arch 9.0 -o k.cubin",
        &["pip install nvidia-cuda-nvcc"],
    );
}
