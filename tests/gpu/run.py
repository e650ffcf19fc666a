"""Proves on an H100 or H200 that what fatbin writes loads and runs.

usage: python3 tests/gpu/run.py PATH_TO_FATBIN

Needs nvcc, ptxas, nvlink and PyTorch for CUDA 13. CI has no GPU, so this is run by hand.
"""

import ctypes
import importlib.util
import json
import os
import shutil
import sys
from pathlib import Path

from harness import run, run_checks

FATBIN = Path(sys.argv[1]).resolve()
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
SOURCES = FIXTURES / "src"
WIDE = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (75, 80, 86, 90, 100, 120)]
MAIN = r"""
#include <cstdio>
#include <cuda_runtime.h>
extern "C" void run_a(int *), run_b(int *);
int main() {
    int *device, host[2] = {0, 0};
    cudaMalloc(&device, sizeof host);
    run_a(device);
    run_b(device + 1);
    cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d %d %d", host[0], host[1], (int)cudaGetLastError());
}
"""
TRAINING_STEP = """
import hashlib, torch
torch.manual_seed(0)
layer = torch.nn.TransformerEncoderLayer(256, 8, dropout=0.0, device="cuda", dtype=torch.bfloat16)
out = layer(torch.randn(32, 4, 256, device="cuda", dtype=torch.bfloat16))
out.float().square().sum().backward()
tensors = [out, out.flatten().sort().values, *(p.grad for p in layer.parameters())]
print(hashlib.sha256(b"".join(t.detach().float().cpu().numpy().tobytes() for t in tensors)).hexdigest())
print(*sorted({l.split()[-1] for l in open("/proc/self/maps") if "libtorch_cuda.so" in l or "libcublasLt" in l}))
"""
cuda = ctypes.CDLL("libcuda.so.1")


def fatbin(*arguments):
    return json.loads(run(FATBIN, *arguments, "--json"))


def call(name, *arguments):
    status = getattr(cuda, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def load(path):
    module = ctypes.c_void_p()
    call("cuModuleLoadData", ctypes.byref(module), Path(path).read_bytes())
    return module


def launch(path, kernel):
    """What a kernel of one `int *` parameter leaves in a zeroed int."""
    function, device, result = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_int()
    call("cuModuleGetFunction", ctypes.byref(function), load(path), kernel.encode())
    call("cuMemAlloc_v2", ctypes.byref(device), ctypes.c_size_t(4))
    call("cuMemsetD32_v2", device, 0, ctypes.c_size_t(1))
    call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, (ctypes.c_void_p * 1)(ctypes.addressof(device)), None)
    call("cuMemcpyDtoH_v2", ctypes.byref(result), device, ctypes.c_size_t(4))
    return result.value


def check_pack():
    for codec in ("none", "lz4", "zstd", "auto"):
        for names in (["a.sm_80.cubin", "a.sm_90.cubin"], ["a.sm_90a.cubin"], ["cuda12.cubin", "cuda12.ptx"]):
            fatbin("pack", *(FIXTURES / name for name in names), "--compress", codec, "-o", "k.fatbin")
            assert launch("k.fatbin", "ka") == 11


def check_symbols():
    run("nvcc", "-arch=sm_90", "-fatbin", SOURCES / "resources.cu")
    module = load("resources.fatbin")
    variables = [row for row in fatbin("symbols", "resources.fatbin", "--for", "native")["symbols"] if row["size"]]
    assert len(variables) == 4
    for row in variables:
        address, size = ctypes.c_uint64(), ctypes.c_size_t()
        call("cuModuleGetGlobal_v2", ctypes.byref(address), ctypes.byref(size), module, row["name"].encode())
        assert size.value == row["size"], row


def check_jit_and_link():
    fatbin("select", FIXTURES / "cuda12.ptx", "--arch", "native", "--jit", "--no-cache", "-o", "jit.cubin")
    assert launch("jit.cubin", "ka") == 11
    calls = "".join(f'extern "C" __device__ int f{n}(int);' for n in range(4))
    Path("top.cu").write_text(calls + 'extern "C" __global__ void k(int *o) { *o = f0(f1(f2(f3(*o)))); }')
    for n in range(4):
        Path(f"f{n}.cu").write_text(f'extern "C" __device__ int f{n}(int x) {{ return 10 * x + {n + 1}; }}')
    for name, mode in (("top", "-c"), ("f0", "-cubin"), ("f1", "-ptx"), ("f2", "-fatbin"), ("f3", "-c")):
        run("nvcc", "-rdc=true", "-arch=sm_90", mode, f"{name}.cu")
    run("ar", "rcs", "libf.a", "f3.o")
    fatbin("link", "top.o", "f0.cubin", "f1.ptx", "f2.fatbin", "libf.a", "--arch", "9.0", "--no-cache", "-o", "k.cubin")
    assert launch("k.cubin", "k") == 4321


def prune(path):
    report = fatbin("prune", path, "--arch", "9.0", "--in-place")
    assert report["after"] < report["before"], report
    print(f"  {path}: {report['before']:,} to {report['after']:,} bytes")


def check_pruned_programs():
    sources = [SOURCES / "a.cu", SOURCES / "b.cu"]
    run("nvcc", *WIDE, "main.cpp", *sources, "-o", "executable")
    prune("executable")
    run("nvcc", *WIDE, "-lib", *sources, "-o", "libk.a")
    prune("libk.a")
    run("nvcc", "main.cpp", "libk.a", "-o", "from_archive")
    # The second library has no linked image for this GPU, so its relocatable code is linked at load time.
    run("nvcc", *WIDE, "-dc", "-Xcompiler", "-fPIC", *sources)
    for name, targets in (("rdc", WIDE), ("late", WIDE[:2])):
        run("nvcc", *targets, "-shared", "-Xcompiler", "-fPIC", "a.o", "b.o", "-o", f"lib{name}.so")
        prune(f"lib{name}.so")
        run("nvcc", "main.cpp", "-L.", f"-l{name}", "-Xlinker", "-rpath=.", "-o", name)
    for program in ("executable", "from_archive", "rdc", "late"):
        assert run(f"./{program}") == "11 22 0", program


def check_nvcc_with_our_fatbinary():
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    Path("cuda/bin").mkdir(parents=True)
    for path in [*toolkit.iterdir(), *(toolkit / "bin").iterdir()]:
        if path.name not in ("bin", "nvcc", "fatbinary"):
            Path("cuda", path.relative_to(toolkit)).symlink_to(path)
    shutil.copy(toolkit / "bin/nvcc", "cuda/bin")
    Path("cuda/bin/fatbinary").write_text(f'#!/bin/sh\necho >> {Path.cwd()}/calls\nexec {FATBIN} fatbinary "$@"\n')
    Path("cuda/bin/fatbinary").chmod(0o755)
    for flags in ([], ["-rdc=true"]):
        Path("calls").write_text("")
        run(
            Path("cuda/bin/nvcc").resolve(),
            "-arch=sm_90",
            *flags,
            "main.cpp",
            SOURCES / "a.cu",
            SOURCES / "b.cu",
            "-o",
            "ours",
        )
        assert len(Path("calls").read_text()) == 3 and run("./ours") == "11 22 0"


def check_pruned_pytorch():
    before, libraries = run(sys.executable, "-c", TRAINING_STEP).splitlines()
    site = Path(importlib.util.find_spec("torch").origin).parents[1]
    for package in ("torch", "nvidia"):
        shutil.copytree(site / package, f"site/{package}", copy_function=os.symlink)
    pruned = []
    for library in map(Path, libraries.split()):
        copy = (
            Path("site", library.relative_to(site.resolve())).absolute()
            if library.is_relative_to(site.resolve())
            else Path(library.name).absolute()
        )
        copy.unlink(missing_ok=True)
        shutil.copy(library, copy)
        prune(copy)
        pruned.append(str(copy))
    search = os.pathsep.join([*(str(Path(path).parent) for path in pruned), os.environ.get("LD_LIBRARY_PATH", "")])
    env = {**os.environ, "PYTHONPATH": str(Path("site").absolute()), "LD_LIBRARY_PATH": search}
    after, mapped = run(sys.executable, "-c", TRAINING_STEP, env=env).splitlines()
    print(f"  mapped: {mapped}\n  results: {before[:16]} before, {after[:16]} after")
    assert after == before and mapped.split() == sorted(pruned) and len(pruned) == 2


def main():
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    return run_checks(globals(), {"main.cpp": MAIN})


if __name__ == "__main__":
    sys.exit(main())
