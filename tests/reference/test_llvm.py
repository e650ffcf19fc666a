"""HIP and LLVM containers against LLVM's tools, and the treemap in a browser."""

import os
import re
import shutil
from pathlib import Path

import pytest
from tools import FIXTURES, LLVM, fatbin, run

BUNDLER = LLVM / "bin/clang-offload-bundler"


def unbundled(bundle, directory):
    ids = [
        line for line in run(BUNDLER, "-type=o", "-list", f"-input={bundle}").stdout.decode().split() if "gfx" in line
    ]
    found = {}
    for bundle_id in ids:
        run(BUNDLER, "-type=o", "-unbundle", f"-input={bundle}", f"-targets={bundle_id}", f"-output={directory}/one")
        found[bundle_id[bundle_id.index("gfx") :]] = (directory / "one").read_bytes()
    return found


def extracted(path, directory):
    return {row["arch"]: Path(row["path"]).read_bytes() for row in fatbin("extract", path, "-o", directory)["written"]}


@pytest.mark.parametrize("name", ["hip.bundle", "hip_rdc.o"])
def test_extraction_agrees_with_the_bundler(name, tmp_path):
    assert extracted(FIXTURES / name, tmp_path / "ours") == unbundled(FIXTURES / name, tmp_path)


@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_the_bundler_reads_what_pack_and_prune_write(codec, tmp_path):
    inputs = {"gfx942": FIXTURES / "gfx942.hsaco", "gfx11-generic": FIXTURES / "gfx11_generic.hsaco"}
    fatbin("pack", *inputs.values(), "--compress", codec, "-o", tmp_path / "k.bundle")
    assert unbundled(tmp_path / "k.bundle", tmp_path) == {arch: path.read_bytes() for arch, path in inputs.items()}
    fatbin("prune", tmp_path / "k.bundle", "--arch", "mi300x", "--in-place")
    assert unbundled(tmp_path / "k.bundle", tmp_path) == {"gfx942": inputs["gfx942"].read_bytes()}


@pytest.mark.parametrize("name", ["hip_offloading.o", "openmp.offload"])
def test_offloading_records_agree_with_llvm(name, tmp_path):
    listed = re.findall(
        r"^arch +(\S+)", run(LLVM / "bin/llvm-objdump", "--offloading", FIXTURES / name).stdout.decode(), re.MULTILINE
    )
    ours = extracted(FIXTURES / name, tmp_path / "ours")
    assert list(ours) == listed
    for arch, content in ours.items():
        run(LLVM / "bin/clang-offload-packager", FIXTURES / name, f"--image=file={tmp_path}/theirs,arch={arch}")
        assert content == (tmp_path / "theirs").read_bytes()


def test_kernel_figures_agree_with_readelf(tmp_path):
    keys = {
        "registers": "vgpr_count",
        "sgprs": "sgpr_count",
        "shared": "group_segment_fixed_size",
        "stack": "private_segment_fixed_size",
        "spills": "vgpr_spill_count",
    }
    for row in fatbin("extract", FIXTURES / "hip.so", "-o", tmp_path)["written"]:
        notes = dict(re.findall(r"\.(\w+): +(\S+)", run(LLVM / "bin/llvm-readelf", "-n", row["path"]).stdout.decode()))
        (kernel,) = fatbin("kernels", row["path"])["kernels"]
        assert {ours: kernel[ours] for ours in keys} == {ours: int(notes[theirs]) for ours, theirs in keys.items()}


def test_the_treemap_draws_zooms_and_keeps_names_text(tmp_path):
    hostile = "</script><img src=x onerror=document.title='owned'>"
    fatbin("pack", FIXTURES / "a.sm_90.cubin", "--ident", hostile, "-o", tmp_path / "k.fatbin")
    fatbin("size", tmp_path / "k.fatbin", "--html", tmp_path / "size.html")
    page = (tmp_path / "size.html").read_text()
    tile = "[...document.querySelectorAll('main div')].find(d => d.textContent.startsWith('sm_90'))"
    click = f"<script>{tile}.click()</script>"
    (tmp_path / "size.html").write_text(page + click)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    browser = [shutil.which("chromium"), *flags.split(), *sandbox, f"--user-data-dir={tmp_path}/profile"]
    document = run(*browser, "--dump-dom", (tmp_path / "size.html").as_uri(), timeout=120).stdout.decode()
    trail, tiles = re.search(r'<nav id="trail">(.*?)</nav>\s*<main id="map">(.*?)</main>', document, re.DOTALL).groups()
    assert "<button>sm_90</button>" in trail
    assert ">ka " in tiles and "&lt;/script&gt;&lt;img" in tiles and "<img" not in document
