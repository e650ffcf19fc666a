"""HIP bundles inside real libraries and objects, pruned, as LLVM's tools see them. None has run on an AMD GPU."""

import re
import subprocess
import zipfile

import pytest
from tools import FIXTURES, LLVM, WHEELS, downloaded_wheel, fatbin, run

BUNDLER = LLVM / "bin/clang-offload-bundler"
PLAIN_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
BUNDLE_ALIGNMENT = 4096


def bundles_in(host, directory):
    """Each starts on a page of the section. A compressed one records its size, and the bundler wants no more."""
    run(LLVM / "bin/llvm-objcopy", "--dump-section", f".hip_fatbin={directory}/section", host, directory / "copy")
    section = (directory / "section").read_bytes()
    for start in range(0, len(section), BUNDLE_ALIGNMENT):
        if section.startswith(PLAIN_MAGIC, start):
            yield section[start:]
        elif section.startswith(b"CCOB", start):
            yield as_version_2(section[start:])


def as_version_2(bundle):
    """LLVM 19 does not know version 3, which differs only in having sizes of 64 bits."""
    if bundle[4] == 2:
        return bundle[: int.from_bytes(bundle[8:12], "little")]
    total = int.from_bytes(bundle[8:16], "little")
    return b"CCOB\2\0" + bundle[6:8] + (total - 8).to_bytes(4, "little") + bundle[16:20] + bundle[24:total]


def code_objects(host, directory, wanted):
    """For each bundle, its targets, and the bytes of those that are wanted."""
    found = []
    for bundle in bundles_in(host, directory):
        (directory / "bundle").write_bytes(bundle)
        command = [BUNDLER, "-type=o", f"-input={directory}/bundle"]
        images = {}
        for target in re.findall(r"\S*gfx\S*", run(*command, "-list").stdout.decode()):
            images[target] = None
            if wanted in target:
                run(*command, "-unbundle", f"-targets={target}", f"-output={directory}/one")
                images[target] = (directory / "one").read_bytes()
        found.append(images)
    return found


def assert_only_the_target_is_left(whole, pruned, target, directory):
    before = code_objects(whole, directory, target)
    kept = [{name: content for name, content in images.items() if content} for images in before]
    assert all(kept) and kept != before
    assert code_objects(pruned, directory, target) == kept
    # The smallest of these files frees less than a page.
    assert pruned.stat().st_size < whole.stat().st_size or (directory / "section").stat().st_size < 2 * BUNDLE_ALIGNMENT


def test_the_jax_plugin_is_pruned_to_one_target(tmp_path):
    wheel = downloaded_wheel("jax-rocm", "--python-version=3.12", "--only-binary=:all:", "jax-rocm7-plugin==0.12.1")
    fatbin("prune", wheel, "--arch", "gfx942", "-o", tmp_path / "pruned.whl")
    for name, path in (("whole", wheel), ("pruned", tmp_path / "pruned.whl")):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / name)
    for name in ("_linalg", "_math", "_prng", "_solver"):
        whole, pruned = (tmp_path / side / f"jax_rocm7_plugin/{name}.so" for side in ("whole", "pruned"))
        assert_only_the_target_is_left(whole, pruned, "gfx942", tmp_path)


def test_debians_rocrand_is_pruned_to_one_target(tmp_path):
    directory = WHEELS / "rocrand"
    if not list(directory.glob("*.deb")):
        directory.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", "librocrand1"], cwd=directory, check=True)
    run("dpkg", "-x", *directory.glob("*.deb"), tmp_path)
    (whole,) = (path for path in tmp_path.rglob("librocrand.so.*") if not path.is_symlink())
    fatbin("prune", whole, "--arch", "gfx1030", "-o", tmp_path / "pruned.so")
    assert_only_the_target_is_left(whole, tmp_path / "pruned.so", "gfx1030", tmp_path)
    run("strip", tmp_path / "pruned.so")
    assert_only_the_target_is_left(whole, tmp_path / "pruned.so", "gfx1030", tmp_path)


@pytest.mark.parametrize("flags", [[], ["--offload-compress"]], ids=["plain", "compressed"])
def test_a_pruned_object_links(flags, tmp_path):
    clang = [LLVM / "bin/clang", "-x", "hip", "-nogpuinc", "-nogpulib", "-O2", "-fPIC", "-c", FIXTURES / "src/k.hip"]
    targets = ["--offload-arch=gfx90a,gfx942,gfx1100", *flags]
    run(*clang, *targets, "-DKERNEL=first", "-o", "a.o", cwd=tmp_path)
    run(*clang, *targets, "-DKERNEL=second", "-Dhits=misses", "-o", "b.o", cwd=tmp_path)
    run("ld", "-r", "a.o", "b.o", "-o", "whole.o", cwd=tmp_path)
    fatbin("prune", "whole.o", "--arch", "gfx942", "-o", "pruned.o", cwd=tmp_path)
    assert_only_the_target_is_left(tmp_path / "whole.o", tmp_path / "pruned.o", "gfx942", tmp_path)
    run("cc", "-shared", "pruned.o", "-o", "linked.so", cwd=tmp_path)
    assert code_objects(tmp_path / "linked.so", tmp_path, "gfx") == code_objects(tmp_path / "pruned.o", tmp_path, "gfx")
    fatbin("check", tmp_path / "linked.so", "--arch", "gfx942", "--verify")
