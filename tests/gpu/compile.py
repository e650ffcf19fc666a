"""Proves on an H100 or H200 that what `fatbin compile` writes runs with no JIT.

usage: python3 tests/gpu/compile.py PATH_TO_FATBIN INPUTS

Needs nvcc, cuBLAS and NumPy. Make the directory INPUTS with a toolkit that is newer than the GPU's driver:

    pip download --no-deps --python-version 3.12 --only-binary=:all: -d INPUTS ctranslate2==4.9.4 pyyaml
    nvcc -gencode arch=compute_80,code=compute_80 tests/gpu/answer.cu -o INPUTS/new_ptx
    fatbin compile INPUTS/new_ptx --arch h100 -o INPUTS/new_ptx_compiled
"""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import harness

FATBIN, INPUTS = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
HERE = Path(__file__).resolve().parent
TOOLKIT = Path(shutil.which("nvcc")).resolve().parents[1]
ONLY_PTX = "-gencode=arch=compute_80,code=compute_80"
COLD = {"CUDA_CACHE_DISABLE": "1"}
NO_JIT = {**COLD, "CUDA_DISABLE_PTX_JIT": "1"}
ANSWER = "42\n"
UNSUPPORTED_PTX_VERSION, JIT_DISABLED = "error 222\n", "error 223\n"
# The kernel of answer.cu calls this when it is built with -DSEPARATE.
HELPER = "__device__ int six = 6;\n__device__ int times_six(int x) { return six * x; }\n"
HELPER_THAT_LAUNCHES = """
__device__ int six = 6;
__global__ void child() { six = 0; }
__device__ int times_six(int x) {
    int product = six * x;
    child<<<1, 1, 0, cudaStreamTailLaunch>>>();
    return cudaGetLastError() ? -1 : product;
}
"""


def run(*command, variables=None):
    return harness.run(*command, env={**os.environ, **(variables or {})})


def compile_in_place(path):
    return json.loads(run(FATBIN, "compile", path, "--arch", "native", "--in-place", "--no-cache", "--json"))


def expect_cure(program):
    assert run(program, variables=COLD) == ANSWER
    assert run(program, variables=NO_JIT) == JIT_DISABLED
    compile_in_place(program)
    assert run(program, variables=NO_JIT) == ANSWER
    run(FATBIN, "prune", program, "--arch", "native", "--in-place")
    run("strip", program)
    assert run(program, variables=NO_JIT) == ANSWER


def check_ptx_newer_than_the_driver_is_cured():
    for name in ("new_ptx", "new_ptx_compiled"):
        shutil.copy(INPUTS / name, name)
        os.chmod(name, 0o755)
    assert run("./new_ptx", variables=COLD) == UNSUPPORTED_PTX_VERSION
    assert run("./new_ptx_compiled", variables=NO_JIT) == ANSWER


def check_executables_run_without_jit():
    for flags in ([], ["-Xcompiler=-no-pie"], ["-G"]):
        run("nvcc", ONLY_PTX, *flags, HERE / "answer.cu", "-o", "app")
        expect_cure("./app")


def check_a_compiled_archive_links_and_runs_without_jit():
    run("nvcc", ONLY_PTX, "-lib", HERE / "answer.cu", "-o", "libanswer.a")
    compile_in_place("libanswer.a")
    run("nvcc", "--no-device-link", "libanswer.a", "-o", "app")
    assert run("./app", variables=NO_JIT) == ANSWER


def check_separately_compiled_code_runs_without_jit():
    Path("helper.cu").write_text(HELPER)
    run("nvcc", ONLY_PTX, "-rdc=true", "-DSEPARATE", HERE / "answer.cu", "helper.cu", "-o", "app")
    expect_cure("./app")


def check_dynamic_parallelism_runs_without_jit():
    Path("helper.cu").write_text(HELPER_THAT_LAUNCHES)
    run("nvcc", ONLY_PTX, "-rdc=true", "-DSEPARATE", HERE / "answer.cu", "helper.cu", "-o", "app")
    expect_cure("./app")


def translate(packages, variables):
    """The tokens and the time of a new process."""
    search = {"PYTHONPATH": packages, "LD_LIBRARY_PATH": f"{Path.cwd()}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    script = [sys.executable, HERE / "tiny_translator.py"]
    if not Path("model").exists():
        run(*script, "make", "model", variables=search)
    return json.loads(run(*script, "translate", "model", "cuda", variables={**search, **variables}))


def check_ctranslate2_gives_the_same_tokens_without_jit():
    (wheel,) = INPUTS.glob("ctranslate2-*.whl")
    shutil.copy(wheel, "compiled.whl")
    report = compile_in_place("compiled.whl")
    shutil.copy("compiled.whl", "pruned.whl")
    run(FATBIN, "prune", "pruned.whl", "--arch", "native", "--in-place")
    for name, source in (("original", wheel), ("compiled", "compiled.whl"), ("pruned", "pruned.whl")):
        for one in (*set(INPUTS.glob("*.whl")) - {wheel}, source):
            zipfile.ZipFile(one).extractall(name)
    # It opens cuBLAS 12 by name, and a later release serves.
    os.symlink(next(TOOLKIT.glob("lib*/libcublas.so.*")), "libcublas.so.12")

    by_jit = translate("original", COLD)
    assert len({token for sentence in by_jit["tokens"] for token in sentence}) > 3, by_jit
    print(f"  by JIT: {by_jit['seconds']:.2f} s; {len(report['compiled'])} cubins were added")
    for name in ("compiled", "pruned"):
        native = translate(name, NO_JIT)
        assert native["tokens"] == by_jit["tokens"]
        print(f"  {name}: {native['seconds']:.2f} s; the wheel has {Path(f'{name}.whl').stat().st_size:,} bytes")


if __name__ == "__main__":
    sys.exit(harness.run_checks(globals()))
