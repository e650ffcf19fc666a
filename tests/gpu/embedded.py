"""Proves on an H100 or H200 that each embedded form of a fatbin loads and runs.

usage: python3 tests/gpu/embedded.py PATH_TO_FATBIN [RUST_PROGRAM]

Needs nvcc, gcc and CMake, and rustc unless RUST_PROGRAM is given. To build that on another machine:

    fatbin pack tests/fixtures/a.sm_{80,90}.cubin --emit rust --symbol KERNELS -o kernels.rs
    OUT_DIR=$PWD rustc --edition 2024 tests/gpu/embedded.rs
"""

import os
import shutil
import sys
from pathlib import Path

from harness import run, run_checks

FATBIN = Path(sys.argv[1]).resolve()
RUST_PROGRAM = Path(sys.argv[2]).resolve() if len(sys.argv) > 2 else None
ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
CUBINS = [FIXTURES / "a.sm_80.cubin", FIXTURES / "a.sm_90.cubin"]
# The driver takes a cubin from the first, and compiles the second.
IMAGE_SETS = [CUBINS, [FIXTURES / "cuda12.ptx"]]
KERNEL_RESULT = "11\n"
# It declares the driver's functions itself, so that it links against libcuda.so.1 with no toolkit.
MAIN = r"""
#include <stdio.h>
#include "kernels.h"
#define CALL(name, ...) do { \
    extern int name(); \
    int status = name(__VA_ARGS__); \
    if (status) { printf(#name " gave %d\n", status); return 1; } \
} while (0)
int main(void) {
    void *context, *module, *kernel, *device, *parameters[] = {&device};
    int result = 0;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, kernels);
    CALL(cuModuleGetFunction, &kernel, module, "ka");
    CALL(cuMemAlloc_v2, &device, sizeof result);
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
    CALL(cuMemcpyDtoH_v2, &result, device, sizeof result);
    printf("%d\n", result);
    return 0;
}
"""
GCC = ["gcc", "-std=c11"]
DRIVER = "-l:libcuda.so.1"
CMAKE_LISTS = f"""
cmake_minimum_required(VERSION 3.20)
project(demo LANGUAGES C CUDA)
include({ROOT}/cmake/Fatbin.cmake)
set(CMAKE_C_STANDARD 11)
add_library(ptx OBJECT {FIXTURES}/src/a.cu)
set_target_properties(ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 80-virtual)
add_executable(app main.c)
target_link_libraries(app PRIVATE {DRIVER})
fatbin_embed(app SYMBOL kernels IMAGES ptx {CUBINS[0]})
fatbin_check(app ARCHITECTURES native OPTIONS --allow-jit)
"""


def pack(images, form, output, *flags, symbol="kernels"):
    run(FATBIN, "pack", *images, "--emit", form, "--symbol", symbol, "-o", output, *flags)


def check_c_array():
    for images in IMAGE_SETS:
        pack(images, "c", "kernels.h")
        run(*GCC, "main.c", DRIVER, "-o", "app")
        assert run("./app") == KERNEL_RESULT


def check_object():
    Path("kernels.h").write_text("extern const unsigned char kernels[];")
    # A byte just before the container would misalign it, if the object did not ask for more.
    Path("odd.c").write_text("const char odd = 1;")
    for images in IMAGE_SETS:
        for codec in ("none", "lz4", "zstd"):
            pack(images, "object", "kernels.o", "--compress", codec)
            run(*GCC, "main.c", "odd.c", "kernels.o", DRIVER, "-o", "app")
            assert run("./app") == KERNEL_RESULT, (images, codec)
    run(*GCC, "-shared", "-fPIC", "main.c", "odd.c", "kernels.o", DRIVER, "-o", "libapp.so")
    run(*GCC, "./libapp.so", "-o", "from_library")
    assert run("./from_library") == KERNEL_RESULT


def check_rust_static():
    if RUST_PROGRAM:
        program = shutil.copy(RUST_PROGRAM, "./embedded")
        os.chmod(program, 0o755)
    else:
        pack(CUBINS, "rust", "kernels.rs", symbol="KERNELS")
        run("rustc", "--edition", "2024", ROOT / "tests/gpu/embedded.rs", env={**os.environ, "OUT_DIR": os.getcwd()})
    assert run("./embedded") == KERNEL_RESULT


def check_cmake():
    Path("CMakeLists.txt").write_text(CMAKE_LISTS)
    run("cmake", "-B", "build", f"-DFATBIN_PROGRAM={FATBIN}", "-DCMAKE_CUDA_ARCHITECTURES=90")
    assert "Passed." in run("cmake", "--build", "build")
    assert run("build/app") == KERNEL_RESULT


if __name__ == "__main__":
    sys.exit(run_checks(globals(), {"main.c": MAIN}))
