"""docs/pack.md, and what linkers make of an emitted object."""

import pytest
from recipes import copy_images, recipe, with_fatbin, write
from tools import CUDA13, FATBIN, FIXTURES, LLVM, ROOT, fatbin, run

# Stands in for the driver, and prints the container that it is given.
DRIVER = """
#include <stdint.h>
#include <stdio.h>
int cuModuleLoadData(void *module, const uint64_t *image) {
    fwrite(image, 1, 16 + image[1], stdout);
    return (uintptr_t)image % 8;
}
"""
USER = "extern const char k[]; extern const long long k_size; long long last(void) { return k[k_size - 1]; }"


@pytest.fixture
def project(tmp_path):
    copy_images(tmp_path)
    run("sh", "-ec", recipe("pack.md", "pack.sh"), cwd=tmp_path, env=with_fatbin())
    return tmp_path


def test_the_c_program_gives_the_driver_the_packed_fatbin(project):
    run("cc", "-shared", "-fPIC", write(project / "driver.c", DRIVER), "-o", project / "libcuda.so")
    write(project / "load.c", recipe("pack.md", "load.c"))
    write(project / "main.c", "int load_kernels(void *); int main(void) { return load_kernels(0); }")
    env = with_fatbin(CPATH=str(CUDA13 / "include"), LIBRARY_PATH=".", LD_LIBRARY_PATH=".")
    run("sh", "-ec", recipe("pack.md", "build.sh"), cwd=project, env=env)
    assert run("./app", cwd=project, env=env).stdout == (project / "k.fatbin").read_bytes()


def test_the_build_script_embeds_the_packed_fatbin(project):
    write(project / "Cargo.toml", '[package]\nname = "demo"\nedition = "2024"\n')
    for name in ("build.rs", "src/main.rs"):
        write(project / name, recipe("pack.md", name))
    # The program that loads it on a GPU is linted here, where there is something for it to include.
    write(project / "src/bin/embedded.rs", (ROOT / "tests/gpu/embedded.rs").read_text())
    env = with_fatbin(CARGO_TARGET_DIR=str(project / "target"))
    run("cargo", "fmt", "--check", cwd=project, env=env)
    run("cargo", "clippy", "--", "-D", "warnings", cwd=project, env=env)
    printed = run("cargo", "run", "--bin", "demo", cwd=project, env=env).stdout
    assert printed.decode() == f"{(project / 'k.fatbin').stat().st_size} bytes of device code\n"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
@pytest.mark.parametrize(
    ("host", "compiler", "protections"),
    [
        ("x86_64", ["gcc", "-fcf-protection"], b"IBT, SHSTK"),
        ("aarch64", ["aarch64-linux-gnu-gcc", "-mbranch-protection=standard"], b"BTI, PAC"),
    ],
    ids=["x86_64", "aarch64"],
)
def test_an_object_weakens_no_library(host, compiler, protections, linker, tmp_path):
    fatbin("pack", FIXTURES / "a.ptx", "--emit=object", "--host", host, "--symbol=k", "-o", tmp_path / "k.o")
    run(*compiler, "-fPIC", "-c", write(tmp_path / "user.c", USER), cwd=tmp_path)
    program = LLVM / "bin/ld.lld" if linker == "lld" else f"{host}-linux-gnu-ld.{linker}"
    run(program, "-shared", "--fatal-warnings", "--no-undefined", "user.o", "k.o", "-o", "libk.so", cwd=tmp_path)

    described = run("readelf", "--wide", "--segments", "--notes", "--dyn-syms", tmp_path / "libk.so").stdout
    (stack,) = (line.split() for line in described.splitlines() if b"GNU_STACK" in line)
    assert stack[-2] == b"RW"
    assert b"k_size" not in described
    # gold does not know AArch64's.
    assert protections in described or (host, linker) == ("aarch64", "gold")


def test_a_windows_object_links(tmp_path):
    run(
        FATBIN,
        "pack",
        FIXTURES / "a.ptx",
        "--emit=object",
        "--host=x86_64-windows",
        "--symbol=k",
        "-ok.obj",
        cwd=tmp_path,
    )
    run(LLVM / "bin/clang", "--target=x86_64-windows-msvc", "-c", write(tmp_path / "user.c", USER), cwd=tmp_path)
    run(LLVM / "bin/lld-link", "/dll", "/noentry", "/export:last", "user.o", "k.obj", "/out:k.dll", cwd=tmp_path)
    (image,) = fatbin("list", tmp_path / "k.dll")["images"]
    assert (image["arch"], image["container_offset"] % 8) == ("compute_90", 0)
