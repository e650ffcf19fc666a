"""Proves on an H100 or H200 that each verdict on a kernel's body is what happens.

usage: python3 tests/gpu/bodies.py PATH_TO_FATBIN

Needs nvcc. A trap spoils its process, so each kernel is launched in a new one.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

FATBIN = Path(sys.argv[1]).resolve()
SOURCE = Path(__file__).resolve().parents[1] / "fixtures/src/gated.cu"
MAIN = r"""
#include <cstdio>
#include <cuda_runtime.h>
extern "C" __global__ void KERNEL(int *);
int main() {
    int *device, host = 0;
    cudaMalloc(&device, sizeof host);
    cudaMemset(device, 0, sizeof host);
    void *arguments[] = {&device};
    int status = cudaLaunchKernel((void *)KERNEL, 1, 1, arguments);
    if (status == 0) status = cudaDeviceSynchronize();
    cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("status %d, wrote %d\n", status, host);
}
"""
# The case of gated.cu, its targets, the kernel, what `check` says of it on 9.0, and what a launch prints.
CASES = [
    ("SOUND", ["90,sm_90"], "attention", None, "status 0, wrote 2"),
    ("STALE", ["75,compute_75", "80,sm_80"], "attention", ("stale", "printf"), "needs sm_80\nstatus 0, wrote 0"),
    ("STALE", ["80,compute_80"], "attention", None, "status 0, wrote 2"),
    ("SHADOWED", ["80,compute_80", "90,sm_90"], "attention", ("shadowed", "empty"), "status 0, wrote 0"),
    ("TRAPS", ["90,sm_90"], "hopper_gemm", ("traps-everywhere", "trap"), "status 719, wrote 0"),
    ("TRAPS", ["90,sm_90", "90a,sm_90a"], "hopper_gemm", None, "status 0, wrote 2"),
    ("MISSING", ["80,compute_80", "100,sm_100"], "launched_by_host", ("missing", "missing"), "status 500, wrote 0"),
]


def run(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)


def try_case(directory, case, targets, kernel, verdict, printed):
    program = directory / "program"
    (directory / "main.cu").write_text(MAIN.replace("KERNEL", kernel))
    flags = [f"-gencode=arch=compute_{target.replace(',', ',code=')}" for target in targets]
    built = run("nvcc", f"-DCASE={case}", *flags, SOURCE, directory / "main.cu", "-o", program)
    assert built.returncode == 0, built.stderr

    report = json.loads(run(FATBIN, "check", program, "--arch", "9.0", "--allow-jit", "--json").stdout)
    verdicts = [(row["rule"], row["body"]) for row in report["kernel_findings"] if row["name"] == kernel]
    launched = run(program).stdout.strip()
    agrees = verdicts == ([verdict] if verdict else []) and launched.endswith(printed)
    print("ok" if agrees else "FAILED", case, targets, verdicts, repr(launched), flush=True)
    return agrees


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = [try_case(Path(scratch), *case) for case in CASES]
    sys.exit(not all(results))
