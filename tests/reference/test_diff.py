"""`diff` on what other compilers and modes make of the planted changes, and its listings."""

import pytest
from tools import CUDA13, FATBIN, FIXTURES, LLVM, NVCC, fatbin, gencode, run

SOURCES = FIXTURES / "src"
ALL_CHANGES = ["-DSIGN=-", "-DGAIN=3.0f", "-DSEED=8", "-DBIAS=2.0f", '-DGREETING="hallo"']
SASS = ["--sass", "--for", "h100", "--nvdisasm", CUDA13 / "bin/nvdisasm"]
HIP_SOURCE = """
#define DEVICE __attribute__((device))
__attribute__((constant)) float gain = GAIN;
static DEVICE __attribute__((noinline)) float biased(float x) { return x * x + BIAS; }
extern "C" __attribute__((global)) void scale(float *x) { *x *= gain; }
extern "C" __attribute__((global)) void activate(float *x) { *x = biased(*x); }
static DEVICE float target(float x) { return x * FACTOR; }
DEVICE float (*chosen)(float) = target;
extern "C" __attribute__((global)) void apply(float *x, float (*f)(float)) { *x = f(*x); }
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
"""
SUBTLE_SOURCE = r"""
#include <cassert>
#include <cstdio>
#define KERNEL extern "C" __global__ void
__device__ float target(float x) { return x * EITHER(3, 4); }
__device__ float (*chosen)(float) = target;
KERNEL apply(float *x, float (*f)(float)) { *x = f(*x); }
__device__ __align__(EITHER(4, 1024)) char buffer[256];
KERNEL stage(char **out) { *out = buffer; }
KERNEL report(int x) { printf(EITHER("%d/dims.h", "%x/dims.h"), x); }
KERNEL __launch_bounds__(EITHER(128, 256)) bounded(float *x) { *x = 1; }
KERNEL tiled(int *x) { __shared__ int s[EITHER(32, 64)]; s[threadIdx.x] = *x; __syncthreads(); *x = s[3]; }
__device__ EITHER(, __managed__) int total;
KERNEL excused(const char **why, int i) { if (i) { *why = EITHER("overflow", "bad size"); assert(0); } }
KERNEL reworded(int i) { assert(EITHER(i > 0, 0 < i)); }
KERNEL unchanged(float *x) { *x = 2; }
"""


def changed_code(old, new, *flags, status=1):
    changes = fatbin("diff", old, new, "--fail-on", "code", *flags, status=status)["changes"]
    return [change for change in changes if change["what"] == "code-changed"]


def changed_lines(change):
    return [" ".join(line.split()) for line in change["diff"] if line[0] in "+-"]


@pytest.mark.parametrize(
    "flags",
    [gencode("120,sm_120"), ["-rdc=true", *gencode("90,sm_90", "90,compute_90")]],
    ids=["blackwell", "relocatable"],
)
def test_each_change_is_named_and_moved_lines_are_not(flags, tmp_path):
    def build(name, *more, margin=""):
        source = tmp_path / name / "changes.cu"
        source.parent.mkdir()
        source.write_text(margin + (SOURCES / "changes.cu").read_text())
        run(NVCC, "-fatbin", *flags, *more, source, "-o", source.with_suffix(".fatbin"))
        return source.with_suffix(".fatbin")

    first = build("first")
    assert changed_code(first, build("moved", "-lineinfo", margin="\n" * 9), status=0) == []
    names = {change["demangled"] for change in changed_code(first, build("changed", *ALL_CHANGES))}
    assert names - {"biased(float)"} == {"axpy", "gain", "seed", "activate(float*)", "greet(int)"}


def test_a_flipped_sign_is_one_instruction_even_after_a_refactor():
    builds = (FIXTURES / f"changes_{name}.fatbin" for name in ("refactor", "sign"))
    (change,) = changed_code(*builds, *SASS)
    old, new = changed_lines(change)
    assert old.startswith("- FFMA") and new[1:].replace("-", "") == old[1:] != new[1:]


def test_a_listing_has_no_noise_from_moved_constants_strings_and_lines():
    builds = (FIXTURES / f"changes_{name}.fatbin" for name in ("refactor", "indirect"))
    (change,) = changed_code(*builds, *SASS, "--name", "greet")
    assert changed_lines(change) == ['-literal: "hello %d\\n"', '+literal: "hallo %d\\n"']


def test_amd_code(tmp_path):
    def build(name, *flags, gain="2.0f", bias="1.0f", factor="3.0f"):
        source = tmp_path / f"{name}.hip"
        source.write_text("\n" * len(name) + HIP_SOURCE)
        device_only = ["-nogpuinc", "-nogpulib", "--cuda-device-only", "--no-gpu-bundle-output"]
        values = [f"-DGAIN={gain}", f"-DBIAS={bias}", f"-DFACTOR={factor}"]
        flags = ["-O2", "--offload-arch=gfx942", *values, *device_only, *flags]
        run(LLVM / "bin/clang", "-x", "hip", *flags, "-c", source, "-o", source.with_suffix(".hsaco"))
        return source.with_suffix(".hsaco")

    first = build("first")
    assert changed_code(first, build("with_lines", "-gline-tables-only"), status=0) == []
    objdump = ["--llvm-objdump", LLVM / "bin"]
    kernel, constant = changed_code(first, build("changed", gain="3.0f", bias="2.0f"), "--sass", *objdump)
    assert (kernel["name"], constant["name"]) == ("activate", "gain")
    assert [line.split()[-1] for line in changed_lines(kernel)] == ["1.0", "2.0"]
    assert [line.split()[2] for line in changed_lines(constant)] == ["40000000", "40400000"]
    assert [line.split()[-1] for line in changed_lines(constant)] == ["2.0", "3.0"]

    old, new = build("first_target"), build("other_target", factor="4.0f")
    assert [change["name"] for change in changed_code(old, new, "--name", "apply")] == ["chosen"]
    assert changed_code(old, new, "--name", "scale", status=0) == []


def compile_source(path, source, *flags):
    path.with_suffix(".cu").write_text(source)
    run(NVCC, "-fatbin", *flags, path.with_suffix(".cu"), "-o", path.with_suffix(".fatbin"))
    return path.with_suffix(".fatbin")


@pytest.fixture(scope="module")
def subtle_builds(tmp_path_factory):
    directory = tmp_path_factory.mktemp("subtle")
    flags = ["-rdc=true", *gencode("90,sm_90", "90,compute_90")]
    return [
        compile_source(directory / side, f"#define EITHER(old, new) {side}\n{SUBTLE_SOURCE}", *flags)
        for side in ("old", "new")
    ]


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
@pytest.mark.parametrize(
    ("kernel", "changed"),
    [
        ("apply", "chosen"),
        ("stage", "buffer"),
        ("report", "report"),
        ("excused", "excused"),
        ("reworded", None),
        ("unchanged", None),
    ],
)
def test_a_name_keeps_all_that_bears_on_the_kernel(subtle_builds, kind, kernel, changed):
    changes = changed_code(*subtle_builds, "--kind", kind, "--name", kernel, status=1 if changed else 0)
    assert changed in ([change["name"] for change in changes] or [None])


def test_a_listing_shows_attributes(subtle_builds):
    changes = changed_code(*subtle_builds, *SASS, "--name", "bounded|tiled|total")
    lines = {change["name"]: changed_lines(change) for change in changes}
    assert lines["bounded"] == ["- .max_threads 128", "+ .max_threads 256"]
    assert lines["tiled"] == ["- .shared_bytes 128", "+ .shared_bytes 256"]
    assert lines["total"] == ["+ .managed"]


def test_kernels_that_no_longer_share_a_static_variable(tmp_path):
    counter = "static __device__ int counter;"
    bump = "__global__ void bump() { counter++; }"
    get = "__global__ void get(int *out) { *out = counter; }"
    flags = gencode("90,sm_90")
    together = compile_source(tmp_path / "together", counter + bump + get, *flags)
    first = compile_source(tmp_path / "first", counter + bump, *flags)
    second = compile_source(tmp_path / "second", counter + get, *flags)
    apart, reordered = tmp_path / "apart.fatbin", tmp_path / "reordered.fatbin"
    apart.write_bytes(first.read_bytes() + second.read_bytes())
    reordered.write_bytes(second.read_bytes() + first.read_bytes())
    (change,) = changed_code(together, apart)
    assert change["subject"] == "variable" and "counter" in change["name"]
    assert changed_code(apart, reordered, status=0) == []


def test_rows_name_their_file_where_those_left_out_are_of_another(tmp_path):
    for side, value in (("old", 1), ("new", 2)):
        (tmp_path / side).mkdir()
        for name, count in (("first", 9), ("second", 1)):
            kernels = [f"__global__ void {name}{number}(int *p) {{ *p = {value}; }}" for number in range(count)]
            compile_source(tmp_path / side / name, "\n".join(kernels), *gencode("90,sm_90"))
    screen = run(FATBIN, "diff", tmp_path / "old", tmp_path / "new", status=1).stdout.decode()
    (row,) = (line for line in screen.splitlines() if "first0(" in line)
    assert "first.fatbin" in row
