"""Awkward host files, and pruning as the system's tools see it."""

import base64
import csv
import ctypes
import hashlib
import re
import shutil
import sys
import zipfile
from collections import Counter

import pytest
from awkward import EXPECTED, RUNTIME
from tools import CUDA13, CUOBJDUMP, FIXTURES, LLVM, NVCC, PATCHELFS, fatbin, gencode, run, with_long_rpath


def test_every_awkward_file_is_read(awkward):
    for name, (cubins, ptx, others) in EXPECTED.items():
        images = fatbin("list", awkward / name, status=0 if cubins + ptx + others else 1)["images"]
        kinds = Counter(image["kind"] for image in images)
        assert (kinds["cubin"], kinds["ptx"], len(images)) == (cubins, ptx, cubins + ptx + others), name
        if images:
            fatbin("check", awkward / name, "--verify")
    assert {image["role"] for image in fatbin("list", awkward / "headless.so")["images"]} == {"loadable"}


def test_a_section_that_patchelf_moved_is_damage(awkward, tmp_path):
    script = tmp_path / "place.ld"
    script.write_text("SECTIONS { .nv_fatbin : { *(.nv_fatbin) } } INSERT AFTER .note.gnu.build-id;")
    library = tmp_path / "moved.so"
    run("g++", "-shared", f"-Wl,--build-id,-z,noseparate-code,-T,{script}", awkward / "a.o", "-o", library)
    fatbin("check", library, "--arch", "9.0")
    run(*with_long_rpath("old"), library)
    assert "points at no container" in fatbin("check", library, "--arch", "9.0", status=2)["problems"][0]["message"]


LINKS = {
    "bfd": [],
    "noseparate": ["-Wl,-z,noseparate-code"],
    "relr": ["-Wl,-z,pack-relative-relocs"],
    "gold": ["-fuse-ld=gold"],
    "lld": [f"-B{LLVM}/bin", "-fuse-ld=lld"],
    "mold": ["-B/usr/libexec/mold"],
}
WIDE = gencode("75,sm_75", "80,sm_80", "86,sm_86", "90,sm_90", "100,sm_100", "120,sm_120")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    directory = tmp_path_factory.mktemp("objects")
    for name in ("a", "b"):
        run(NVCC, *WIDE, "-Xcompiler", "-fPIC", "-c", FIXTURES / f"src/{name}.cu", "-o", directory / f"{name}.o")
    # An exception and a backtrace need the unwinding tables that follow the cut.
    source = 'extern "C" int caught() { try { throw 7; } catch (int n) { return n; } }\nint main() { return caught(); }'
    (directory / "main.cpp").write_text(source)
    run("g++", "-fPIC", "-c", directory / "main.cpp", "-o", directory / "main.o")
    return [directory / name for name in ("a.o", "b.o", "main.o")]


def layout(path):
    """The addresses of code and data, the build id, and the number of note segments."""
    result = run("readelf", "-SlnW", path)
    assert result.stderr == b""
    text = result.stdout.decode()
    # The containers' section starts later if they were packed against one that must stay.
    sections = re.findall(r"\] (?!\.fatbin\.|\.interp|\.nv_fatbin)(\S+) +(?:PROG|NO)BITS +([0-9a-f]{16})", text)
    return sections, re.findall(r"Build ID: \w+", text), len(re.findall(r"\n  NOTE ", text))


def assert_works(path, is_library):
    if is_library:
        assert ctypes.CDLL(str(shutil.copy(path, f"{path}.{len(list(path.parent.iterdir()))}"))).caught() == 7
    else:
        run(path, status=7)
    assert re.findall(r"\.(sm_\d+)\.cubin", run(CUOBJDUMP, "-lelf", path).stdout.decode()) == ["sm_90", "sm_90"]
    fatbin("check", path, "--arch", "9.0", "--verify")


@pytest.mark.parametrize("kind", ["-shared", "-pie", "-no-pie", "patchelf"])
@pytest.mark.parametrize("linker", LINKS)
def test_a_pruned_linked_file_is_shorter_and_still_works(linker, kind, objects, tmp_path):
    whole, pruned = tmp_path / "whole", tmp_path / "pruned"
    is_library = kind in ("-shared", "patchelf")
    run("g++", "-shared" if is_library else kind, "-Wl,--build-id", *LINKS[linker], *objects, *RUNTIME, "-o", whole)
    if kind == "patchelf":
        run(*with_long_rpath("old", 200), whole)
    report = fatbin("prune", whole, "--arch", "9.0", "-o", pruned)
    assert report["after"] == pruned.stat().st_size < whole.stat().st_size - 20000
    assert layout(pruned) == layout(whole)
    assert_works(pruned, is_library)
    for change in (["strip"], [LLVM / "bin/llvm-strip"], *map(with_long_rpath, PATCHELFS)):
        changed, control = shutil.copy(pruned, tmp_path / "changed"), shutil.copy(whole, tmp_path / "control")
        # These tools spoil some files all by themselves, and those prove nothing about pruning.
        probe = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{control}')"] if is_library else [control]
        if run(*change, control).stderr == b"" and run(*probe, status=None).returncode in (0, 7):
            assert run(*change, changed).stderr == b""
            assert_works(changed, is_library)
        else:
            assert kind == "patchelf" or change[0] in PATCHELFS.values()


@pytest.mark.parametrize("archiver", [["ar"], [LLVM / "bin/llvm-ar", "--format=bsd"]], ids=["gnu", "bsd"])
def test_a_program_links_from_a_pruned_archive(archiver, objects, tmp_path):
    run("ld", "-r", *objects[:2], "-o", tmp_path / "merged.o")
    run(*archiver, "rcs", tmp_path / "whole.a", tmp_path / "merged.o", objects[2])
    report = fatbin("prune", tmp_path / "whole.a", "--arch", "9.0", "-o", tmp_path / "pruned.a")
    assert report["after"] < report["before"] / 2
    run("g++", *LINKS["lld"], "-Wl,-u,run_a", tmp_path / "pruned.a", *RUNTIME, "-o", tmp_path / "program")
    assert_works(tmp_path / "program", is_library=False)


def test_cuobjdump_reads_a_pruned_group(tmp_path):
    fatbin("prune", FIXTURES / "group.fatbin", "--arch", "9.0", "-o", tmp_path / "k.fatbin")
    run(CUOBJDUMP, "-xelf", "all", "k.fatbin", cwd=tmp_path)
    assert (tmp_path / "k.1.sm_90.cubin").read_bytes() == (FIXTURES / "a.sm_90.cubin").read_bytes()


def test_a_pruned_wheel_installs_and_its_record_is_true(wheels, tmp_path):
    fatbin("prune", wheels["zstd"], "--arch", "9.0", "-o", tmp_path)
    wheel = tmp_path / wheels["zstd"].name
    with zipfile.ZipFile(wheel) as archive:
        (record,) = (name for name in archive.namelist() if name.endswith("/RECORD"))
        for name, digest, size in csv.reader(archive.read(record).decode().splitlines()):
            if name != record:
                actual = base64.urlsafe_b64encode(hashlib.sha256(archive.read(name)).digest()).rstrip(b"=").decode()
                assert (digest, int(size)) == (f"sha256={actual}", len(archive.read(name)))
    run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    (library,) = (tmp_path / "site").rglob("libnvjpeg.so*")
    assert {image["arch"] for image in fatbin("list", library)["images"]} == {"sm_90"}
    assert ctypes.CDLL(str(library)).nvjpegGetProperty(0, ctypes.byref(ctypes.c_int())) == 0


@pytest.mark.parametrize("linked_for", [WIDE, WIDE[:2]], ids=["linked", "late"])
def test_a_library_with_both_fatbin_sections_is_pruned(linked_for, tmp_path):
    run(NVCC, *WIDE, "-dc", "-Xcompiler", "-fPIC", FIXTURES / "src/a.cu", FIXTURES / "src/b.cu", cwd=tmp_path)
    run(
        NVCC, *linked_for, f"-L{CUDA13}/lib", "-shared", "-Xcompiler", "-fPIC", "a.o", "b.o", "-o", "k.so", cwd=tmp_path
    )
    report = fatbin("prune", tmp_path / "k.so", "--arch", "9.0", "--in-place")
    assert report["after"] < report["before"]
    assert ctypes.CDLL(str(tmp_path / "k.so")).run_a
    fatbin("check", tmp_path / "k.so", "--arch", "9.0", "--verify")


@pytest.mark.parametrize("codec", ["zstd", "lz4"], ids=["aligned-to-2-mib", "with-a-container-that-nothing-names"])
def test_a_library_of_nvidias_gets_shorter(codec, nvjpeg, tmp_path):
    report = fatbin("prune", nvjpeg[codec], "--arch", "9.0", "-o", tmp_path / "pruned.so")
    assert report["after"] < report["before"]
    assert layout(tmp_path / "pruned.so") == layout(nvjpeg[codec])
    for number, change in enumerate([["true"], ["strip"], *map(with_long_rpath, PATCHELFS)]):
        changed = shutil.copy(tmp_path / "pruned.so", tmp_path / f"{number}.so")
        assert run(*change, changed).stderr == b""
        assert ctypes.CDLL(str(changed)).nvjpegGetProperty(0, ctypes.byref(ctypes.c_int())) == 0
        fatbin("check", changed, "--arch", "9.0", "--verify")
