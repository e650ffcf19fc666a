"""What we write, against the real fatbinary and as read by the real cuobjdump."""

import random
import shutil

import pytest
from tools import CUDA13, CUOBJDUMP, FATBIN, FATBINARY, FIXTURES, contents, fatbin, gencode, run

IMAGES = [
    f"--image3=kind={kind},sm={sm},file={FIXTURES / name}"
    for kind, sm, name in [
        ("elf", "80", "a.sm_80.cubin"),
        ("ptx", "90", "resources.ptx"),
        ("elf", "90a", "a.sm_90a.cubin"),
        ("elf", "100f", "a.sm_100f.cubin"),
        ("elf", "100", "a.sm_100f.cubin"),
        ("elf", "80", "cuda12.cubin"),
        ("ptx", "80", "cuda12.ptx"),
    ]
]


def both(tmp_path, *arguments):
    outputs = []
    for program in ([FATBINARY], [FATBIN, "fatbinary"]):
        run(*program, "--create=out.fatbin", "--embedded-fatbin=out.c", *arguments, cwd=tmp_path)
        outputs.append([(tmp_path / name).read_bytes() for name in ("out.fatbin", "out.c")])
    return outputs


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["-64", "--ident=a.cu b.cu", "--cmdline=-O2 --compile-only  "],
        ["--compress-all"],
        ["--compress=false", "--compress-all"],
        ["--compress-mode=size"],
        ["--compress-mode", "balance", "-g"],
        ["--compress-mode=none", "--no-asm"],
        ["--concat", "--ident", "k.cu"],
        ["--concat", "-g", "--compress-mode=size"],
        ["--device-c"],
        ["-link"],
    ],
    ids=" ".join,
)
def test_output_is_byte_identical(flags, tmp_path):
    for count in (1, 2, 3, len(IMAGES)):
        theirs, ours = both(tmp_path, *flags, *IMAGES[:count])
        assert ours == theirs


@pytest.mark.parametrize("mode", ["balance", "size"])
def test_an_image_of_many_zstd_blocks_is_byte_identical(mode, tmp_path):
    generator = random.Random(1)
    lines = (FIXTURES / "resources.ptx").read_text().splitlines(keepends=True)
    text = [".version 8.0\n"]
    # Each stretch has its own few lines, so that zstd has reasons to end a block early.
    for _ in range(150):
        text += generator.choices(generator.sample(lines, k=20), k=1000)
    (tmp_path / "k.ptx").write_text("".join(text))
    assert (tmp_path / "k.ptx").stat().st_size > 2 << 20
    theirs, ours = both(tmp_path, f"--compress-mode={mode}", "--image3=kind=ptx,sm=80,file=k.ptx")
    assert ours == theirs


def test_32_bit_ptx_is_byte_identical(tmp_path):
    theirs, ours = both(tmp_path, "-32", IMAGES[1])
    assert ours == theirs


def test_uncompressed_lto_ir_is_byte_identical(tmp_path):
    image = f"--image3=kind=nvvm,sm=90,file={FIXTURES / 'helper.ltoir'}"
    theirs, ours = both(tmp_path, "--compress=false", "--cicc-cmdline=-ftz=0 ", image)
    assert ours == theirs


def test_ptx_is_rewritten_alike(tmp_path):
    generator = random.Random(1)
    for _ in range(100):
        noise = "".join(generator.choices(['"', "\\", "/", "*", " ", "\t", "\n", "\r", "\v", "x"], k=60))
        (tmp_path / "k.ptx").write_bytes(f".version 8.0\n{noise}".encode())
        theirs, ours = both(tmp_path, "--compress=false", "--image3=kind=ptx,sm=80,file=k.ptx")
        assert ours == theirs, repr(noise)


@pytest.mark.parametrize("codec", ["none", "lz4", "zstd", "auto"])
def test_cuobjdump_reads_what_pack_writes(codec, tmp_path):
    inputs = [FIXTURES / name for name in ("a.sm_80.cubin", "a.sm_90a.cubin", "a.sm_100f.cubin", "a.ptx")]
    fatbin("pack", *inputs, "--compress", codec, "-o", tmp_path / "k.fatbin")
    assert b"arch = sm_100f" in run(CUOBJDUMP, tmp_path / "k.fatbin").stdout
    (tmp_path / "out").mkdir()
    run(CUOBJDUMP, "-xelf", "all", "-xptx", "all", tmp_path / "k.fatbin", cwd=tmp_path / "out")
    assert sorted(contents(tmp_path / "out").values()) == sorted(path.read_bytes() for path in inputs)


def test_cuobjdump_reads_our_lz4_and_the_dropped_spelling(tmp_path):
    image = f"--image=profile=sm_80,file={FIXTURES / 'a.sm_80.cubin'}"
    run(FATBIN, "fatbinary", "--create=k.fatbin", "--compress-mode=speed", "--compress-all", image, cwd=tmp_path)
    run(CUOBJDUMP, "-xelf", "all", "k.fatbin", cwd=tmp_path)
    assert (tmp_path / "k.1.sm_80.cubin").read_bytes() == (FIXTURES / "a.sm_80.cubin").read_bytes()


def toolkit_with_us(tmp_path):
    """A copy of the toolkit in which we are fatbinary."""
    toolkit = tmp_path / "cuda"
    shutil.copytree(
        CUDA13,
        toolkit,
        copy_function=lambda source, target: run("ln", "-s", source, target),
        ignore=shutil.ignore_patterns("include"),
    )
    (toolkit / "include").symlink_to(CUDA13 / "include")
    for name in ("nvcc", "fatbinary"):
        (toolkit / "bin" / name).unlink()
    shutil.copy(CUDA13 / "bin/nvcc", toolkit / "bin")
    (toolkit / "bin/fatbinary").symlink_to(FATBIN)
    return toolkit


@pytest.mark.parametrize("flags", [[], ["-rdc=true"]], ids=["ordinary", "rdc"])
def test_nvcc_builds_with_us_as_its_fatbinary(flags, tmp_path):
    toolkit = toolkit_with_us(tmp_path)
    sources = [FIXTURES / "src/a.cu", FIXTURES / "src/b.cu"]
    build = [toolkit / "bin/nvcc", "-shared", "-Xcompiler", "-fPIC", f"-L{CUDA13}/lib", *gencode("90,sm_90"), *flags]
    run(*build, *sources, "-o", tmp_path / "k.so")
    usage = run(CUOBJDUMP, "-res-usage", tmp_path / "k.so").stdout
    assert b"Function ka:" in usage and b"Function kb:" in usage
    (toolkit / "bin/fatbinary").unlink()
    (toolkit / "bin/fatbinary").symlink_to("/bin/false")
    run(*build, *sources, "-o", tmp_path / "k.so", status=1)


@pytest.mark.parametrize(
    "writer",
    [
        *([CUDA13 / "bin/bin2c", "--type", element, "k.fatbin"] for element in ("char", "short", "int", "longlong")),
        [FATBINARY, "--embedded-fatbin=k.c", IMAGES[0]],
        [FATBINARY, "--embedded-fatbin=k.c", IMAGES[0], "--no-asm"],
    ],
)
def test_c_from_the_real_writers_is_read(writer, tmp_path):
    run(FATBINARY, "--create=k.fatbin", IMAGES[0], cwd=tmp_path)
    if printed := run(*writer, cwd=tmp_path).stdout:
        (tmp_path / "k.c").write_bytes(printed)
    extracted = run(FATBIN, "extract", tmp_path / "k.c", "--stdout").stdout
    assert extracted == (FIXTURES / "a.sm_80.cubin").read_bytes()
