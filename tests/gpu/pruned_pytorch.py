"""Proves on an H100 or H200 that PyTorch gives the same results once it and all its NVIDIA libraries are pruned.

usage: python3 tests/gpu/pruned_pytorch.py PATH_TO_FATBIN [DEVICE]

Needs PyTorch for CUDA 13 as pip installs it, and room for a copy. With the device `cpu`, it shows only that the
pruned libraries load.
"""

import importlib.util
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import run

FATBIN = Path(sys.argv[1]).resolve()
DEVICE = sys.argv[2] if len(sys.argv) > 2 else "cuda"
OPERATIONS = Path(__file__).resolve().with_name("pytorch_operations.py")
SITE = Path(importlib.util.find_spec("torch").origin).resolve().parents[1]
# Each of these must be mapped from the pruned copy. Only --embedded changes cuFFT.
REQUIRED = ["libtorch_cuda.", "libcublas.", "libcublasLt.", "libcudnn_", "libcufft.", "libcurand.", "libcusolver."]
REQUIRED += ["libcusparse.", "libcusparseLt.", "libnccl."]
# Not every build of PyTorch has this.
OPTIONAL_OPERATIONS = {"semi_structured_sparse"}
# For results that differ between two runs of the original too, because of atomic additions.
TOLERANCE = 1e-3


def run_operations(site):
    directories = sorted({str(library.parent) for library in (site / "nvidia").rglob("*.so*")})
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")]),
        "LD_LIBRARY_PATH": os.pathsep.join([*directories, os.environ.get("LD_LIBRARY_PATH", "")]),
        "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
        "CUDA_CACHE_DISABLE": "1",
    }
    return json.loads(run(sys.executable, OPERATIONS, DEVICE, env=environment).splitlines()[-1])


def prune_into(site, flags):
    """Gives the saving of each changed file, by its path in the copy, and the problems that were reported."""
    savings, problems = {}, []
    for package in ("torch", "nvidia"):
        command = [FATBIN, "prune", SITE / package, "--arch", "9.0", *flags, "-o", site / package, "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        problems += [f"{problem['file']}: {problem['message']}" for problem in report["problems"]]
        for row in report["files"]:
            if row["status"] == "changed":
                savings[site / Path(row["file"]).relative_to(SITE)] = row["before"] - row["after"]
    return savings, problems


def result_faults(original, again, pruned):
    for name, expected in original.items():
        actual = pruned[name]
        if "error" in expected:
            print(f"  {name}: fails in the original too: {expected['error']}")
            if DEVICE != "cpu" and name not in OPTIONAL_OPERATIONS:
                yield f"{name} was not tried"
        elif actual == expected:
            print(f"  {name}: the same bytes, {actual['digest']}")
        elif again[name] != expected and math.isclose(actual.get("norm", 0), expected["norm"], rel_tol=TOLERANCE):
            print(f"  {name}: the same norm; the original's bytes vary too")
        else:
            yield f"{name} gave {actual}, not {expected}"


def mapping_faults(mapped, site, savings):
    if not savings:
        yield "no file was changed"
    pruned_names = {path.name for path in savings}
    for path in map(Path, mapped):
        if path in savings:
            print(f"  mapped {path}, {savings[path] >> 20} MiB smaller")
        elif path.name in pruned_names:
            yield f"{path} is mapped in place of its pruned copy"
    names = [path.name for path in map(Path, mapped) if path.is_relative_to(site)]
    for start in REQUIRED if DEVICE != "cpu" else REQUIRED[:1]:
        if not any(name.startswith(start) for name in names):
            yield f"no pruned {start}* is mapped"


def main():
    original, again = (run_operations(SITE)["results"] for _ in range(2))
    failed = False
    for flags in ([], ["--embedded"]):
        with tempfile.TemporaryDirectory() as directory:
            site = Path(directory).resolve()
            savings, faults = prune_into(site, flags)
            print(
                f"prune {' '.join(flags)}: {len(savings)} files, {sum(savings.values()) >> 20} MiB smaller", flush=True
            )
            pruned = run_operations(site)
        faults += [*result_faults(original, again, pruned["results"]), *mapping_faults(pruned["mapped"], site, savings)]
        print(*(f"FAILED {fault}" for fault in faults), "FAILED" if faults else "ok", sep="\n", flush=True)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
