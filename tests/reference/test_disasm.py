"""`disasm` against cuobjdump and llvm-objdump."""

import re

import pytest
from tools import CUDA12, CUDA13, CUOBJDUMP, FIXTURES, LLVM, NVCC, environment, fatbin, run

# The first on PATH refuses Maxwell, so the second must be found for that.
TOOLS = environment(CUDA13 / "bin", CUDA12 / "bin", LLVM / "bin")
INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]{4,})\*/\s+(.*?)\s*/\* 0x", re.M)
SOURCE = """\
template <int N> __global__ void scale(float *p, int n) {
    for (int i = 0; i < n; i++)
        p[i] *= N;
}
template __global__ void scale<3>(float *, int);
template __global__ void scale<5>(float *, int);
template __global__ void scale<7>(float *, int);
"""


def cuobjdump(program, *arguments):
    """The instructions of each function."""
    listing = run(program, "-sass", *arguments, env=environment(program.parent)).stdout.decode()
    parts = [part.split("\n", 1) for part in listing.split("Function : ")[1:]]
    return [(name, [(int(at, 16), text) for at, text in INSTRUCTION.findall(code)]) for name, code in parts]


def disasm(*arguments):
    kernels = fatbin("disasm", *arguments, env=TOOLS)["kernels"]
    return [(kernel["name"], [(line["address"], line["text"]) for line in kernel["lines"]]) for kernel in kernels]


def test_one_kernel_of_a_compressed_library_has_cuobjdumps_instructions(nvjpeg):
    rows = fatbin("kernels", nvjpeg["zstd"], "--for", "h100", "--sort", "code-size")["kernels"]
    name = rows[0]["name"]
    theirs = cuobjdump(CUOBJDUMP, "-arch", "sm_90", "-fun", name, nvjpeg["zstd"])
    assert len(theirs[0][1]) > 100
    assert disasm(nvjpeg["zstd"], "--for", "h100", "--name", rows[0]["demangled"]) == theirs


@pytest.mark.parametrize(("toolkit", "target"), [(CUDA12, "sm_52"), (CUDA13, "sm_120")])
def test_some_kernels_of_a_cubin_have_cuobjdumps_instructions(toolkit, target, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    run(toolkit / "bin/nvcc", "-cubin", f"-arch={target}", "k.cu", cwd=tmp_path)
    cubin = tmp_path / "k.cubin"
    theirs = [function for function in cuobjdump(toolkit / "bin/cuobjdump", cubin) if "Li5E" not in function[0]]
    assert len(theirs) == 2
    assert disasm(cubin, "--name", "scale<[37]>") == theirs
    assert disasm(cubin, "--name", theirs[0][0]) == theirs[:1]


def test_each_instruction_has_the_source_line_that_it_came_from(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    run(NVCC, "-fatbin", "-lineinfo", "-arch=sm_90", "k.cu", cwd=tmp_path)
    for flags, multiply in (([], "FMUL"), (["--ptx"], "mul.f32")):
        report = fatbin("disasm", tmp_path / "k.fatbin", "--name", "scale<5>", "--lines", *flags, env=TOOLS)
        (kernel,) = report["kernels"]
        places = {(line["source_file"], line["source_line"]) for line in kernel["lines"] if multiply in line["text"]}
        assert places == {(str(tmp_path / "k.cu"), 3)}


def test_amd_code_has_llvm_objdumps_instructions():
    path = FIXTURES / "gfx942.hsaco"
    ((_, ours),) = disasm(path, "--name", "^first$")
    listing = run(LLVM / "bin/llvm-objdump", "--disassemble-symbols=first", path).stdout.decode()
    theirs = re.findall(r"^\t(.*?)\s*//", listing, re.M)
    # llvm-objdump goes on through the padding before the next function.
    assert [text.split(" //")[0] for _, text in ours] == theirs[: theirs.index("s_endpgm") + 1]
