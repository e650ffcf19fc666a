//! Verdicts, causes and packages. `doctor_inputs.rs` has how files are found.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

use crate::support::{Shell, fixture};

pub const SITE: &str = "env/lib/python3.12/site-packages";

/// Installs version 1.0 of a package into `env` as pip does. Each file is a name and its content.
pub fn install(shell: &Shell, package: &str, files: &[(&str, Vec<u8>)]) {
    shell.write("env/pyvenv.cfg", "");
    let mut record = String::new();
    for (name, content) in files {
        shell.write(format!("{SITE}/{package}/{name}"), content);
        let hash = URL_SAFE_NO_PAD.encode(Sha256::digest(content));
        record += &format!("{package}/{name},sha256={hash},{}\r\n", content.len());
    }
    shell.write(format!("{SITE}/{package}-1.0.dist-info/RECORD"), record);
}

/// An environment with the package `k`, whose files are these fixtures.
fn with_package(fixtures: &[&str]) -> Shell {
    let shell = Shell::new();
    let files: Vec<_> = fixtures.iter().map(|&name| (name, fixture(name))).collect();
    install(&shell, "k", &files);
    shell
}

/// A library that keeps each of these fixtures as a C string.
#[cfg(target_os = "linux")]
fn library_holding(shell: &Shell, fixtures: &[&str]) -> Vec<u8> {
    let mut source = String::new();
    for (number, name) in fixtures.iter().enumerate() {
        let bytes: Vec<_> = fixture(name).iter().map(u8::to_string).collect();
        source += &format!(
            "const unsigned char k{number}[] = {{{},0}};\n",
            bytes.join(",")
        );
    }
    shell.write("holder.c", source);
    shell.compile("-shared -fPIC holder.c -o holder.so");
    shell.read("holder.so")
}

#[track_caller]
fn verdicts(shell: &Shell, status: i32, flags: &str) -> String {
    let line = format!("doctor env {flags}");
    shell.column(status, &line, "packages", "name/verdict/cause")
}

fn mixed_environment() -> Shell {
    let shell = Shell::new();
    install(&shell, "fine", &[("_C.so", fixture("whole.so"))]);
    install(&shell, "slow", &[("_C.so", fixture("rdc_jit.so"))]);
    install(&shell, "old", &[("_C.so", fixture("rdc_old.so"))]);
    let halves = [("new.so", "whole.so"), ("old.so", "rdc_old.so")];
    install(
        &shell,
        "half",
        &halves.map(|(name, from)| (name, fixture(from))),
    );
    install(&shell, "pure", &[("__init__.py", Vec::new())]);
    shell
}

#[test]
fn packages_come_worst_first_with_their_versions() {
    let line = "doctor env --arch h100";
    assert_eq!(
        mixed_environment().column(1, line, "packages", "name/version/verdict"),
        "old/1.0/fails half/1.0/partial slow/1.0/jit fine/1.0/ok"
    );
}

#[test]
fn screens() {
    let shell = mixed_environment();
    shell.snapshot("doctor_fails", "doctor env --arch h100");
    shell.snapshot("doctor_verbose", "doctor env --arch h100 --verbose");
    shell.snapshot("doctor_healthy", "doctor env --arch a100 --driver 620");
    shell.snapshot(
        "doctor_markdown",
        "doctor env --arch a100 --driver 535 --format markdown",
    );
}

#[test]
fn what_the_user_asked_for_comes_before_its_dependencies() {
    let shell = mixed_environment();
    shell.write(format!("{SITE}/old-1.0.dist-info/REQUESTED"), "");
    let names = shell.column(1, "doctor env --arch v100", "packages", "name");
    assert_eq!(names, "old fine half slow");
}

#[test]
fn a_library_with_nothing_is_a_suspect_while_another_works() {
    let shell = with_package(&["whole.so", "rdc_old.so"]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/partial/no-code");
    shell.says(
        0,
        "doctor env --arch 9.0",
        &["Suspect: k", "rdc_old.so: no code"],
    );
}

#[test]
fn containers_for_other_gpus_raise_no_alarm() {
    let shell = with_package(&["gap.so"]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/ok/null");
    let keys = "package/verdict/served/total";
    assert_eq!(
        shell.column(0, "doctor env --arch 9.0", "libraries", keys),
        "k/ok/1/2"
    );
}

#[test]
fn a_package_that_serves_the_gpu_in_part_leaves_a_lead() {
    let line = "doctor env --arch 9.0";
    with_package(&["gap.so"]).says(0, line, &["Healthy", "Still failing? --verbose"]);
    let printed = with_package(&["whole.so"]).expect(0, line);
    assert!(!printed.contains("Still failing"), "{printed}");
}

#[test]
fn a_gap_in_a_library_of_ones_own_is_named_with_its_vendors_error() {
    let shell = Shell::new();
    let phrases = ["If you see error 209: gap.so", "1 of its 2 containers"];
    shell.says(0, "doctor gap.so --arch 9.0", &phrases);
    let phrases = ["If you see hipErrorNoBinaryForGpu: hip.so"];
    shell.says(0, "doctor hip.so --arch gfx90a", &phrases);
}

/// `tile_unused.o` has PTX for 8.0, `b.o` has nothing for 9.0, and the other two have cubins for it.
#[cfg(target_os = "linux")]
#[test]
fn ptx_in_a_container_for_an_older_gpu_raises_no_alarm() {
    let shell = Shell::new();
    let link = "-shared -nostdlib -Wl,-z,muldefs -o k.so tile_unused.o gated_sound.o a.o";
    shell.compile(link);
    install(&shell, "k", &[("k.so", shell.read("k.so"))]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/jit/only-ptx");
    let phrases = ["no machine code for sm_90 in 1 of its 3 containers"];
    shell.says(0, "doctor env --arch 9.0 --verbose", &phrases);

    shell.compile(&format!("{link} b.o"));
    install(&shell, "k", &[("k.so", shell.read("k.so"))]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/ok/null");
    shell.says(0, "doctor env --arch 9.0 --verbose", &["in part: compiles"]);
}

#[test]
fn the_older_build_that_is_advised_suits_the_driver() {
    for (file, flags, advice) in [
        ("new_ptx.fatbin", "9.0 --driver 535", "CUDA 12.2 or older"),
        ("whole.so", "8.0 --driver 535", "a CUDA before 13.0"),
        ("whole.so", "8.0 --driver 470", "CUDA 11.4 or older"),
    ] {
        with_package(&[file]).says(1, &format!("doctor env --arch {flags}"), &[advice]);
    }
}

#[test]
fn an_environment_that_has_lost_a_library_is_not_called_healthy() {
    let shell = with_package(&["whole.so", "gap.so"]);
    shell.remove(&format!("{SITE}/k/gap.so"));
    let phrases = ["k has lost env", "gap.so", "some files are missing"];
    shell.says(0, "doctor env --arch 9.0", &phrases);
    shell.says(0, "doctor env --arch 9.0 --exclude gap.so", &["Healthy"]);
}

#[test]
fn containers_that_are_alike_are_all_counted() {
    let shell = Shell::new();
    let mut many = fixture("plain.fatbin").repeat(9);
    many.extend(fixture("only_a.fatbin").repeat(7));
    install(&shell, "k", &[("many.fatbin", many)]);
    let counts = |gpu| {
        let line = format!("doctor env --arch {gpu}");
        shell.column(0, &line, "libraries", "served/total/jit_bytes")
    };
    let ptx = shell.column(0, "list plain.fatbin --kind ptx", "images", "size");
    assert_eq!(counts("9.0"), "16/16/0");
    assert_eq!(
        counts("12.0"),
        format!("9/16/{}", 9 * ptx.parse::<u64>().unwrap())
    );
}

#[test]
fn no_code_names_the_gpus_that_there_is_code_for() {
    let phrases = [
        "whole.so: no code for sm_70; it has sm_80, sm_90",
        "error 209",
        "CUDA 12.9 or older",
    ];
    with_package(&["whole.so"]).says(1, "doctor env --arch v100", &phrases);
}

#[test]
fn a_driver_may_be_too_old_for_the_ptx_the_codec_or_the_toolkit() {
    for (file, flags, phrases) in [
        (
            "new_ptx.fatbin",
            "9.0 --driver 580",
            ["PTX 9.5", "error 222", "driver to 620"],
        ),
        (
            "cuda12.fatbin",
            "8.0 --driver 535",
            ["zstd", "error 200", "driver to 550"],
        ),
        (
            "whole.so",
            "9.0 --driver 550",
            ["CUDA 13", "error 35", "driver to 580"],
        ),
    ] {
        let shell = with_package(&[file]);
        let flags = format!("--arch {flags}");
        assert_eq!(verdicts(&shell, 1, &flags), "k/fails/driver-too-old");
        shell.says(1, &format!("doctor env {flags}"), &phrases);
    }
}

#[test]
fn a_library_is_partial_when_the_driver_refuses_half_of_it() {
    let shell = Shell::new();
    let both = [fixture("plain.fatbin"), fixture("new_ptx.fatbin")].concat();
    install(&shell, "k", &[("both.fatbin", both)]);
    let flags = "--arch 9.0 --driver 580";
    assert_eq!(verdicts(&shell, 0, flags), "k/partial/driver-too-old");
}

#[test]
fn a_driver_may_be_too_new_for_the_gpu() {
    let shell = with_package(&["cuda12.fatbin"]);
    assert_eq!(verdicts(&shell, 0, "--arch 5.2 --driver 580"), "k/ok/null");
    let flags = "--arch 5.2 --driver 590";
    assert_eq!(verdicts(&shell, 1, flags), "k/fails/driver-too-new");
    shell.says(
        1,
        &format!("doctor env {flags}"),
        &["go back to driver 580"],
    );
}

#[test]
fn an_answer_that_depends_on_the_driver_is_uncertain() {
    let shell = with_package(&["whole.so"]);
    assert_eq!(verdicts(&shell, 0, "--arch orin"), "k/uncertain/in-doubt");
    shell.says(0, "doctor env --arch orin", &["pass --driver"]);
}

#[test]
fn what_is_only_linked_is_not_judged() {
    let shell = with_package(&["whole.so", "bsd.a", "b.o", "helper.ltoir"]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/ok/null");
    let note = ["no kernel that is loaded at run time"];
    with_package(&["bsd.a"]).says(0, "doctor env --arch v100", &note);
    shell.says(0, "doctor bsd.a --arch v100", &note);
}

#[test]
fn no_device_code_at_all_is_no() {
    with_package(&[]).says(1, "doctor env --arch 9.0", &["env: no device code"]);
}

#[test]
fn a_packages_separate_files_are_judged_together() {
    let shell = with_package(&["a.sm_80.cubin", "a.sm_90.cubin"]);
    let keys = "file/verdict/served/total";
    let row = shell.column(0, "doctor env --arch 9.0", "libraries", keys);
    assert_eq!(row.replace('\\', "/"), format!("{SITE}/k/ok/1/2"));
    assert_eq!(verdicts(&shell, 1, "--arch 12.0"), "k/fails/no-code");
}

#[cfg(target_os = "linux")]
#[test]
fn ptx_in_a_plain_string_is_judged() {
    let shell = Shell::new();
    let library = library_holding(&shell, &["cuda12.ptx"]);
    install(&shell, "k", &[("rust.so", library)]);
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/jit/only-ptx");
    let size = shell.column(0, "doctor env --arch 9.0", "packages", "jit_bytes");
    assert_eq!(size, fixture("cuda12.ptx").len().to_string());
    assert_eq!(verdicts(&shell, 1, "--arch 7.5"), "k/fails/no-code");
    let flags = "--arch 9.0 --driver 535";
    assert_eq!(verdicts(&shell, 1, flags), "k/fails/driver-too-old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_small_embedded_helper_does_not_save_a_large_package() {
    let shell = Shell::new();
    let helper = ("helper.so", library_holding(&shell, &["cuda12.ptx"]));
    let large = ("large.fatbin", fixture("only_a.fatbin").repeat(100));
    install(&shell, "k", &[helper.clone(), large]);
    assert_eq!(verdicts(&shell, 1, "--arch 8.0"), "k/fails/no-code");
    install(
        &shell,
        "k",
        &[helper, ("large.fatbin", fixture("only_a.fatbin"))],
    );
    assert_eq!(verdicts(&shell, 0, "--arch 8.0"), "k/partial/no-code");
}

#[cfg(target_os = "linux")]
#[test]
fn stale_kernels_are_found_in_what_runs_by_jit() {
    let shell = Shell::new();
    shell.compile("-shared -nostdlib gated_stale.o -o stale.so");
    install(&shell, "k", &[("stale.so", shell.read("stale.so"))]);
    assert_eq!(verdicts(&shell, 0, "--arch 7.5"), "k/jit/only-ptx");
    assert_eq!(verdicts(&shell, 0, "--arch 8.0"), "k/ok/null");
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/partial/stale");
    let phrases = ["1 stale kernel", "attention", "goes wrong if it is used"];
    shell.says(0, "doctor env --arch 9.0", &phrases);
}

#[test]
fn amd_gpus_are_judged_and_the_other_vendor_is_no_suspect() {
    let shell = with_package(&["hip.so", "whole.so"]);
    assert_eq!(verdicts(&shell, 0, "--arch gfx1100"), "k/ok/null");
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/ok/null");
    let phrases = ["hipErrorNoBinaryForGpu", "gfx1100", "--offload-arch=gfx942"];
    shell.says(1, "doctor env --arch gfx942", &phrases);
    let phrases = ["built for CUDA", "install a ROCm build"];
    with_package(&["whole.so"]).says(1, "doctor env --arch gfx942", &phrases);
}

#[test]
fn each_gpu_gets_its_own_rows() {
    let line = "doctor env --arch 7.5,8.0";
    let rows = with_package(&["whole.so"]).column(1, line, "packages", "gpu/verdict");
    assert_eq!(rows, "sm_75/fails sm_80/ok");
}

#[test]
fn a_damaged_download_fails_its_package() {
    let whole = fixture("whole.so");
    for content in [&whole[..whole.len() / 2], b"", b"<!DOCTYPE html>"] {
        let shell = with_package(&["whole.so", "gap.so"]);
        shell.write(format!("{SITE}/k/whole.so"), content);
        assert_eq!(verdicts(&shell, 1, "--arch 9.0"), "k/fails/damaged");
        shell.says(
            1,
            "doctor env --arch 9.0",
            &["whole.so: damaged", "--no-cache-dir k==1.0"],
        );
    }
}

#[test]
fn a_placeholder_that_came_with_its_package_is_no_damage() {
    let shell = Shell::new();
    install(
        &shell,
        "k",
        &[("_C.so", fixture("whole.so")), ("empty.so", Vec::new())],
    );
    assert_eq!(verdicts(&shell, 0, "--arch 9.0"), "k/ok/null");
}

#[test]
fn a_path_that_is_damaged_or_missing_is_an_error() {
    let shell = Shell::new();
    shell.write("cut.so", &fixture("whole.so")[..9000]);
    let row = shell.column(2, "doctor cut.so --arch 9.0", "packages", "name/cause");
    assert_eq!(row, "cut.so/damaged");
    let printed = shell.expect(2, "doctor missing --arch 9.0");
    assert!(printed.contains("missing: ") && !printed.contains("no device code"));
    let printed = shell.expect(2, "doctor whole.so missing --arch 9.0");
    assert!(!printed.contains("Healthy"), "{printed}");
}

#[test]
fn a_name_from_a_manifest_never_reaches_a_command() {
    let shell = Shell::new();
    install(&shell, "k;rm", &[("_C.so", fixture("whole.so"))]);
    shell.write(format!("{SITE}/k;rm/_C.so"), "");
    let fix = shell.column(1, "doctor env --arch 9.0", "packages", "fix");
    assert_eq!(fix, "install it again");
}
