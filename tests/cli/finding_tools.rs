//! Where ptxas is looked for, and which of several is run.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use crate::support::{Shell, words};

const PIP_12: &str = "lib/python3.12/site-packages/nvidia/cuda_nvcc/bin";
const PIP_13: &str = "lib/python3.12/site-packages/nvidia/cu13/bin";

/// A ptxas that fails, saying which release it is.
fn install_ptxas(shell: &Shell, directory: &str, release: &str) {
    let path = format!("{directory}/ptxas");
    let script = format!(
        "#!/bin/sh\n[ $1 = --version ] && echo 'release {release}, V' && exit\n\
         echo 'this is {release}' >&2; exit 1\n"
    );
    shell.write(&path, script);
    std::fs::set_permissions(shell.path(path), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn assert_runs(shell: &Shell, isa: &str, gpu: &str, release: &str) {
    shell.write(
        "k.ptx",
        format!(".version {isa}\n.target sm_70\n.entry k()\n{{\nret;\n}}\n"),
    );
    let line = format!("select k.ptx --arch {gpu} --jit --no-cache -o k.cubin");
    let mut command = shell.command(words(&line));
    command.env("HOME", shell.path("home"));
    let stderr = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(stderr.contains(&format!("this is {release}")), "{stderr}");
}

#[test]
fn the_ptxas_that_knows_the_gpu_is_run() {
    let shell = Shell::new();
    install_ptxas(&shell, PIP_12, "12.9");
    install_ptxas(&shell, PIP_13, "13.5");
    assert_runs(&shell, "8.0", "7.0", "12.9");
    assert_runs(&shell, "8.0", "11.0", "13.5");
}

#[test]
fn the_one_on_the_path_is_run_unless_it_is_too_old_for_the_ptx() {
    let shell = Shell::new();
    install_ptxas(&shell, "bin", "12.4");
    install_ptxas(&shell, PIP_13, "13.5");
    assert_runs(&shell, "8.4", "9.0", "12.4");
    assert_runs(&shell, "8.8", "9.0", "13.5");
}

#[test]
fn the_systems_toolkit_is_run_only_where_the_chosen_ones_cannot_do_the_job() {
    let shell = Shell::new();
    install_ptxas(&shell, "cuda/bin", "13.5");
    install_ptxas(&shell, PIP_12, "12.4");
    install_ptxas(&shell, "usr/local/cuda/bin", "12.9");
    assert_runs(&shell, "8.0", "9.0", "13.5");
    assert_runs(&shell, "8.0", "7.0", "12.4");
    assert_runs(&shell, "8.8", "7.0", "12.9");
}

#[test]
fn ptxas_is_found_wherever_pip_or_nvidias_installer_puts_it() {
    for directory in [
        format!("home/.local/{PIP_13}"),
        format!("home/.pyenv/versions/3.12.4/{PIP_13}"),
        "cuda/bin".to_owned(),
        "cuda-13.5/bin".to_owned(),
        "usr/local/cuda/bin".to_owned(),
        "usr/local/cuda-13.5/bin".to_owned(),
    ] {
        let shell = Shell::new();
        install_ptxas(&shell, &directory, "13.5");
        assert_runs(&shell, "8.0", "9.0", "13.5");
    }
}
