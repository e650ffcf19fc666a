//! `select`.

use crate::support::{Shell, fixture};

#[track_caller]
fn outcomes(shell: &Shell, status: i32, arguments: &str) -> String {
    shell.column(
        status,
        &format!("select {arguments}"),
        "selections",
        "outcome/arch",
    )
}

#[test]
fn each_policy_changes_the_choice() {
    let shell = Shell::new();
    assert_eq!(
        outcomes(&shell, 0, "a.o --arch 9.0 --policy force-ptx"),
        "jit/compute_90"
    );
    assert_eq!(
        outcomes(&shell, 1, "a.o --arch 12.0 --policy no-jit"),
        "fails/compute_90"
    );
    assert_eq!(
        outcomes(&shell, 1, "a.o --arch 9.0 --policy link"),
        "fails/sm_90"
    );
}

#[test]
fn a_cubin_from_a_newer_toolkit_fails() {
    let shell = Shell::new();
    assert_eq!(
        outcomes(&shell, 1, "a.sm_90.cubin --arch 9.0 --driver 575"),
        "fails/sm_90"
    );
}

#[test]
fn a_concat_group_depends_on_the_driver() {
    let shell = Shell::new();
    assert_eq!(
        outcomes(&shell, 0, "group.fatbin --arch 9.0"),
        "uncertain/sm_90"
    );
    assert_eq!(
        outcomes(&shell, 1, "group.fatbin --arch 8.0 --driver 580"),
        "none/null"
    );
    assert_eq!(
        outcomes(&shell, 0, "group.fatbin --arch 8.0 --driver 13.5"),
        "native/sm_80"
    );
}

#[test]
fn the_chosen_image_is_written_unpacked() {
    let shell = Shell::new();
    shell.expect(0, "select zstd.fatbin --arch h100 -o k.cubin");
    assert_eq!(shell.read("k.cubin"), fixture("a.sm_90.cubin"));
}

#[test]
fn several_choices_are_written_to_a_directory() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "select gap.so --arch 8.0 -o many", "selections", "path"),
        "many/gap.0.a.sm_80.cubin many/gap.1.b.sm_80.cubin"
    );
}

#[test]
fn a_missing_ptxas_says_how_to_get_it() {
    let shell = Shell::new();
    shell.says(
        2,
        "select a.ptx --arch 9.0 --jit",
        &["pip install nvidia-cuda-nvcc"],
    );
}

#[cfg(unix)]
#[test]
fn native_asks_nvidia_smi() {
    let shell = Shell::new();
    shell.says(2, "select a.o --arch native", &["nvidia-smi"]);
    shell.install("nvidia-smi", "echo '8.6, 535.104.05'");
    shell.says(
        1,
        "select a.o --arch native",
        &["sm_86", "driver 535.104.05", "needs driver 580"],
    );
}

#[test]
fn with_many_files_the_fix_names_each_file_once() {
    let shell = Shell::new();
    for number in 0..20 {
        shell.write(format!("d/k{number:02}.o"), fixture("b.o"));
    }
    let phrases = [
        "k00.o (b.cu)\n",
        "compile k00.o (b.cu), k01.o (b.cu) and 18 more with",
    ];
    shell.says(1, "select d --arch 9.0", &phrases);
}

#[test]
fn two_containers_are_called_both() {
    Shell::new().says(0, "select gap.so --arch 8.0", &["both containers load"]);
}

fn shell_with_pool() -> Shell {
    let shell = Shell::new();
    shell.write("pool/80.cubin", fixture("a.sm_80.cubin"));
    shell.write("pool/90.cubin", fixture("a.sm_90.cubin"));
    shell
}

#[test]
fn only_one_path_of_bare_code_is_called_one_pool() {
    let shell = shell_with_pool();
    shell.says(
        0,
        "select pool --arch 9.0",
        &["1 of 2 containers can load", "one pool"],
    );
    shell.says(
        0,
        "select whole.so pool --arch 9.0",
        &["the others are not needed"],
    );
    shell.says(
        1,
        "select pool/80.cubin pool/90.cubin --arch 9.0",
        &["1 of 2 containers cannot load"],
    );
}

#[test]
fn no_fix_is_advised_for_a_pool_that_serves_the_gpu() {
    shell_with_pool().says(
        1,
        "select gap.so pool --arch 9.0",
        &["compile gap.so (b.cu) with"],
    );
}
