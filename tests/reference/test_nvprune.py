"""The nvprune mode against the real nvprune, with both results read by the real cuobjdump."""

import shutil

import pytest
from tools import CUDA12, CUOBJDUMP, FATBIN, FIXTURES, fatbin, gencode, run

NVPRUNE, PTXAS = (CUDA12 / "bin" / name for name in ("nvprune", "ptxas"))
TARGETS = (
    *("50", "52", "53", "60", "61", "62", "70", "72", "75", "80", "86", "87", "89", "90", "90a"),
    *("100", "100a", "100f", "101", "101a", "101f", "103", "103a", "103f", "120", "120a", "120f", "121", "121a"),
)

# With -ipc, the original is wrong about what these GPUs can use.
USABLE_DIFFERS = {
    "103": {"sm_100", "sm_100f"},
    "103a": {"sm_100", "sm_100f"},
    "103f": {"sm_100", "sm_100f"},
    "121a": {"sm_120a"},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A fatbin with a cubin and PTX for every target, two objects, and a library of those."""
    directory = tmp_path_factory.mktemp("nvprune")
    images = []
    for target in TARGETS:
        ptx, cubin = f"{target}.ptx", f"{target}.cubin"
        (directory / ptx).write_text(f".version 8.8\n.target sm_{target}\n.address_size 64\n.entry k(){{ret;}}\n")
        run(PTXAS, f"-arch=sm_{target}", ptx, "-o", cubin, cwd=directory)
        images += [cubin, ptx]
    run(FATBIN, "pack", *images, "-o", "all.fatbin", cwd=directory)

    (directory / "k.cu").write_text("__global__ void k(int *p) { *p = 1; }\n")
    nvcc = CUDA12 / "bin/nvcc"
    run(nvcc, "-c", "k.cu", "-o", "whole.o", *gencode("80,sm_80", "80,compute_80", "90a,sm_90a"), cwd=directory)
    run(
        nvcc,
        "-dc",
        "k.cu",
        "-o",
        "rdc.o",
        *gencode("80,sm_80", "80,lto_80", "90,sm_90", "90,compute_90"),
        cwd=directory,
    )
    run("ar", "rcs", "both.a", "whole.o", "rdc.o", cwd=directory)
    return directory


def both(directory, *arguments):
    """The real program's result and ours. They write the files `theirs` and `ours`."""
    return [
        run(*program, *arguments, "-o", output, cwd=directory, status=None)
        for program, output in (([NVPRUNE], "theirs"), ([FATBIN, "nvprune"], "ours"))
    ]


def labels(path):
    return [image["arch"] for image in fatbin("list", path, status=None)["images"]]


def dump(path):
    """All that cuobjdump reads from the images, without the file's own name."""
    return run(CUOBJDUMP, "-all", "-ptx", "-symbols", "-res-usage", path, status=None).stdout.replace(bytes(path), b"")


@pytest.mark.parametrize("flags", [[], ["-ipc"]])
@pytest.mark.parametrize("kind", ["sm", "compute"])
def test_every_label_gives_the_same_bytes(built, kind, flags):
    for target in TARGETS:
        if flags and kind == "sm" and target in USABLE_DIFFERS:
            continue
        theirs, ours = both(built, "-arch", f"{kind}_{target}", *flags, "all.fatbin")
        assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr) == (0, b""), target
        assert (built / "ours").read_bytes() == (built / "theirs").read_bytes(), target


@pytest.mark.parametrize("target", USABLE_DIFFERS)
def test_usable_code_differs_only_as_documented(built, target):
    both(built, "-arch", f"sm_{target}", "-ipc", "all.fatbin")
    assert set(labels(built / "ours")) ^ set(labels(built / "theirs")) == USABLE_DIFFERS[target]


@pytest.mark.parametrize("file", ["whole.o", "rdc.o", "both.a"])
@pytest.mark.parametrize(
    "flags",
    [
        "-arch sm_80",
        "--arch=sm_86",
        "-arch sm_86 --include-possible-codes",
        "-arch sm_90 -ipc -no-relocatable-elf",
        "-arch sm_80 -arch sm_90a",
        "-gencode arch=compute_80,code=[sm_80,compute_80]",
        '--generate-code code="sm_90a,compute_90" -gencode=code=sm_80',
    ],
)
def test_objects_and_libraries_keep_the_same_images(built, file, flags):
    theirs, ours = both(built, *flags.split(), file)
    assert ours.returncode == theirs.returncode == 0
    assert ours.stderr.startswith(theirs.stderr)
    assert labels(built / "ours") == labels(built / "theirs")
    assert dump(built / "ours") == dump(built / "theirs")


@pytest.mark.parametrize(
    "flags",
    [
        "-v",
        "-arch sm_80 -gencode code=sm_80",
        "-gencode arch=compute_80",
        "-gencode code=sm_80,sm_90",
        "-gencode machine=sm_80",
        "-arch hopper -ipc",
    ],
)
def test_wrong_usage_gets_the_same_message(built, flags):
    theirs, ours = both(built, *flags.split(), "whole.o")
    assert (ours.returncode, ours.stderr) == (1, theirs.stderr)


def test_verbose_names_the_same_members(built):
    theirs, ours = both(built, "-v", "-arch", "sm_80", "both.a")
    assert ours.stderr == theirs.stderr == b"prune both.a:whole.o\nprune both.a:rdc.o\n"


def test_a_link_prunes_the_shared_library_that_the_original_refuses(tmp_path):
    shutil.copy(FIXTURES / "gap.so", tmp_path)
    (tmp_path / "nvprune").symlink_to(FATBIN)
    arguments = ["-arch", "sm_90", "gap.so", "-o", "gap.so"]
    run(NVPRUNE, *arguments[:-1], "refused", cwd=tmp_path, status=1)
    ours = run(tmp_path / "nvprune", *arguments, cwd=tmp_path)
    assert b"Nothing matched in 1 container" in ours.stderr
    assert run(CUOBJDUMP, "-lelf", "gap.so", cwd=tmp_path).stdout == b"ELF file    1: gap.1.sm_90.cubin\n"
