"""Proves on an H100 or H200 that an edited program and an edited library run their new code.

usage: python3 tests/gpu/edit.py PATH_TO_FATBIN

Needs nvcc.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import harness

FATBIN = Path(sys.argv[1]).resolve()
# Many STEPS make a cubin larger than the one that it replaces, so that the file must grow.
KERNEL = r"""
#include <cuda_runtime.h>
__device__ int offset;
__constant__ int factor;
extern "C" __global__ void answer(int *out) {
    int sum = 0;
#pragma unroll
    for (int i = 0; i < STEPS; i++) sum += ((volatile int *)out)[0];
    *out = ANSWER * factor + offset + sum;
}
extern "C" int ask() {
    int *device, host = 0;
    int one = 1, thousand = 1000;
    cudaMalloc(&device, sizeof host);
    cudaMemset(device, 0, sizeof host);
    cudaMemcpyToSymbol(factor, &one, sizeof one);
    cudaMemcpyToSymbol(offset, &thousand, sizeof thousand);
    answer<<<1, 1>>>(device);
    if (int status = cudaGetLastError()) return -status;
    if (int status = cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost)) return -status;
    return host;
}
"""
OTHER = r"""
#include <cuda_runtime.h>
__global__ void other(int *out) { *out = 7; }
extern "C" int ask_other() {
    int *device, host = 0;
    cudaMalloc(&device, sizeof host);
    other<<<1, 1>>>(device);
    cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    return host;
}
"""
MAIN = r"""
#include <cstdio>
extern "C" int ask(), ask_other();
int main() { int first = ask(); printf("%d %d\n", first, ask_other()); }
"""
NO_KERNEL_IMAGE = 209
# Each edit takes what the last one left: what it is, the command, and what the program then prints.
EDITS = [
    ("as built", None, "1001 7"),
    ("a larger cubin replaces the old one", [FATBIN, "edit", "--replace", "large.cubin"], "1002 7"),
    ("stripped", ["strip"], "1002 7"),
    ("a small one replaces that", [FATBIN, "edit", "--replace", "small.cubin", "--compress", "zstd"], "1003 7"),
    ("an sm_90a cubin is added, and ranks first", [FATBIN, "edit", "--add", "specific.cubin"], "1004 7"),
    ("both are removed", [FATBIN, "edit", "--container", "NUMBER", "--remove", "90"], f"-{NO_KERNEL_IMAGE} 7"),
    ("one is added again", [FATBIN, "edit", "--add", "large.cubin"], "1002 7"),
]


def run(*command):
    environment = {
        **os.environ,
        "CUDA_CACHE_DISABLE": "1",
        "CUDA_DISABLE_PTX_JIT": "1",
        "LD_LIBRARY_PATH": search_path(),
    }
    return harness.run(*command, env=environment).strip()


def search_path():
    return os.pathsep.join(filter(None, [os.getcwd(), os.environ.get("LD_LIBRARY_PATH")]))


def build():
    for name, text in (("k.cu", KERNEL), ("other.cu", OTHER), ("main.cpp", MAIN)):
        Path(name).write_text(text)
    for name, target, answer, steps in (("large", "90", 2, 2000), ("small", "90", 3, 1), ("specific", "90a", 4, 1)):
        flags = [f"-gencode=arch=compute_{target},code=sm_{target}", f"-DANSWER={answer}", f"-DSTEPS={steps}"]
        run("nvcc", *flags, "-cubin", "k.cu", "-o", f"{name}.cubin")
    targets = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90)]
    run("nvcc", *targets, "-DANSWER=1", "-DSTEPS=1", "-Xcompiler", "-fPIC", "-c", "k.cu", "other.cu")
    run("nvcc", *targets, "main.cpp", "k.o", "other.o", "-o", "program")
    run("nvcc", *targets, "-shared", "k.o", "other.o", "-o", "libk.so")
    run("g++", "main.cpp", "-L.", "-lk", "-o", "caller")


def try_edits(edited, program):
    images = json.loads(run(FATBIN, "list", edited, "--json"))["images"]
    number = next(image["container"] for image in images if image["source"] == "k.cu")
    results = []
    for name, command, expected in EDITS:
        if command:
            words = [number if word == "NUMBER" else word for word in command]
            run(*words, edited, *(["--in-place"] if command[0] == FATBIN else []))
        printed = run(f"./{program}")
        results.append(printed == expected)
        size = Path(edited).stat().st_size
        print("ok" if results[-1] else "FAILED", f"{edited}: {name}: {printed!r}, {size:,} bytes", flush=True)
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        build()
        results = try_edits("program", "program") + try_edits("libk.so", "caller")
    sys.exit(not all(results))
