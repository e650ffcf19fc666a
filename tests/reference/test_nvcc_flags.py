"""Our reading of `-arch`, `-code` and `-gencode` against the images that nvcc emits for them."""

import itertools
import re

import pytest
from tools import CUDA12, CUOBJDUMP, FIXTURES, NVCC, fatbin, run

COMPILERS = {"13": NVCC, "12": CUDA12 / "bin/nvcc"}
PREFIXES = {"elf": "sm", "ptx": "compute", "nvvm": "lto"}
TARGETS = ["75", "80", "86", "90", "90a", "100", "100f", "100a", "103", "103f", "103a", "120", "120f", "121a"]
CODES = [f"{prefix}_{target}" for prefix in PREFIXES.values() for target in TARGETS]
PAIRS = list(itertools.product(TARGETS, CODES))

GRIDS = {
    "arch": [f"-arch={code}" for code in CODES],
    "gencode": [f"-gencode arch=compute_{arch},code={code}" for arch, code in PAIRS],
    "code-first": [f"-gencode=code={code},arch=compute_{arch}" for arch, code in PAIRS[::5]],
    "arch-and-code": [f"-code={code} -arch compute_{arch}" for arch, code in PAIRS[::5]],
}
COMBINATIONS = [
    "-arch=compute_90a",
    "--gpu-architecture sm_100f",
    "-gencode arch=compute_100f,code=[sm_100,sm_103a,compute_100f] -gencode arch=compute_120,code=sm_120",
    '--generate-code=code="sm_80,sm_86",arch=compute_75 -arch=sm_90a',
    "--gpu-architecture=compute_100f --gpu-code=sm_103,compute_100f -code=sm_100",
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("flags") / "k.cu"
    path.write_text('extern "C" __global__ void k(int *p) { *p = 1; }\n')
    return path


def our_reading(flags):
    report = fatbin("check", FIXTURES / "a.ptx", f"--arch={flags}", status=None)
    return {row["arch"] for row in report.get("requirements", [])}


def planned(nvcc, flags, source):
    """The images in the fatbinary command that nvcc would run. None if it refuses the flags."""
    result = run(nvcc, "--dryrun", "-fatbin", "-rdc=true", source, *flags.split(), status=None)
    if result.returncode != 0:
        return None
    images = re.findall(r"kind=(\w+),sm=(\w+)", result.stderr.decode())
    return {f"{PREFIXES[kind]}_{target}" for kind, target in images}


@pytest.mark.parametrize("release", COMPILERS)
@pytest.mark.parametrize("grid", GRIDS)
def test_flags_ask_for_what_nvcc_plans(release, grid, source):
    plans = {flags: planned(COMPILERS[release], flags, source) for flags in GRIDS[grid]}
    accepted = {flags: images for flags, images in plans.items() if images is not None}
    assert len(accepted) >= 20
    assert {flags: our_reading(flags) for flags in accepted} == accepted


@pytest.mark.parametrize("flags", COMBINATIONS)
def test_a_build_has_exactly_what_its_own_flags_ask_for(flags, source, tmp_path):
    built = tmp_path / "k.fatbin"
    run(NVCC, "-fatbin", source, *flags.split(), "-o", built)
    assert len(run(CUOBJDUMP, "-lelf", "-lptx", built).stdout.splitlines()) == len(our_reading(flags))
    fatbin("check", built, f"--arch={flags}", "--exact", "--no-extra")
