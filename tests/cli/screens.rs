//! What each command prints for people. Read a snapshot before you accept it.

use crate::support::Shell;

macro_rules! screens {
    ($($name:ident: $line:literal,)*) => {
        $(
            #[test]
            fn $name() {
                Shell::new().snapshot(stringify!($name), $line);
            }
        )*

        const LINES: &[&str] = &[$($line),*];
    };
}

screens! {
    list: "list gap.so lto.fatbin",
    info: "info whole.so",
    info_container: "info lines.o --container 0",
    info_legacy: "info legacy_elf64.so",
    select_gap: "select gap.so --arch 9.0 --driver 580",
    select_link: "select rdc_unlinked.so --arch h100",
    check_gap: "check gap.so --arch '8.6;9.0+PTX'",
    check_markdown: "check gap.so --arch 8.0,9.0 --format markdown",
    check_junit: "check gap.so --arch 8.0,9.0 --format junit",
    check_github: "check gap.so --arch 9.0 --format github",
    check_gates: "check v2.fatbin --arch 9.0 --no-spills --max-stack 64 --max-registers 24",
    kernels: "kernels v1.fatbin --for h100 --sort registers --verbose",
    kernels_mix: "kernels classes.fatbin --for h100 --mix --sort name",
    check_instruction: "check classes_plain.fatbin --arch 9.0 --require-instruction *gemm=wgmma",
    symbols: "symbols v1.fatbin --arch sm_90",
    arch: "arch sm_13 orin h100 15.0",
    size: "size whole.so",
    size_template: "size repeated.so --by template",
    diff: "diff v1.fatbin v2.fatbin",
    diff_verbose: "diff changes_none.fatbin changes_constant.fatbin --verbose",
    pack: "pack cuda12.cubin cuda12.ptx -o k.fatbin",
    prune: "prune whole.so --arch 9.0 --dry-run",
    link: "link caller.o b.o --arch 9.0 --dry-run",
    help: "--help",
}

#[test]
fn verbose_changes_no_status() {
    for line in LINES.iter().filter(|line| !line.contains("--verbose")) {
        let [plain, verbose] =
            ["", "--verbose"].map(|flag| Shell::new().run(&format!("{line} {flag}")));
        assert_eq!(verbose.status, plain.status, "{line}");
    }
}

#[test]
fn kernels_on_a_narrow_and_a_wide_terminal() {
    let line = "kernels templates.o --sort name";
    for columns in [80, 160] {
        let run = Shell::new().run_in_columns(columns, line);
        assert!(
            run.stdout
                .lines()
                .all(|line| line.chars().count() <= columns)
        );
        run.snapshot(&format!("kernels_{columns}_columns"), line);
    }
}
