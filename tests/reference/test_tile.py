"""Real Tile files, built by nvcc and tileiras, through both stand-in modes and our own commands."""

import pytest
from test_cuobjdump import FLAGS, assert_same
from test_fatbinary import both, toolkit_with_us
from tools import CUDA13, CUOBJDUMP, FATBIN, FATBINARY, FIXTURES, NVCC, fatbin, gencode, run

TILEIRAS = CUDA13 / "bin/tileiras"
SOURCE = FIXTURES / "src/tile.cu"
TILE = ["-std=c++20", "--enable-tile"]
BUILDS = {
    "stock.o": ["-c", "-arch=sm_90"],
    "several.o": ["-c", "-lineinfo", "-Xtileiras", "-O2", *gencode("80,sm_80", "100f,sm_100f", "120,compute_120")],
    "lto.o": ["-dc", "-dlto", "-arch=sm_90"],
    "plain.fatbin": ["-tilefatbin", "--compress-mode=none", "-arch=sm_100"],
    "k.tilebc": ["-tilebc", "-arch=sm_90"],
}
FATBINS = [name for name in BUILDS if name != "k.tilebc"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tile")
    for name, flags in BUILDS.items():
        run(NVCC, *TILE, *flags, SOURCE, "-o", directory / name)
    for sm in ("90", "100"):
        run(TILEIRAS, f"-arch=sm_{sm}", directory / "k.tilebc", "-o", directory / f"{sm}.cubin")
    return directory


@pytest.mark.parametrize("flags", [*FLAGS, "-sass"])
def test_cuobjdump_mode_matches(flags, built, tmp_path):
    for name in ["stock.o"] if flags == "-sass" else [*FATBINS, "100.cubin"]:
        assert_same(flags, built / name, tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        ["--id-suffix=Alt"],
        ["--id-suffix=Alt", "--no-asm", "--compress=false"],
        ["--id-suffix=Alt", "--device-c", "--tileir-cmdline=-O2 --lineinfo ", "--ident=k.cu"],
        ["--id-suffix=Alt", "-link", "--key=1234"],
        ["--concat", "--compress-mode=size"],
    ],
    ids=" ".join,
)
def test_fatbinary_mode_matches(flags, built, tmp_path):
    images = [
        f"--image3=kind={kind},sm={sm},file={built / name}"
        for kind, sm, name in [
            ("tileir", "90", "k.tilebc"),
            ("elf", "90", "90.cubin"),
            ("elf", "100f", "100.cubin"),
            ("tileir", "100f", "k.tilebc"),
        ]
    ]
    # For a GPU before sm_80, nvcc gives no image at all.
    for count in (0, len(images)):
        theirs, ours = both(tmp_path, *flags, *images[:count])
        assert ours == theirs


def test_the_deprecated_key_gets_the_same_warning(tmp_path):
    arguments = [f"--create={tmp_path / 'k.fatbin'}", "--key=1"]
    assert run(FATBIN, "fatbinary", *arguments).stderr == run(FATBINARY, *arguments).stderr


def test_nvcc_builds_the_same_file_with_us_as_its_fatbinary(built, tmp_path):
    toolkit = toolkit_with_us(tmp_path)
    run(toolkit / "bin/nvcc", *TILE, *BUILDS["stock.o"], SOURCE, "-o", tmp_path / "stock.o")
    sections = []
    for directory in (built, tmp_path):
        run("objcopy", "-O", "binary", "-j", ".nv_fatbin", directory / "stock.o", tmp_path / "section")
        sections.append((tmp_path / "section").read_bytes())
    assert sections[0] == sections[1]
    assert b"Fatbin tile ir code" in run(CUOBJDUMP, tmp_path / "stock.o").stdout


@pytest.mark.parametrize("name", FATBINS)
def test_every_build_is_sound_and_can_be_packed(name, built, tmp_path):
    gpu = {"several.o": "8.0", "plain.fatbin": "10.0"}.get(name, "9.0")
    assert fatbin("check", built / name, "--arch", gpu, "--allow-jit", "--verify")["ok"]
    fatbin("pack", built / name, "-o", tmp_path / "k.fatbin")
    assert b"code version = [3333,0]" in run(CUOBJDUMP, tmp_path / "k.fatbin").stdout


@pytest.mark.parametrize("name", ["stock.o", "plain.fatbin"])
def test_tileiras_takes_what_is_extracted(name, built, tmp_path):
    (written,) = fatbin("extract", built / name, "--kind", "tile-ir", "-o", tmp_path)["written"]
    run(TILEIRAS, "-arch=sm_100", written["path"], "-o", tmp_path / "k.cubin")


def test_nvcc_drops_tile_kernels_for_an_early_gpu_and_check_says_so(tmp_path):
    run(NVCC, *TILE, "-c", "-arch=sm_75", SOURCE, "-o", tmp_path / "k.o")
    assert b"twice" not in run(CUOBJDUMP, "-res-usage", "-ptx", tmp_path / "k.o").stdout
    report = run(FATBIN, "check", tmp_path / "k.o", "--arch", "7.5", status=1).stdout
    assert b"the Tile container is empty" in report
    assert b"without --enable-tile" in report


def test_a_pruned_library_keeps_its_tile_code(tmp_path):
    shared = ["-shared", "-Xcompiler", "-fPIC", f"-L{CUDA13}/lib"]
    run(NVCC, *shared, *TILE, *gencode("80,sm_80", "90,sm_90"), SOURCE, "-o", tmp_path / "k.so")
    fatbin("prune", tmp_path / "k.so", "--arch", "9.0", "--in-place")
    usage = run(CUOBJDUMP, "-res-usage", tmp_path / "k.so").stdout
    assert b"twice" in usage and b"sm_80" not in usage
    assert fatbin("check", tmp_path / "k.so", "--arch", "9.0", "--verify")["ok"]
