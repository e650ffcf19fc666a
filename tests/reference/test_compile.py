"""`compile` with the real ptxas and nvlink, against what nvcc builds for the same GPU."""

import re

import pytest
from tools import CUDA12, CUDA13, CUOBJDUMP, FIXTURES, NVCC, environment, fatbin, gencode, run

SOURCES = FIXTURES / "src"
WITH_TOOLS = environment(CUDA13 / "bin")
ONLY_PTX = gencode("80,compute_80")


def compile_for(path, arch, *flags, env=WITH_TOOLS, status=0):
    return fatbin("compile", path, "--arch", arch, "--no-cache", "--in-place", *flags, env=env, status=status)


def instructions(path, arch, *flags):
    listing = run(CUOBJDUMP, "-sass", "-arch", arch, *flags, path, env=WITH_TOOLS).stdout.decode()
    return re.findall(r"Function : \S+|/\* 0x[0-9a-f]{16} \*/", listing)


def cubins(path):
    return re.findall(r"\.(sm_\w+)\.cubin", run(CUOBJDUMP, "-lelf", path).stdout.decode())


@pytest.mark.parametrize(
    ("virtual", "gpu", "real", "flags"),
    [
        ("80", "9.0", "sm_90", ["-maxrregcount=24"]),
        ("80", "12.0", "sm_120", ["-lineinfo"]),
        ("90a", "9.0", "sm_90a", []),
        ("100f", "10.3", "sm_103f", ["-G"]),
    ],
)
def test_the_machine_code_is_what_nvcc_builds(virtual, gpu, real, flags, tmp_path):
    ours, theirs = tmp_path / "ours.fatbin", tmp_path / "theirs.fatbin"
    source = ["-fatbin", *flags, SOURCES / "resources.cu"]
    run(NVCC, *gencode(f"{virtual},compute_{virtual}"), *source, "-o", ours)
    run(NVCC, *gencode(f"{virtual},{real}"), *source, "-o", theirs)
    assert [row["arch"] for row in compile_for(ours, gpu)["compiled"]] == [real]
    arch = real.removesuffix("f")
    assert instructions(ours, arch) == instructions(theirs, arch) != []


def test_a_library_is_compiled_and_then_pruned(tmp_path):
    library = tmp_path / "libk.so"
    run(NVCC, *ONLY_PTX, "-shared", "-Xcompiler", "-fPIC", SOURCES / "a.cu", SOURCES / "b.cu", "-o", library)
    fatbin("check", library, "--arch", "9.0", "--driver", "580", status=1)
    compile_for(library, "9.0;12.0", "--driver", "580")
    assert cubins(library) == ["sm_90", "sm_120"] * 2
    fatbin("check", library, "--arch", "9.0;12.0", "--driver", "580")

    fatbin("prune", library, "--arch", "9.0", "--in-place")
    assert [image["arch"] for image in fatbin("list", library)["images"]] == ["sm_90"] * 2
    run("python3", "-c", f"import ctypes; ctypes.CDLL('{library}').run_a")


def test_an_old_driver_gets_an_old_ptxas_and_lz4(tmp_path):
    path = tmp_path / "k.fatbin"
    fatbin("pack", FIXTURES / "cuda12.ptx", "--compress", "zstd", "-o", path)
    report = compile_for(path, "9.0", "--driver", "535", status=1)
    assert "CUDA 12.9 to 12.x" in report["unserved"][0]["reason"]
    report = compile_for(path, "9.0", "--driver", "535", env=environment(CUDA13 / "bin", CUDA12 / "bin"))
    assert report["compiled"][0]["min_driver"] == "525.60.13"
    assert re.findall(rb"\.(sm_\w+)\.cubin", run(CUDA12 / "bin/cuobjdump", "-lelf", path).stdout) == [b"sm_90"]


@pytest.fixture(scope="module")
def separate(tmp_path_factory):
    """Objects of separately compiled code that have only PTX."""
    directory = tmp_path_factory.mktemp("separate")
    sources = [SOURCES / "caller.cu", SOURCES / "helper.cu"]
    run(NVCC, *ONLY_PTX, "-dc", "-Xcompiler", "-fPIC", *sources, cwd=directory)
    return [directory / "caller.o", directory / "helper.o"]


def test_separately_compiled_code_is_linked_as_nvcc_links_it(separate, tmp_path):
    ours, theirs = tmp_path / "ours.so", tmp_path / "theirs.so"
    run(NVCC, *ONLY_PTX, "-shared", *separate, "-o", ours)
    run(NVCC, *gencode("80,sm_90"), "-shared", *separate, "-o", theirs)
    assert [row["how"] for row in compile_for(ours, "9.0")["compiled"]] == ["linked"]
    assert fatbin("check", ours, "--arch", "9.0", "--strict")["ok"]
    # Without a cubin to link, nvcc keeps the whole device runtime, so only ours has its kernels.
    assert instructions(ours, "sm_90", "-fun", "kcall") == instructions(theirs, "sm_90", "-fun", "kcall") != []


def test_an_unlinked_library_gets_cubins_that_nvlink_takes(separate, tmp_path):
    library = tmp_path / "libk.a"
    run("ar", "rcs", library, *separate)
    assert len(compile_for(library, "9.0")["compiled"]) == 2
    fatbin("prune", library, "--arch", "9.0", "--in-place")
    assert [image["arch"] for image in fatbin("list", library)["images"]] == ["sm_90"] * 2
    run(NVCC, "-arch=sm_90", "-dlink", "-cubin", library, "-o", tmp_path / "k.cubin")
    assert any("Function" in line for line in instructions(tmp_path / "k.cubin", "sm_90"))


def test_ptx_that_needs_another_module_is_refused(tmp_path):
    run(NVCC, "-arch=compute_80", "-rdc=true", "-ptx", SOURCES / "caller.cu", "-o", tmp_path / "k.ptx")
    fatbin("pack", tmp_path / "k.ptx", "-o", tmp_path / "k.fatbin")
    report = compile_for(tmp_path / "k.fatbin", "9.0", status=1)
    assert "Unresolved extern function" in report["unserved"][0]["reason"]
    assert report["output"] is None


def test_relocatable_cubins_need_the_driver_of_their_own_release(separate):
    report = fatbin("compile", separate[0], "--arch", "9.0", "--driver", "580", "--dry-run", status=1)
    assert "relocatable cubins need driver" in report["unserved"][0]["reason"]


GATED = """
__global__ void gated(int *p) {
#if __CUDA_ARCH__ >= 890
    *p = 1;
#endif
}
"""


def gated_library(directory, targets, flags):
    (directory / "k.cu").write_text(GATED)
    run(NVCC, *gencode(*targets), *flags, "-shared", "-Xcompiler", "-fPIC", "k.cu", "-o", "k.so", cwd=directory)
    return directory / "k.so"


def stale(library, gpu, status):
    report = fatbin("check", library, "--arch", gpu, "--allow-jit", status=status)
    return [row["name"] for row in report["kernel_findings"] if row["rule"] == "stale"]


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
def test_a_stale_kernel_is_still_found_once_it_is_compiled(flags, tmp_path):
    library = gated_library(tmp_path, ["80,compute_80", "89,sm_89"], flags)
    assert compile_for(library, "9.0")["compiled"][0]["stale"] == ["_Z5gatedPi"]
    assert stale(library, "9.0", status=1) == ["_Z5gatedPi"]
    assert fatbin("doctor", library, "--arch", "9.0", status=None)["packages"][0]["cause"] == "stale"
    assert stale(library, "8.9", status=0) == []


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]])
def test_newer_ptx_that_a_cubin_hides_can_be_compiled_afterwards(flags, tmp_path):
    library = gated_library(tmp_path, ["80,compute_80", "89,compute_89"], flags)
    warnings = compile_for(library, "8.0")["warnings"]
    assert [(row["kind"], row["gpu"]) for row in warnings] == [("hides-ptx", "sm_89")]
    assert stale(library, "8.9", status=1) == ["_Z5gatedPi"]
    assert [(row["arch"], row["from"]) for row in compile_for(library, "8.9")["compiled"]] == [("sm_89", "compute_89")]
    assert stale(library, "8.9", status=0) == []


def test_a_required_instruction_is_sought_in_the_cubin_of_a_compiled_device_link(tmp_path):
    source, library = tmp_path / "k.cu", tmp_path / "libk.so"
    source.write_text("__global__ void count(int *total) { atomicAdd(total, 1); }")
    targets = gencode("80,compute_80", "89,sm_89")
    run(NVCC, *targets, "-rdc=true", "-shared", "-Xcompiler", "-fPIC", source, "-o", library)
    compile_for(library, "9.0")
    fatbin("check", library, "--arch", "9.0", "--require-instruction", "count*=atomics")
    fatbin("check", library, "--arch", "9.0", "--require-instruction", "count*=fp64", status=1)
