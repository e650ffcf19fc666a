"""Kernel bodies: our own kernels, whose answers are known, and a real library against nvdisasm's mnemonics."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from tools import CUDA12, CUDA13, FATBIN, FIXTURES, fatbin, run

SOURCE = FIXTURES / "src/bodies.cu"
TARGETS = {"50": CUDA12, "61": CUDA12, "70": CUDA12, "75": CUDA13, "80": CUDA13, "90": CUDA13, "90a": CUDA13}
TARGETS |= {"100": CUDA13, "100a": CUDA13, "120": CUDA13}
MESSAGES = {
    "trap_printf": "Arch conditional MMA used without sm_90a",
    "trap_printf_brkpt": "%s not implemented",
    "trap_helper": "%s:%d: ERROR: CUDA kernel %s has no device code",
    "assert_zero": "0",
    "assert_text": 'false && "needs Hopper"',
    "printf_return": "FATAL: built for the wrong GPU",
    "printf_thread0": "FATAL: thread 0 says no",
    "gutted_mma": "Attempting to use MMA without CUTE_ARCH_MMA_SM90A_ENABLED",
    "printf_always": "hello",
    "assert_always": "p[threadIdx.x] >= 0",
}
WRITE = re.compile(r"\b(ST|STG|ATOM|ATOMG|RED|REDG|SUST|SURED|UTMASTG|UTMAREDG|UBLKCP|UBLKRED|USTGR|UREDGR)[. ]")


def build(directory, target):
    """PTX, and cubins that are plain, relocatable and linked; the PTX and a cubin with -G too."""
    tools = TARGETS[target] / "bin"
    arch = f"-arch=sm_{target}"
    for command in [
        [tools / "nvcc", "-w", arch, SOURCE, "-ptx", "-o", f"plain.{target}.ptx"],
        [tools / "nvcc", "-w", arch, SOURCE, "-G", "-ptx", "-o", f"debug.{target}.ptx"],
        [tools / "ptxas", arch, f"plain.{target}.ptx", "-o", f"plain.{target}.cubin"],
        [tools / "ptxas", arch, "-g", f"debug.{target}.ptx", "-o", f"debug.{target}.cubin"],
        [tools / "ptxas", arch, "-c", f"plain.{target}.ptx", "-o", f"rdc.{target}.cubin"],
        [tools / "nvlink", arch, f"rdc.{target}.cubin", "-o", f"linked.{target}.cubin"],
    ]:
        run(*command, cwd=directory)


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bodies")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda target: build(directory, target), TARGETS))
    return directory


def expected_body(name, target, path):
    body = name.split("_")[0]
    is_gated = body not in ("real", "unknown") and not name.endswith("_always")
    if is_gated and target.endswith("a"):
        return "real"
    if name == "trap_inner_fixed" and path.suffix == ".ptx":
        return "real"
    # The matrix instructions that `gutted` looks for came with sm_70.
    if name == "gutted_mma" and path.suffix == ".cubin" and int(target) < 70:
        return "real"
    return body


@pytest.mark.parametrize("target", TARGETS)
def test_each_kernel_gets_its_class_and_message(cases, target):
    for name in ("plain.{}.ptx", "plain.{}.cubin", "rdc.{}.cubin", "linked.{}.cubin"):
        path = cases / name.format(target)
        rows = fatbin("kernels", path)["kernels"]
        assert ("missing_kernel" in {row["name"] for row in rows}) == target.endswith("a")
        assert len(rows) >= 35
        for row in rows:
            body = expected_body(row["name"], target, path)
            message = None if body == "real" else MESSAGES.get(row["name"])
            assert (row["body"], row["message"]) == (body, message), (path.name, row["name"])


@pytest.mark.parametrize("target", TARGETS)
def test_a_debug_build_never_makes_a_real_kernel_hollow(cases, target):
    for path in cases.glob(f"debug.{target}.*"):
        hollow = [row["name"] for row in fatbin("kernels", path, "--hollow")["kernels"]]
        assert "empty_always" in hollow
        for name in hollow:
            assert expected_body(name, target, path) not in ("real", "unknown"), (path.name, name)


def test_a_trap_that_only_ptxas_reveals_is_not_shadowed_by_its_own_ptx(cases, tmp_path):
    packed = tmp_path / "k.fatbin"
    run(FATBIN, "pack", cases / "plain.90.cubin", cases / "plain.90.ptx", "-o", packed)
    findings = fatbin("check", packed, "--arch", "9.0")["kernel_findings"]
    assert {row["rule"] for row in findings} == {"traps-everywhere"}
    assert "trap_inner_fixed" in {row["name"] for row in findings}


def writes_by_function(cubin, toolkit):
    """Whether nvdisasm shows a write in each text section."""
    sections = re.split(
        r"^\s*\.section\s+\.text\.", run(toolkit / "bin/nvdisasm", "-c", cubin).stdout.decode(), flags=re.M
    )
    return {section.split(",")[0]: bool(WRITE.search(section)) for section in sections[1:]}


@pytest.mark.parametrize(("wheel", "toolkit"), [("zstd", CUDA13), ("lz4", CUDA12)])
def test_a_real_librarys_kernels_write_where_nvdisasm_says_so(nvjpeg, tmp_path, wheel, toolkit):
    run(FATBIN, "extract", nvjpeg[wheel], "--kind", "cubin", "-o", tmp_path)
    rows_by_file = {}
    for row in fatbin("kernels", tmp_path)["kernels"]:
        rows_by_file.setdefault(row["file"], []).append(row)

    # For each target, the smallest cubin that has a hollow kernel and the smallest of several real ones.
    sample = {}
    for file, rows in sorted(rows_by_file.items(), key=lambda item: -sum(row["code_size"] for row in item[1])):
        bodies = [row["body"] for row in rows]
        if "empty" in bodies:
            sample[rows[0]["arch"], "hollow"] = file
        if bodies.count("real") >= 3:
            sample[rows[0]["arch"], "real"] = file

    files = sorted(set(sample.values()))
    compared = 0
    with ThreadPoolExecutor(2) as pool:
        for file, writes in zip(files, pool.map(lambda file: writes_by_function(file, toolkit), files), strict=True):
            for row in rows_by_file[file]:
                if row["body"] != "unknown":
                    assert writes[row["name"]] == (row["body"] in ("real", "gutted")), (file, row["name"])
                    compared += 1
    assert compared >= 30
