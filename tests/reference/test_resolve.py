"""Searching, compiling, caching and linking, with the real ptxas and nvlink."""

import hashlib
import subprocess

import pytest
from tools import CUDA13, CUOBJDUMP, FATBIN, FIXTURES, NVCC, environment, fatbin, gencode, run

WITH_TOOLS = environment(CUDA13 / "bin")


def jit(path, tmp_path, *flags, **options):
    arguments = ["--arch", "12.0", "--jit", "--cache", tmp_path / "cache", "-o", tmp_path / "k.cubin", *flags]
    return fatbin("select", path, *arguments, **{"env": WITH_TOOLS, **options})


def answered_by(report):
    return report["selections"][0]["answered_by"]


def test_a_second_jit_is_a_cache_hit_and_a_damaged_entry_is_rebuilt(tmp_path):
    assert answered_by(jit(FIXTURES / "zstd.fatbin", tmp_path)) == "ptxas"
    first = (tmp_path / "k.cubin").read_bytes()
    assert run(CUOBJDUMP, "-lelf", tmp_path / "k.cubin").stdout.endswith(b"k.sm_120.cubin\n")
    assert answered_by(jit(FIXTURES / "zstd.fatbin", tmp_path, "--log", tmp_path / "log")) == "cache"
    assert "Compiling entry function 'ka'" in (tmp_path / "log").read_text()
    (entry,) = (tmp_path / "cache/v1").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1] + b"\xff")
    assert answered_by(jit(FIXTURES / "zstd.fatbin", tmp_path)) == "ptxas"
    assert (tmp_path / "k.cubin").read_bytes() == first
    assert answered_by(jit(FIXTURES / "zstd.fatbin", tmp_path)) == "cache"


def test_concurrent_runs_share_a_cache(tmp_path):
    command = [FATBIN, "select", FIXTURES / "a.ptx", "--arch", "12.0", "--jit", "--cache", tmp_path / "cache", "-o"]
    runs = [
        subprocess.Popen([*command, tmp_path / f"{n}.cubin"], env=WITH_TOOLS, stdout=subprocess.DEVNULL)
        for n in range(6)
    ]
    assert [process.wait() for process in runs] == [0] * 6
    assert len({path.read_bytes() for path in tmp_path.glob("*.cubin")}) == 1
    assert len(list((tmp_path / "cache/v1").iterdir())) == 1


def test_recorded_options_are_filtered_and_key_the_cache(tmp_path):
    (tmp_path / "k.ptx").write_text(
        (FIXTURES / "resources.ptx").read_text().replace(".maxntid", "//").replace(".minnctapersm", "//")
    )
    registers = []
    for options in ("", f"-maxrregcount=24 -o {tmp_path}/planted"):
        fatbin("pack", tmp_path / "k.ptx", "--ptxas-options", options, "-o", tmp_path / "k.fatbin")
        report = jit(tmp_path / "k.fatbin", tmp_path)
        assert answered_by(report) == "ptxas"
        registers.append(fatbin("kernels", tmp_path / "k.cubin", "--name", "hungry")["kernels"][0]["registers"])
    assert registers[0] > 24 == registers[1]
    assert "planted" in report["notes"][0] and not (tmp_path / "planted").exists()


def test_a_failure_shows_and_saves_the_log(tmp_path):
    (tmp_path / "bad.ptx").write_text(".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { nonsense; }\n")
    arguments = ["--arch", "9.0", "--jit", "--no-cache", "--log", tmp_path / "log", "-o", tmp_path / "k.cubin"]
    result = run(FATBIN, "select", tmp_path / "bad.ptx", *arguments, env=WITH_TOOLS, status=2)
    assert b"nonsense" in result.stderr and "nonsense" in (tmp_path / "log").read_text()
    assert not (tmp_path / "k.cubin").exists()


@pytest.mark.parametrize("way", ["flag", "home", "pip"])
def test_ptxas_is_found(way, tmp_path):
    variables = {"flag": {}, "home": {"CUDA_HOME": str(CUDA13)}, "pip": {"PYTHONPATH": str(CUDA13.parents[1])}}[way]
    flags = ["--ptxas", CUDA13 / "bin/ptxas"] if way == "flag" else []
    assert answered_by(jit(FIXTURES / "a.ptx", tmp_path, *flags, env={"PATH": "", **variables})) == "ptxas"


def test_a_descriptor_can_forbid_caching(tmp_path):
    fatbin("pack", "--legacy", "--no-cache", FIXTURES / "a.ptx", "-o", tmp_path / "k.c")
    run("cc", "-c", "k.c", cwd=tmp_path)
    assert [answered_by(jit(tmp_path / "k.o", tmp_path)) for _ in range(2)] == ["ptxas", "ptxas"]
    assert not (tmp_path / "cache").exists()


def test_all_five_input_types_link(tmp_path):
    calls = "".join(f'extern "C" __device__ int f{n}(int);' for n in range(4))
    (tmp_path / "main.cu").write_text(calls + 'extern "C" __global__ void k(int *o) { *o = f0(f1(f2(f3(*o)))); }')
    for n in range(5):
        (tmp_path / f"f{n}.cu").write_text(f'extern "C" __device__ int f{n}(int x) {{ return x + {n}; }}')
    for name, mode in (("main", "-c"), ("f0", "-cubin"), ("f2", "-fatbin"), ("f3", "-c"), ("f4", "-c")):
        run(NVCC, "-rdc=true", *gencode("90,sm_90"), mode, f"{name}.cu", cwd=tmp_path)
    run(NVCC, "-rdc=true", "-arch=compute_80", "-ptx", "f1.cu", cwd=tmp_path)
    run("ar", "rcs", "lib.a", "f3.o", "f4.o", cwd=tmp_path)
    inputs = ["main.o", "f0.cubin", "f1.ptx", "f2.fatbin", "lib.a"]
    report = fatbin(
        "link", *inputs, "--arch", "h100", "--cache", "cache", "-o", "k.cubin", cwd=tmp_path, env=WITH_TOOLS
    )
    assert [row["linked"] for row in report["selections"]] == [True] * 5 + [False]
    symbols = run(CUOBJDUMP, "-symbols", tmp_path / "k.cubin").stdout.decode().splitlines()
    assert {line.split()[-1] for line in symbols if line.startswith("FUNC") and " U " not in line} == {
        "k",
        "f0",
        "f1",
        "f2",
        "f3",
    }


def test_a_cache_entry_of_version_1_is_read(tmp_path):
    """Laid out here by hand, so that a later release cannot change the format or the key unnoticed."""
    version = run(CUDA13 / "bin/ptxas", "--version").stdout
    parts = [(FIXTURES / "a.ptx").read_bytes(), b"--gpu-name=sm_120\0--verbose", version]
    key = hashlib.sha256(b"".join(len(part).to_bytes(8, "little") + part for part in parts)).hexdigest()
    body = (3).to_bytes(8, "little") + b"log" + b"stored cubin"
    (tmp_path / "cache/v1").mkdir(parents=True)
    (tmp_path / "cache/v1" / key).write_bytes(b"fatbin-cache-1\n\0" + hashlib.sha256(body).digest() + body)
    assert answered_by(jit(FIXTURES / "a.ptx", tmp_path)) == "cache"
    assert (tmp_path / "k.cubin").read_bytes() == b"stored cubin"
