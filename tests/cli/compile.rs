//! `compile`, with a stand-in for ptxas. tests/reference/test_compile.py runs the real one.
#![cfg(unix)]

use crate::support::{Shell, ar, fixture, tar, zip};

/// Installs in `directory` a ptxas of this `release`, which gives the fixture `cubin` and notes each
/// run in `runs`.
fn install_ptxas(shell: &Shell, directory: &str, release: &str, cubin: &str) {
    let (runs, cubin) = (shell.path("runs"), shell.path(cubin));
    let script = format!(
        "[ $1 = --version ] && echo 'release {release}, V' && exit\n\
         echo {release} $(/usr/bin/wc -c < input.ptx) \"$@\" >> {}\n\
         /bin/cp {} output.cubin",
        runs.display(),
        cubin.display()
    );
    shell.install("ptxas", &script);
    std::fs::create_dir_all(shell.path(directory)).unwrap();
    std::fs::rename(shell.path("bin/ptxas"), shell.path(directory).join("ptxas")).unwrap();
}

fn with_ptxas() -> Shell {
    let shell = Shell::new();
    install_ptxas(&shell, "bin", "13.5", "a.sm_90.cubin");
    shell
}

fn runs(shell: &Shell) -> Vec<String> {
    let text = std::fs::read_to_string(shell.path("runs")).unwrap_or_default();
    text.lines().map(String::from).collect()
}

fn reasons(shell: &Shell, arguments: &str) -> String {
    let line = format!("compile {arguments} --dry-run");
    shell.column(1, &line, "unserved", "reason")
}

#[test]
fn a_cubin_is_added_and_every_other_image_stays() {
    let shell = with_ptxas();
    let line = "compile new_ptx.fatbin --arch h100 --cache cache -o out.fatbin";
    let keys = "container/arch/from/cached";
    assert_eq!(
        shell.column(0, line, "compiled", keys),
        "0/sm_90/compute_80/false"
    );
    assert_eq!(shell.archs("out.fatbin"), "sm_75 compute_80 sm_80 sm_90");
    let (old, new) = (fixture("new_ptx.fatbin"), shell.read("out.fatbin"));
    assert_eq!(old[16..], new[16..old.len()]);
    shell.expect(0, "select out.fatbin --arch 9.0 --policy no-jit -o k.cubin");
    assert_eq!(shell.read("k.cubin"), fixture("a.sm_90.cubin"));

    assert_eq!(shell.column(0, line, "compiled", "cached"), "true");
    assert_eq!(runs(&shell).len(), 1);
    assert_eq!(shell.read("out.fatbin"), new);
    shell.says(
        0,
        "compile out.fatbin --arch 9.0 --in-place",
        &["nothing to add"],
    );
}

#[test]
fn the_recorded_options_and_identifier_carry_over() {
    let shell = with_ptxas();
    shell.expect(
        0,
        "pack cuda12.ptx --ident k.cu --ptxas-options=-maxrregcount=24 -o k.fatbin",
    );
    shell.expect(0, "compile k.fatbin --arch 9.0 --no-cache --in-place");
    assert!(runs(&shell)[0].contains("--maxrregcount=24 --gpu-name=sm_90 "));
    let printed = shell.expect(0, "cuobjdump -res-usage k.fatbin");
    assert!(printed.contains("identifier = k.cu"), "{printed}");
}

#[test]
fn the_largest_ptx_of_all_files_is_compiled_first_and_each_only_once() {
    let shell = with_ptxas();
    let small = fixture("new_ptx.fatbin");
    shell.write("tree/a.fatbin", &small);
    shell.write(
        "tree/pkg.whl",
        zip(&[("b.fatbin", &small), ("c.o", &fixture("gated_stale.o"))]),
    );
    shell.write("tree/notes.txt", "kept");
    let line = "compile tree --arch 9.0 --no-cache --jobs 1 -o out";
    assert_eq!(
        shell.column(0, line, "compiled", "arch"),
        "sm_90 sm_90 sm_90"
    );

    let size = |run: &String| run.split(' ').nth(1).unwrap().parse().unwrap();
    let sizes: Vec<u64> = runs(&shell).iter().map(size).collect();
    assert!(sizes.len() == 2 && sizes[0] > sizes[1], "{sizes:?}");
    assert_eq!(shell.read("out/notes.txt"), b"kept");
    shell.expect(0, "check out --arch 9.0 --no-kernels");
}

#[test]
fn what_can_be_served_is_written_and_the_rest_is_named() {
    let shell = with_ptxas();
    shell.write(
        "k.fatbin",
        [fixture("new_ptx.fatbin"), fixture("cuda12.fatbin")].concat(),
    );
    shell.snapshot(
        "compile",
        "compile k.fatbin --arch 9.0 --no-cache -o out.fatbin",
    );
    assert_eq!(
        shell.archs("out.fatbin"),
        "sm_75 compute_80 sm_80 sm_90 sm_52 sm_80"
    );
}

#[test]
fn a_file_that_gains_nothing_and_lacks_a_gpu_is_not_copied() {
    let shell = with_ptxas();
    shell.says(
        1,
        "compile gap.so --arch 9.0 -o out.so",
        &["b.cu", "no PTX"],
    );
    assert!(!shell.path("out.so").exists());
    shell.says(
        0,
        "compile gap.so --arch 8.0 -o out.so",
        &["unchanged copy"],
    );
    assert_eq!(shell.read("out.so"), fixture("gap.so"));
}

#[test]
fn a_dry_run_needs_no_ptxas_and_says_which_is_needed() {
    let shell = Shell::new();
    shell.expect(0, "pack cuda12.ptx -o k.fatbin");
    let line = "compile k.fatbin --arch 9.0 --driver 535";
    shell.says(
        0,
        &format!("{line} --dry-run"),
        &["would gain 1 cubin", "CUDA 12.9 to 12.x"],
    );
    shell.says(
        2,
        &format!("{line} -o out"),
        &["ptxas was not found", "nvidia-cuda-nvcc-cu12"],
    );
    assert!(!shell.path("out").exists());
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_anything_is_compiled() {
    let shell = with_ptxas();
    shell.expect(2, "compile new_ptx.fatbin --arch 9.0 -o missing/out.fatbin");
    shell.write("k.tar", tar(&[("k.fatbin", &fixture("new_ptx.fatbin"))]));
    shell.says(2, "compile k.tar --arch 9.0 -o out.tar", &["tar"]);
    assert!(runs(&shell).is_empty());
}

#[test]
fn a_later_driver_is_never_needed_in_silence() {
    let shell = with_ptxas();
    shell.expect(0, "pack cuda12.ptx -o k.fatbin");
    let line = "compile k.fatbin --arch 9.0 --no-cache -o out.fatbin";
    shell.says(0, line, &["rises from 575.51.03 to 580.65.06"]);

    shell.remove("out.fatbin");
    shell.says(
        1,
        &format!("{line} --driver 575"),
        &["ptxas of CUDA 12.9 to 12.x", "is 13.5"],
    );
    assert!(!shell.path("out.fatbin").exists());
}

#[test]
fn a_ptxas_that_keeps_the_oldest_driver_is_preferred() {
    let shell = Shell::new();
    install_ptxas(&shell, "cuda/bin", "12.9", "cuda12.cubin");
    install_ptxas(&shell, "bin", "13.5", "a.sm_80.cubin");
    shell.expect(0, "pack cuda12.ptx --compress zstd -o k.fatbin");
    let line = "compile k.fatbin --arch 8.0 --no-cache -o out.fatbin";
    assert_eq!(shell.column(0, line, "warnings", "kind"), "");
    assert!(runs(&shell)[0].starts_with("12.9"));
    assert_eq!(
        shell.column(0, "list out.fatbin", "images", "compression"),
        "zstd zstd"
    );

    shell.expect(0, &format!("{line} --driver 535"));
    assert_eq!(
        shell.column(0, "list out.fatbin", "images", "compression"),
        "zstd lz4"
    );
    shell.expect(0, "check out.fatbin --arch 8.0 --driver 535");
    shell.says(
        2,
        &format!("{line} --driver 535 --compress zstd"),
        &["zstd needs driver"],
    );
}

#[test]
fn a_cubin_that_the_driver_would_not_load_is_left_out() {
    let shell = Shell::new();
    install_ptxas(&shell, "bin", "12.9", "a.sm_90.cubin");
    shell.expect(0, "pack cuda12.ptx -o k.fatbin");
    let line = "compile k.fatbin --arch 9.0 --driver 535 --no-cache --in-place";
    shell.says(1, line, &["left out", "a CUDA 13 cubin needs driver 580"]);
    assert_eq!(shell.archs("k.fatbin"), "compute_80");
}

#[test]
fn a_cubin_whose_codec_alone_is_too_new_is_recompressed() {
    let shell = Shell::new();
    shell.expect(1, "check cuda12.fatbin --arch 8.6 --driver 535");
    let line = "compile cuda12.fatbin --arch '8.0 8.6' --driver 535 --in-place";
    assert_eq!(
        shell.column(0, line, "compiled", "arch/how"),
        "sm_80/recompressed"
    );
    shell.expect(0, "check cuda12.fatbin --arch '8.0 8.6' --driver 535");
    assert_eq!(shell.archs("cuda12.fatbin"), "sm_52 sm_80");
}

#[test]
fn each_cause_is_named() {
    let shell = Shell::new();
    for (arguments, cause) in [
        (
            "new_ptx.fatbin --arch 9.0 --driver 550",
            "whose cubins need driver 580",
        ),
        (
            "new_ptx.fatbin --arch 12.0 --driver 550",
            "sm_120 needs driver 570",
        ),
        (
            "new_ptx.fatbin --arch 8.0 --driver 550",
            "cannot load its sm_80 cubin",
        ),
        ("a.ptx --arch 9.0", "embedded or bare"),
        ("a.sm_80.cubin --arch 9.0", "8.x only"),
        ("rdc_half.so --arch 9.0", "it cannot be linked"),
    ] {
        let printed = reasons(&shell, arguments);
        assert!(printed.contains(cause), "{arguments}: {printed}");
    }
    shell.says(
        1,
        "compile hip.so --arch 9.0 --dry-run",
        &["no kernels for NVIDIA"],
    );
    shell.says(
        2,
        "compile hip.so --arch gfx942 --dry-run",
        &["no NVIDIA GPU"],
    );
}

#[test]
fn a_failure_of_ptxas_names_its_container_and_its_cause() {
    let shell = Shell::new();
    shell.install(
        "ptxas",
        "[ $1 = --version ] && exit\necho 'ptxas fatal : no such thing'; exit 1",
    );
    let line = "compile gated_stale.o --arch 9.0 --no-cache --log log --in-place";
    shell.says(1, line, &["gated.cu", "no such thing"]);
    assert_eq!(shell.read("log"), b"ptxas fatal : no such thing\n");
    assert_eq!(shell.read("gated_stale.o"), fixture("gated_stale.o"));
}

#[test]
fn a_stale_kernel_stays_stale() {
    let shell = Shell::new();
    let line = "compile gated_stale.o --arch 9.0 --dry-run";
    shell.says(0, line, &["1 stale kernel", "adds no body"]);
}

#[test]
fn a_gpu_that_would_lose_its_newer_ptx_is_named() {
    let shell = Shell::new();
    let ptx = |sm| format!(".version 8.0\n.target sm_{sm}\n.entry k()\n{{\nret;\n}}\n");
    shell.write("80.ptx", ptx(80));
    shell.write("89.ptx", ptx(89));
    shell.expect(0, "pack 80.ptx 89.ptx -o k.fatbin");
    let warnings = |arch| {
        let line = format!("compile k.fatbin --arch {arch} --dry-run");
        shell.column(0, &line, "warnings", "kind/gpu")
    };
    assert_eq!(warnings("8.0"), "hides-ptx/sm_89");
    assert_eq!(warnings("8.0,8.9"), "");
}

#[test]
fn separately_compiled_code_gets_one_linked_cubin() {
    let shell = Shell::new();
    let line = "compile rdc_jit.so --arch 9.0 --dry-run";
    assert_eq!(
        shell.column(0, line, "compiled", "source/how"),
        "(device link)/linked"
    );
    shell.write(
        "k.a",
        ar(&[
            ("a.so", &fixture("rdc_jit.so")),
            ("b.so", &fixture("rdc_jit.so")),
        ]),
    );
    assert!(reasons(&shell, "k.a --arch 9.0").contains("several device links"));
}

#[test]
fn a_dry_run_warns_of_a_host_that_cannot_grow() {
    let shell = Shell::new();
    shell.says(
        0,
        "compile windows.dll --arch 10.0 --dry-run",
        &["cannot grow"],
    );
}

#[test]
fn check_select_and_doctor_offer_it_where_it_cures() {
    let shell = Shell::new();
    shell.write("my lib.so", fixture("rdc_jit.so"));
    let offer = "fatbin compile 'my lib.so' --arch sm_90 --driver 580 --in-place";
    for command in ["check", "select", "doctor"] {
        shell.says(
            1,
            &format!("{command} 'my lib.so' --arch 9.0 --driver 580"),
            &[offer],
        );
    }
    shell.says(
        0,
        "doctor rdc_jit.so --arch 9.0",
        &["fatbin compile rdc_jit.so"],
    );

    let gaps = |arguments| shell.column(1, &format!("check {arguments}"), "gaps", "compilable");
    assert_eq!(gaps("gap.so --arch 10.0"), "true false");
    assert_eq!(gaps("new_ptx.fatbin --arch 9.0 --driver 550"), "false");
    assert_eq!(gaps("new_ptx.fatbin --arch 9.0a"), "false");
    assert_eq!(gaps("windows.dll --arch 10.0"), "false false");
}

#[test]
fn it_is_not_offered_where_it_would_not_cure() {
    let shell = Shell::new();
    let compilable =
        |path| shell.column(1, &format!("check {path} --arch 9.0"), "gaps", "compilable");
    assert_eq!(compilable("new_ptx.fatbin"), "true");
    assert_eq!(compilable("gated_stale.o"), "false");

    let size = fixture("new_ptx.fatbin").len();
    let name = "new_ptx.fatbin/";
    shell.write("thin.a", format!("!<thin>\n{name:<48}{size:<10}`\n"));
    assert_eq!(compilable("thin.a"), "false");
}

#[test]
fn an_offer_leaves_out_what_the_check_left_out() {
    let shell = Shell::new();
    for name in ["a", "b", "c", "d", "vendor/e"] {
        shell.write(format!("tree/{name}.fatbin"), fixture("new_ptx.fatbin"));
    }
    let offer = "fatbin compile tree --arch sm_90 --exclude=vendor --in-place";
    shell.says(1, "check tree --arch 9.0 --exclude vendor", &[offer]);
}

#[test]
fn code_behind_a_link_is_not_called_compiled() {
    let shell = with_ptxas();
    shell.write("tree/a.fatbin", fixture("new_ptx.fatbin"));
    shell.write("elsewhere.fatbin", fixture("new_ptx.fatbin"));
    std::os::unix::fs::symlink("../elsewhere.fatbin", shell.path("tree/b.fatbin")).unwrap();
    let line = "compile tree --arch 9.0 --no-cache --in-place";
    shell.says(1, line, &["b.fatbin", "behind the links"]);
    shell.expect(0, &format!("{line} elsewhere.fatbin"));
}

#[test]
fn a_log_that_cannot_be_written_leaves_the_input_as_it_is() {
    let shell = with_ptxas();
    let line = "compile new_ptx.fatbin --arch 9.0 --no-cache --in-place --log missing/log";
    shell.says(2, line, &["missing/log"]);
    assert_eq!(shell.read("new_ptx.fatbin"), fixture("new_ptx.fatbin"));
}

#[test]
fn a_damaged_cubin_is_not_cached() {
    let shell = Shell::new();
    shell.write("cut.cubin", &fixture("a.sm_90.cubin")[..500]);
    install_ptxas(&shell, "bin", "13.5", "cut.cubin");
    let line = "compile new_ptx.fatbin --arch 9.0 --cache cache --in-place";
    shell.says(1, line, &["ptxas wrote a damaged cubin"]);
    install_ptxas(&shell, "bin", "13.5", "a.sm_90.cubin");
    shell.expect(0, line);
}

#[test]
fn code_that_is_linked_at_each_start_is_linked_once() {
    let shell = Shell::new();
    let line = "compile rdc_late.so --arch 9.0 --dry-run";
    assert_eq!(shell.column(0, line, "compiled", "how"), "linked");
}

#[test]
fn a_suffix_that_the_ptx_cannot_give_is_named() {
    let shell = Shell::new();
    let line = "compile new_ptx.fatbin --arch 9.0a --dry-run";
    shell.says(0, line, &["gives sm_90 and not sm_90a"]);
}

#[test]
fn only_as_many_runs_overlap_as_fit_the_memory() {
    let shell = Shell::new();
    // A second run at the same time cannot make the directory.
    let (busy, cubin) = (shell.path("busy"), shell.path("a.sm_90.cubin"));
    let script = format!(
        "[ $1 = --version ] && exit\n\
         /bin/mkdir {busy:?} && /bin/sleep 0.2 && /bin/rmdir {busy:?} && /bin/cp {cubin:?} output.cubin"
    );
    shell.install("ptxas", &script);
    let line = "compile new_ptx.fatbin gated_stale.o --arch 9.0 --no-cache --jobs 2 -o out";
    let line = format!("{line} --max-memory 100MiB");
    assert_eq!(shell.column(0, &line, "compiled", "arch"), "sm_90 sm_90");
}
