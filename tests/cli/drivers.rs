//! Drivers that are too new for a GPU, Jetson's numbers, and what nvidia-smi reports.

use crate::support::Shell;

fn shell_with_ptx(isa: &str, target: &str, compression: &str) -> Shell {
    let shell = Shell::new();
    let header = format!(".version {isa}\n.target {target}\n.address_size 64\n");
    let kernel = ".visible .entry k()\n{\nret;\n}\n";
    let padding = ".global .b32 filler;\n".repeat(50);
    shell.write("k.ptx", header + &padding + kernel);
    shell.expect(
        0,
        &format!("pack k.ptx --compress {compression} -o k.fatbin"),
    );
    shell
}

#[test]
fn a_driver_after_a_gpus_last_fails() {
    let shell = shell_with_ptx("7.0", "sm_70", "none");
    let check = "check k.fatbin --arch v100 --allow-jit --driver";
    shell.expect(0, &format!("{check} 580"));
    for driver in ["590.44.01", "595", "13.1"] {
        let phrases = ["too new for sm_70", "use driver 580 or older"];
        shell.says(1, &format!("{check} {driver}"), &phrases);
    }
    shell.expect(0, "check k.fatbin --arch t4 --allow-jit --driver 595");
}

#[test]
fn a_driver_that_is_too_new_is_named_before_missing_code() {
    Shell::new().says(
        1,
        "select a.o --arch v100 --driver 595",
        &["too new for sm_70"],
    );
}

#[test]
fn ptx_that_no_driver_of_the_gpu_compiles_fails_without_a_driver() {
    let shell = shell_with_ptx("7.8", "sm_35", "none");
    let phrases = ["the last for sm_37 is 470", "code=sm_37"];
    shell.says(1, "check k.fatbin --arch k80 --allow-jit", &phrases);
    shell.says(
        1,
        "check k.fatbin --arch k80 --allow-jit --driver 470",
        &phrases,
    );
    shell.expect(0, "check k.fatbin --arch v100 --allow-jit");
}

#[test]
fn a_cubin_is_not_advised_where_its_toolkit_is_too_new_as_well() {
    let shell = shell_with_ptx("8.8", "sm_50", "none");
    let line = "check k.fatbin --arch 5.3 --allow-jit";
    shell.says(1, line, &["L4T 32", "build with CUDA 10.2 or older"]);
}

#[test]
fn prune_says_why_code_for_a_retired_gpu_does_not_serve_it() {
    let shell = shell_with_ptx("8.8", "sm_50", "none");
    shell.write(
        "tree/k.fatbin",
        std::fs::read(shell.path("k.fatbin")).unwrap(),
    );
    let phrases = ["serves sm_53", "the last for sm_53 is L4T 32"];
    for input in ["k.fatbin", "tree"] {
        shell.says(1, &format!("prune {input} --arch 5.3,7.0 -o out"), &phrases);
    }
}

#[test]
fn zstd_fails_on_kepler() {
    let shell = shell_with_ptx("7.0", "sm_35", "zstd");
    let line = "check k.fatbin --arch k80 --allow-jit";
    shell.says(1, line, &["zstd", "--compress-mode=speed"]);
}

#[test]
fn jetson_numbers_are_not_on_the_desktop_scale() {
    let check = "check k.fatbin --arch orin --allow-jit --driver";
    for driver in ["540.4.0", "36.4.3", "'JetPack 6.2'"] {
        shell_with_ptx("8.5", "sm_87", "zstd").expect(0, &format!("{check} {driver}"));
        shell_with_ptx("8.7", "sm_87", "none").expect(1, &format!("{check} {driver}"));
    }
}

#[cfg(unix)]
mod native {
    use super::*;

    fn install_nvidia_smi(shell: &Shell, rows: &str, summary: &str) {
        let script = format!("if [ $# = 0 ]; then echo '{summary}'; else printf '{rows}'; fi");
        shell.install("nvidia-smi", &script);
    }

    const CHECK: &str = "check k.fatbin --arch native --allow-jit";

    #[test]
    fn the_reported_cuda_version_outranks_the_drivers_number() {
        let shell = shell_with_ptx("8.8", "sm_80", "none");
        let rows = "9.0, 535.104.05, NVIDIA H100\\n";
        install_nvidia_smi(&shell, rows, "| CUDA Version: 12.2 |");
        shell.expect(1, CHECK);
        install_nvidia_smi(&shell, rows, "| CUDA Version: 12.9 |");
        shell.expect(0, CHECK);
        install_nvidia_smi(&shell, rows, "| CUDA UMD Version: 13.3 |");
        shell.expect(0, CHECK);
    }

    #[test]
    fn a_jetson_may_report_only_its_cuda_version() {
        let shell = shell_with_ptx("8.5", "sm_80", "none");
        install_nvidia_smi(&shell, "8.7, [N/A], Orin (nvgpu)\\n", "CUDA Version: 12.2");
        shell.says(1, CHECK, &["sm_87", "PTX 8.5"]);
    }

    #[test]
    fn a_gpu_without_a_compute_capability_is_found_by_name_or_named_in_a_note() {
        let shell = shell_with_ptx("8.0", "sm_70", "none");
        let rows =
            "[N/A], 550.54.14, Graphics Device\\n[N/A], 550.54.14, T4\\n9.0, 550.54.14, H100";
        install_nvidia_smi(&shell, rows, "");
        assert_eq!(
            shell.column(0, CHECK, "requirements", "arch"),
            "sm_75 sm_90"
        );
        shell.says(0, CHECK, &["leaves out GPU 0 (Graphics Device)"]);
    }

    #[test]
    fn a_driver_that_knows_no_compute_cap_is_asked_for_names() {
        let shell = shell_with_ptx("7.0", "sm_35", "none");
        let script = "case $1 in *compute_cap*) exit 2;; *) echo 'GPU-1, 470.82.01, K80';; esac";
        shell.install("nvidia-smi", script);
        assert_eq!(shell.column(0, CHECK, "requirements", "arch"), "sm_37");
    }
}
