//! `disasm`, with stand-ins for the disassemblers. `tests/reference` compares with the real ones.

use crate::support::{Shell, fixture};

const PTX: &str = "\
.version 8.0
.target sm_80
.extern .func puts();
.weak .func helper()
{
\tret;
}
.visible .entry _Z4usecPf(.param .u64 out)
{
\t.loc 1 7 3
\t{ call helper; } // \x1b[2J
\tret;
}
.entry _Z4usecPfi()
{
\texit;
}
.file 1 \"/src/k.cu\"
";

fn shell_with_ptx() -> Shell {
    let shell = Shell::new();
    shell.write("k.ptx", PTX);
    shell
}

#[test]
fn ptx_is_that_kernels_text_and_nothing_else() {
    let printed = shell_with_ptx().expect(0, "disasm k.ptx --ptx --lines --name 'usec(float*)'");
    let expected = "\
// usec(float*)
// _Z4usecPf
// k.ptx, container 0, compute_80
// 0 B shared
.visible .entry _Z4usecPf(.param .u64 out)
{
// /src/k.cu:7
    .loc 1 7 3
    { call helper; } // \\x1b[2J
    ret;
}
";
    assert_eq!(printed, expected);
}

#[test]
fn device_functions_come_only_on_request() {
    let shell = shell_with_ptx();
    let names = |flags| shell.column(0, &format!("disasm k.ptx --ptx {flags}"), "kernels", "name");
    assert_eq!(names(""), "_Z4usecPf _Z4usecPfi");
    assert_eq!(names("--functions --name help"), "helper");
}

#[test]
fn a_name_that_is_cut_short_is_shown_once_no_better_one_has_come() {
    let line = "disasm k.ptx --ptx --name 'usec(float *, in...'";
    assert_eq!(
        shell_with_ptx().column(0, line, "kernels", "name"),
        "_Z4usecPfi"
    );
}

#[test]
fn a_gpu_that_has_a_cubin_still_gets_the_ptx_that_it_could_compile() {
    let shell = Shell::new();
    assert_eq!(
        shell.column(0, "disasm a.o --ptx --for h100", "kernels", "arch"),
        "compute_90"
    );
    shell.says(
        1,
        "disasm a.o --ptx --for a100",
        &["sm_80 can compile none of the PTX in 1 container, built for compute_90"],
    );
}

#[test]
fn a_miss_says_where_else_to_look() {
    let shell = Shell::new();
    shell.says(
        1,
        "disasm a.o --for b200 --name ka",
        &[
            "sm_100 takes none of the machine code in 1 container, built for sm_80, sm_90",
            "--arch in place of --for",
            "with --ptx, 1 image of PTX",
        ],
    );
    shell.says(1, "disasm zstd.fatbin --name kaa", &["did you mean 'ka'?"]);
    shell.says(
        1,
        "disasm a.o b.o --for h100 --name kb",
        &["no kernel matches", "in 1 container, built for sm_80"],
    );
    shell.says(
        1,
        "disasm classes.fatbin --functions --name step",
        &["no kernel or function matches", "without -rdc"],
    );
}

#[test]
fn markdown_is_a_block_of_code_and_csv_has_a_row_for_each_line() {
    let shell = shell_with_ptx();
    let line = "disasm k.ptx --ptx --name _Z4usecPfi --format";
    shell.says(
        0,
        &format!("{line} markdown"),
        &["\n    {\n        exit;\n"],
    );
    shell.says(
        0,
        &format!("{line} csv"),
        &["\nk.ptx,0,0,compute_80,_Z4usecPfi,,exit;,,\n"],
    );
}

#[test]
fn a_missing_tool_is_reported_once_with_the_way_to_get_it() {
    let shell = Shell::new();
    let printed = shell.expect(2, "disasm a.o b.o");
    assert_eq!(printed.lines().count(), 1, "{printed}");
    assert!(printed.contains("pip install nvidia-cuda-nvdisasm`, or point to it with --nvdisasm"));
    shell.says(
        2,
        "disasm hip.so --llvm-objdump nowhere",
        &["llvm-objdump was not found at nowhere"],
    );
}

#[cfg(unix)]
mod with_stand_ins {
    use super::*;

    const NVDISASM: &str = r#"/bin/cp "$4" "$2.input"
echo '	.headerflags	@"EF_CUDA_SM90"'
echo '        /*0000*/                   LDC R1, c[0x0][0x28] ;'
echo '        /*0010*/              @!P0 EXIT ;'"#;
    const OLD_NVDISASM: &str = r#"[ "$1" = --help ] && echo "'SM75','SM80'" && exit 0
echo "nvdisasm fatal   : Value '$2' is not defined for option 'binary'" >&2; exit 1"#;

    #[test]
    fn nvdisasm_gets_only_that_kernels_code_from_the_image_that_the_gpu_takes() {
        let shell = Shell::new();
        shell.install("nvdisasm", NVDISASM);
        let expected = "\
// ka
// whole.so, a.cu, sm_90
// 8 registers, 0 B shared, 0 B stack, 0 spills, 256 B of code
  /*0000*/       LDC R1, c[0x0][0x28] ;
  /*0010*/  @!P0 EXIT ;
";
        assert_eq!(
            shell.expect(0, "disasm whole.so --for h100 --name ka"),
            expected
        );
        let code = shell.read("SM90.input");
        assert_eq!(code.len(), 256);
        assert!(
            fixture("a.sm_90.cubin")
                .windows(256)
                .any(|part| part == code)
        );
    }

    #[test]
    fn the_heading_has_the_tables_figures() {
        let shell = Shell::new();
        shell.install("nvdisasm", NVDISASM);
        shell.says(
            0,
            "disasm v2.fatbin --for h100 --name hungry",
            &["56 B stack, 26 spill instructions"],
        );
        let ptx = ".version 8.0\n.target sm_80\n.entry k()\n{\n.shared .b8 tile[1232];\nret;\n}\n";
        shell.write("k.ptx", ptx);
        shell.says(0, "disasm k.ptx --ptx", &["1232 B shared"]);
    }

    #[test]
    fn an_nvdisasm_that_is_too_old_says_which_release_is_needed() {
        let shell = Shell::new();
        shell.install("nvdisasm", OLD_NVDISASM);
        shell.says(
            2,
            "disasm a.sm_90.cubin",
            &[
                "a.sm_90.cubin: ",
                "does not know sm_90",
                "CUDA 11.8 or later",
            ],
        );
    }

    #[test]
    fn a_later_nvdisasm_is_tried_when_the_first_is_too_old() {
        let shell = Shell::new();
        shell.install("nvdisasm", OLD_NVDISASM);
        shell.install("../cuda/bin/nvdisasm", NVDISASM);
        shell.says(0, "disasm a.sm_90.cubin", &["EXIT"]);
    }

    #[test]
    fn a_tool_that_fails_or_prints_no_code_is_an_error() {
        let shell = Shell::new();
        shell.install("nvdisasm", "echo 'Illegal instruction' >&2; exit 1");
        shell.says(
            2,
            "disasm a.sm_90.cubin",
            &["Illegal instruction", "nvdisasm failed"],
        );
        shell.install("nvdisasm", "exit 0");
        shell.says(2, "disasm a.sm_90.cubin", &["printed no code for ka"]);
    }
}
