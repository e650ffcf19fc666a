"""Our listing, extraction and kernel figures, and our cuobjdump mode, against the real cuobjdump."""

import re
from collections import Counter

import pytest
from tools import CUDA12, CUDA13, CUOBJDUMP, FATBIN, FIXTURES, contents, environment, fatbin, run

FLAGS = [
    "",
    "-lelf",
    "-lptx",
    "--list-elf --list-ptx -all",
    "-ltext",
    "-ptx",
    "-res-usage",
    "--dump-resource-usage --all-fatbin",
    "-symbols -all",
    "-lelf -lptx -arch sm_90",
    "-ptx -symbols -res-usage --gpu-architecture=sm_100",
    "-res-usage -fun ka,tiled",
    "-res-usage -sort",
    "-xelf all",
    "-xptx all -all",
    "-xelf sm_90,3 -xptx 1",
    "-xtext ka,tiled",
    "-xelf all -xtext all",
    "-lelf -xptx all",
]
FIXTURE_NAMES = """a.o debug.o lines.o caller.o gap.so whole.so repeated.so rdc_late.so rdc_unlinked.so
    suffixes.fatbin group.fatbin lz4.fatbin plain.fatbin lto.fatbin v1.fatbin cuda12.fatbin a.sm_90a.cubin
    a.sm_100f.cubin a.ptx src/a.cu""".split()
AWKWARD_NAMES = """normal.a rdc.a twins.a names.a sym64.a rdc_exe lto.o nvcc_exe merged.o section.bin sections.o
    plain.o bom.fatbin stripped.so""".split()
# Our -elf prints these sections in hex. Each runs to the next section, or to the next part of the dump.
DWARF = re.compile(
    rb"(?m)(^\.section \.(?:debug_(?:abbrev|info|loc|line|frame)|nv_debug_(?:info_reg_\w+|line_sass)))\n"
    rb"(?:(?!\.section |\t?Fatbin |member |Resource usage:|\tcode for |symbols:).*\n)*"
)


def assert_same(flags, path, tmp_path, original=CUOBJDUMP, **variables):
    results = []
    for name, program in (("theirs", [original]), ("ours", [FATBIN, "cuobjdump"])):
        directory = tmp_path / f"{name}-{len(list(tmp_path.iterdir()))}"
        directory.mkdir()
        env = environment(CUDA13 / "bin", **variables)
        result = run(*program, *flags.split(), path, status=None, cwd=directory, env=env)
        text = DWARF.sub(rb"\1\n", result.stdout) if "-elf" in flags.split() else result.stdout
        results.append((result.returncode, text.decode().splitlines(keepends=True), contents(directory)))
    assert results[1] == results[0], f"{flags} {path}"


@pytest.mark.parametrize("flags", FLAGS)
def test_mode_matches_flag_by_flag(flags, nvjpeg, awkward, tmp_path):
    paths = [FIXTURES / name for name in FIXTURE_NAMES] + [awkward / name for name in AWKWARD_NAMES]
    for path in [*paths, nvjpeg["zstd"], nvjpeg["lz4"]]:
        assert_same(flags, path, tmp_path)


def test_elf_matches_on_the_fixtures(tmp_path):
    for name in [*FIXTURE_NAMES, "cuda12.cubin", "tile.o", "tile_100.fatbin", "gated_sound.o"]:
        assert_same("-elf -all", FIXTURES / name, tmp_path)
    assert_same("-elf -res-usage -symbols -ptx -fun ka", FIXTURES / "a.o", tmp_path)


# The old ABI, the notes of CUDA 12, and those of CUDA 13. The original takes long over a whole library.
@pytest.mark.parametrize(("wheel", "arch"), [("lz4", "sm_80"), ("lz4", "sm_120"), ("zstd", "sm_90")])
def test_elf_matches_on_nvjpeg(wheel, arch, nvjpeg, tmp_path):
    assert_same(f"-elf -arch {arch}", nvjpeg[wheel], tmp_path)


@pytest.mark.parametrize("flags", ["-sass -sort", "-sass -sort -fun tiled,hungry", "-sass -findex 0x1e", "-findex x"])
def test_functions_are_sorted_and_chosen_alike(flags, tmp_path):
    assert_same(flags, FIXTURES / "v2.fatbin", tmp_path)


def test_a_function_index_must_be_in_each_cubin_that_has_functions(tmp_path):
    assert_same("-res-usage -findex 06", FIXTURES / "whole.so", tmp_path)
    # The original starts the image's block before it stops, so only the status is the same.
    for program in ([CUOBJDUMP], [FATBIN, "cuobjdump"]):
        run(*program, "-res-usage", "-findex", "9", FIXTURES / "whole.so", status=1)


@pytest.mark.parametrize("flags", ["-sass", "-sass -res-usage -symbols -ptx", "-sass -fun tiled,ka"])
@pytest.mark.parametrize("name", ["v1.fatbin", "caller.o", "gap.so", "suffixes.fatbin", "a.sm_90.cubin"])
def test_disassembly_matches(flags, name, tmp_path):
    assert_same(flags, FIXTURES / name, tmp_path)


@pytest.mark.parametrize("name", ["v1.fatbin", "caller.o", "cuda12.fatbin", "rdc_late.so"])
def test_symbols_in_the_older_layout(name, tmp_path):
    assert_same("-symbols -all", FIXTURES / name, tmp_path, CUDA12 / "bin/cuobjdump", FATBIN_CUOBJDUMP_RELEASE="12.9")


@pytest.mark.parametrize("name", ["a.sm_80.cubin", "a.sm_90a.cubin", "a.sm_100f.cubin"])
def test_a_bare_cubin_is_filtered_alike(name, tmp_path):
    for arch in ("sm_80", "sm_90", "sm_90a", "sm_100a"):
        for flags in ("-lelf", "-res-usage"):
            assert_same(f"{flags} -arch {arch}", FIXTURES / name, tmp_path)


def test_errors_and_options_files_match(tmp_path):
    (tmp_path / "options").write_text("-lelf\n-arch sm_80\n")
    for flags in (f"-optf {tmp_path}/options", "-bad", "-arch sm_77"):
        assert_same(flags, FIXTURES / "gap.so", tmp_path)
    assert_same("-lelf", tmp_path / "missing", tmp_path)


@pytest.mark.parametrize("wheel", ["zstd", "lz4"])
def test_listing_and_extraction_agree(wheel, nvjpeg, tmp_path):
    library = nvjpeg[wheel]
    listed = re.findall(r"\.sm_(\w+)\.(cubin|ptx)", run(CUOBJDUMP, "-lelf", "-lptx", library).stdout.decode())
    images = fatbin("list", library)["images"]
    assert [(image["arch"].split("_")[1].rstrip("f"), image["kind"]) for image in images] == listed
    (tmp_path / "theirs").mkdir()
    run(CUOBJDUMP, "-xelf", "all", "-xptx", "all", library, cwd=tmp_path / "theirs")
    fatbin("extract", library, "-o", tmp_path / "ours")
    assert Counter(contents(tmp_path / "ours").values()) == Counter(contents(tmp_path / "theirs").values())


def test_wheels_have_their_recorded_counts(wheels):
    for name, expected in (("zstd", (10, 100, 10)), ("windows", (10, 100, 10)), ("lz4", (11, 165, 10))):
        images = fatbin("list", wheels[name])["images"]
        kinds = Counter(image["kind"] for image in images)
        assert (len({image["container"] for image in images}), kinds["cubin"], kinds["ptx"]) == expected


def resource_usage(cuobjdump, library):
    """Each function's name, registers, stack, declared shared memory and constant banks."""
    text = run(cuobjdump, "-res-usage", library).stdout.decode()
    pattern = r"arch = sm_(\d+)|Function (\S+):\n  REG:(\d+) STACK:(\w+) SHARED:(\d+) LOCAL:0(.*) TEXTURE"
    sm = 0
    for arch, name, registers, stack, shared, banks in re.findall(pattern, text):
        sm = int(arch or sm)
        if name:
            declared = max(0, int(shared) - (1024 if sm >= 90 else 0))
            banks = [f"{bank}:{size}" for bank, size in re.findall(r"\[(\d+)\]:(\d+)", banks)]
            yield name, int(registers), None if stack == "UNKNOWN" else int(stack), declared, banks


def assert_kernels_agree(cuobjdump, library):
    rows = fatbin("kernels", library, "--kind", "cubin", "--role", "loadable", "--no-scan", "--functions")["kernels"]
    theirs = list(resource_usage(cuobjdump, library))
    assert len(rows) == len(theirs) > 0
    for row, expected in zip(rows, theirs, strict=True):
        if row["is_kernel"]:
            assert tuple(row[key] for key in ("name", "registers", "stack", "shared", "constant_banks")) == expected
    return len(rows)


@pytest.mark.parametrize("wheel", ["zstd", "lz4"])
def test_kernel_figures_agree(wheel, nvjpeg):
    assert assert_kernels_agree(CUOBJDUMP, nvjpeg[wheel]) > 1000


def test_diff_of_two_releases(wheels):
    changes = fatbin("diff", wheels["lz4"], wheels["zstd"], status=1)["changes"]

    def names(what):
        return [change["name"] for change in changes if change["what"] == what]

    assert names("target-removed") == ["sm_50", "sm_52", "sm_60", "sm_61", "sm_70", "sm_101"]
    assert names("target-added") == ["sm_107"]
    assert [(c["old"], c["new"]) for c in changes if c["name"] in ("compression", "oldest")] == [
        ("525.60.13", "580.65.06"),
        ("lz4", "zstd"),
    ]
    assert len(names("kernel-added")) + len(names("kernel-removed")) <= 5
