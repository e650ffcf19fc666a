"""Proves on an H100 or H200 that `fatbin doctor` agrees with what the GPU does.

usage: python3 tests/gpu/doctor.py PATH_TO_FATBIN

Needs nvcc, and PyTorch in the environment of the `python3` on the PATH.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import run_checks

FATBIN = Path(sys.argv[1]).resolve()
LAUNCHER = """
__global__ void store(int *p) { *p = 1; }
extern "C" int launch() {
    int *device;
    cudaMalloc(&device, sizeof(int));
    store<<<1, 1>>>(device);
    return cudaGetLastError();
}
"""
# It uses PyTorch, prints the error of the library's launch, and stays until its input ends.
PROCESS = """
import ctypes, sys, torch
assert torch.ones(64, 64, device="cuda").matmul(torch.ones(64, 64, device="cuda")).sum().item() == 64**3
print(ctypes.CDLL(sys.argv[1]).launch(), flush=True)
sys.stdin.read()
"""


def doctor(*arguments: str) -> tuple[int, dict[str, Any]]:
    """The exit status and the packages by name. The screen goes to the log."""
    subprocess.run([FATBIN, "doctor", *arguments], check=False)
    result = subprocess.run([FATBIN, "doctor", *arguments, "--json"], capture_output=True, check=False)
    return result.returncode, {row["name"]: row for row in json.loads(result.stdout)["packages"]}


def failing(packages: dict[str, Any]) -> list[str]:
    return [name for name, row in packages.items() if row["verdict"] == "fails"]


def after_launch(sm: int) -> tuple[int, int, dict[str, Any]]:
    """The error of launching a kernel built for `sm`, and what `doctor` says of that process."""
    with tempfile.TemporaryDirectory() as directory:
        source, library = Path(directory, "k.cu"), Path(directory, "libk.so")
        source.write_text(LAUNCHER)
        target = f"-gencode=arch=compute_{sm},code=sm_{sm}"
        subprocess.run(["nvcc", "-shared", "-Xcompiler=-fPIC", target, source, "-o", library], check=True)
        command = [sys.executable, "-c", PROCESS, str(library)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            assert process.stdout
            return int(process.stdout.readline()), *doctor("--pid", str(process.pid))


def check_the_installed_pytorch_is_healthy() -> None:
    status, packages = doctor()
    assert packages["torch"]["verdict"] == "ok", packages["torch"]
    assert (status, failing(packages)) == (0, [])


def check_a_process_that_got_error_209_has_its_library_named() -> None:
    error, status, packages = after_launch(80)
    assert (error, status, failing(packages)) == (209, 1, ["libk.so"])
    assert "209" in packages["libk.so"]["symptom"] and packages["torch"]["verdict"] == "ok"


def check_a_process_whose_kernels_ran_is_healthy() -> None:
    error, status, packages = after_launch(90)
    assert (error, status, packages["libk.so"]["verdict"]) == (0, 0, "ok")


if __name__ == "__main__":
    sys.exit(run_checks(globals()))
