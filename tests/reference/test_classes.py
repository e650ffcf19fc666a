"""Instruction classes of our own kernels, against the mnemonics that nvdisasm prints."""

import pytest
from benchmarks.classes import compare, rows_of
from tools import CUDA13, FIXTURES, fatbin, run

SOURCE = FIXTURES / "src/classes.cu"
TOOLS = CUDA13 / "bin"
EVERYWHERE = {"mma", "local", "fp64", "atomics"}
# The classes that each target has besides.
TARGETS = {
    "75": set(),
    "80": {"cp-async"},
    "86": {"cp-async"},
    "87": {"cp-async"},
    "89": {"cp-async"},
    "90a": {"cp-async", "tma", "wgmma"},
    "100a": {"cp-async", "tma", "tcgen05"},
    "103a": {"cp-async", "tma", "tcgen05"},
    "110a": {"cp-async", "tma", "tcgen05"},
    "120a": {"cp-async", "tma"},
    "121a": {"cp-async", "tma"},
}


def build(cubin, target, *flags):
    run(TOOLS / "nvcc", "-w", f"-arch=sm_{target}", SOURCE, "-cubin", "-o", cubin, *flags)
    return cubin


@pytest.mark.parametrize("target", TARGETS)
def test_each_class_has_nvdisasms_count(tmp_path, target):
    cubin = build(tmp_path / "k.cubin", target, "-DEVERY_FORM")
    sums = compare(cubin, rows_of(cubin))
    assert sums.keys() - {"kernels", "instructions"} == EVERYWHERE | TARGETS[target]


@pytest.mark.parametrize("target", ["80", "90a", "120a"])
def test_callees_count_in_separately_compiled_code(tmp_path, target):
    relocatable = build(tmp_path / "rdc.cubin", target, "-rdc=true")
    linked = tmp_path / "linked.cubin"
    run(TOOLS / "nvlink", f"-arch=sm_{target}", relocatable, "-o", linked)
    for cubin in (relocatable, linked):
        rows = rows_of(cubin)
        compare(cubin, rows)
        assert [row["mix"]["mma"] for row in rows if row["name"] == "calls_mma"] == [1]
        assert [row["name"] for row in rows if row["unread_calls"]] == ["calls_pointer"]


@pytest.mark.parametrize("target", ["80", "90", "120"])
def test_a_copied_function_counts_only_where_it_is_called(tmp_path, target):
    fatbin("extract", FIXTURES / "pointers.fatbin", "--arch", target, "-o", tmp_path)
    (cubin,) = tmp_path.rglob("*.cubin")
    assert compare(cubin, rows_of(cubin))["mma"] == 2


def test_a_kernel_that_the_device_link_dropped_proves_nothing(tmp_path):
    arch = "-gencode=arch=compute_80,code=sm_80"
    run(TOOLS / "nvcc", "-w", arch, "-dc", SOURCE, "-o", "k.o", cwd=tmp_path)
    for kept, status in (("gemm", 0), ("atomics", 1)):
        link = ["-dlink", f"-L{CUDA13 / 'lib'}", f"-Xnvlink=-kernels-used={kept}"]
        run(TOOLS / "nvcc", arch, *link, "k.o", "-o", "link.o", cwd=tmp_path)
        run("ld", "-r", "k.o", "link.o", "-o", "both.o", cwd=tmp_path)
        report = fatbin("check", tmp_path / "both.o", "--arch=8.0", "--require-instruction=gemm=mma", status=status)
        assert [row["uncertain"] for row in report["violations"]] == [True] * status
