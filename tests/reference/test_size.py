"""`size --by section` against readelf."""

import re

import pytest
from tools import CUOBJDUMP, FIXTURES, NVCC, fatbin, run

SECTION = re.compile(r"^ *\[ *\d+\] (\.\S+) +(\S+) +[0-9a-f]{16} ([0-9a-f]+) ([0-9a-f]+) ", re.M)
NAMES = {
    "code": r"\.text.*",
    "constants": r"\.nv\.constant.*|\.rodata",
    "variables": r"\.nv\.global\.init|\.data",
    "debug information": r".*[._]debug_.*",
    "symbols and names": r"\.(symtab|strtab|shstrtab|dynsym|dynstr|hash|gnu\.hash)",
}
SOURCE = """\
__constant__ float weights[300] = {1, 2, 3};
__device__ int counts[50] = {4, 5, 6};
__device__ int zeros[100000];
extern "C" __global__ void weigh(float *p) {
    __shared__ float tile[4096];
    tile[threadIdx.x] = weights[counts[threadIdx.x]] + zeros[blockIdx.x];
    __syncthreads();
    p[threadIdx.x] = tile[threadIdx.x ^ 1];
}
extern "C" __global__ void clear(float *p) { *p = 0; }
"""


def readelf(*paths, suffix=""):
    listing = run("readelf", "--section-headers", "--wide", *paths).stdout.decode()
    # From sm_100, two sections can have the same bytes. The first name counts.
    by_place = {}
    for number, table in enumerate(listing.split("Section Headers:")):
        for name, kind, offset, size in SECTION.findall(table):
            if kind != "NOBITS":
                by_place.setdefault((number, offset, size), (name, int(size, 16)))
    sections = by_place.values()
    return {
        row: sum(size for name, size in sections if re.fullmatch(pattern, name) and name.endswith(suffix))
        for row, pattern in NAMES.items()
    }


def rows(*arguments):
    return {row["name"]: row["size"] for row in fatbin("size", "--by", "section", *arguments)["rows"]}


def main_rows(*arguments):
    ours = rows(*arguments)
    return {row: ours.get(row, 0) for row in NAMES}


@pytest.mark.parametrize("flags", ["-arch=sm_90 -G", "-arch=sm_100 -lineinfo"])
def test_a_cubin_and_one_of_its_kernels_have_readelfs_sizes(flags, tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    run(NVCC, "-cubin", *flags.split(), "k.cu", cwd=tmp_path)
    cubin = tmp_path / "k.cubin"
    theirs = readelf(cubin)
    assert all(theirs.values())
    assert main_rows(cubin) == theirs
    assert sum(rows(cubin).values()) == cubin.stat().st_size

    ours, theirs = main_rows(cubin, "--name", "weigh"), readelf(cubin, suffix=".weigh")
    assert (ours["code"], ours["constants"]) == (theirs["code"], theirs["constants"])


def test_an_amd_code_object_has_readelfs_sizes():
    assert main_rows(FIXTURES / "gfx942.hsaco") == readelf(FIXTURES / "gfx942.hsaco")


def test_a_compressed_library_has_the_sizes_of_the_cubins_that_cuobjdump_extracts(nvjpeg, tmp_path):
    run(CUOBJDUMP, "-xelf", "all", nvjpeg["zstd"], cwd=tmp_path)
    assert main_rows(nvjpeg["zstd"]) == readelf(*tmp_path.glob("*.cubin"))
