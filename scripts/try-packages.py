#!/usr/bin/env python3
"""Installs wheels and unpacks archives of fatbinkit, and gives the program in each some work, outside the checkout."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CMAKE_FILES = {
    "share/cmake/Fatbin/FatbinConfig.cmake": "cmake/Fatbin.cmake",
    "share/cmake/Fatbin/FatbinConfigVersion.cmake": "cmake/FatbinConfigVersion.cmake",
}
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
INPUTS = {
    "libdemo.so": "samples/libdemo.so",
    "tree/demo.whl": "samples/demo-1.0-py3-none-any.whl",
    "lzma.zip": "tests/fixtures/archives/lzma.zip",
    "k.ptx": "tests/fixtures/a.ptx",
}


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"{what}: {actual!r}, where {expected!r} is expected")


def try_program(command: Sequence[str | Path]) -> None:
    """Reads, checks and writes, through each codec that is written in C."""
    with tempfile.TemporaryDirectory() as work:
        Path(work, "tree").mkdir()
        for name, source in INPUTS.items():
            shutil.copy(ROOT / source, Path(work, name))

        def fatbin(line: str, status: int = 0) -> Any:
            result = subprocess.run([*command, *line.split(), "--json"], cwd=work, stdout=subprocess.PIPE, check=False)
            expect(f"the status of `fatbin {line}`", result.returncode, status)
            return json.loads(result.stdout)

        def column(line: str, rows: str, key: str, status: int = 0) -> list[str]:
            return [row[key] for row in fatbin(line, status)[rows]]

        fatbin("check libdemo.so --arch 8.0")
        fatbin("list lzma.zip")
        expect("the gaps", column("check tree --arch 9.0", "gaps", "source", status=1), ["b.cu"])
        expect("the verdicts", column("doctor tree --arch v100", "packages", "verdict", status=1), ["fails"])
        fatbin("pack k.ptx --compress zstd --emit object -o k.o")
        expect("the packed kernels", column("kernels k.o", "kernels", "name"), ["ka"])
        for path in ("libdemo.so", "tree"):
            fatbin(f"prune {path} --arch 8.0 --in-place")
            expect("the pruned images", column(f"list {path}", "images", "arch"), ["sm_80", "sm_80"])


def require_cmake_module(prefix: Path) -> None:
    """A checkout without symbolic links would give the wheel the link's text."""
    for name, source in CMAKE_FILES.items():
        expect(f"whether {name} is {source}", (prefix / name).read_text() == (ROOT / source).read_text(), True)


def try_wheel(wheel: Path, prefix: Path) -> None:
    venv.create(prefix, symlinks=os.name != "nt")
    python = prefix / SCRIPTS / "python"
    pip = [sys.executable, "-m", "pip", "--python", prefix, "--disable-pip-version-check"]
    subprocess.run([*map(str, pip), "install", "--quiet", "--no-index", wheel], check=True)
    require_cmake_module(prefix)
    try_program([prefix / SCRIPTS / "fatbin"])
    subprocess.run([python, "-I", "-m", "fatbinkit", "--version"], check=True)
    test = """if True:
        import fatbinkit, pathlib, sys
        assert pathlib.Path(sys.prefix).resolve() in fatbinkit.find_program().parents
        assert pathlib.Path(fatbinkit.__file__).with_name("py.typed").exists()
        fatbinkit.assert_covers(pathlib.Path(sys.argv[1]).read_bytes(), "8.0")"""
    subprocess.run([python, "-I", "-c", test, ROOT / INPUTS["libdemo.so"]], check=True)


def try_foreign_wheel(wheel: Path, directory: Path, runner: list[str]) -> None:
    """This machine's pip would refuse it."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(directory)
    (program,) = directory.glob("*.data/scripts/*")
    program.chmod(0o755)
    require_cmake_module(program.parents[1] / "data")
    try_program([*runner, program])


def try_archive(archive: Path, directory: Path, runner: list[str]) -> None:
    shutil.unpack_archive(archive, directory)
    (prefix,) = directory.iterdir()
    require_cmake_module(prefix)
    for name in ("share/man/man1/fatbin-check.1", "share/bash-completion/completions/fatbin"):
        expect(f"whether there is {name}", (prefix / name).is_file(), True)
    (program,) = (prefix / "bin").iterdir()
    try_program([*runner, program])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="+", type=Path, help="wheels, archives, or the program itself")
    parser.add_argument("--runner", type=shlex.split, default=[], help="what runs another machine's program: wine")
    arguments = parser.parse_args()

    for package in arguments.packages:
        with tempfile.TemporaryDirectory() as scratch:
            if package.suffix == ".whl" and not arguments.runner:
                try_wheel(package, Path(scratch))
            elif package.suffix == ".whl":
                try_foreign_wheel(package, Path(scratch), arguments.runner)
            elif package.suffix in (".gz", ".zip"):
                try_archive(package, Path(scratch), arguments.runner)
            else:
                try_program([*arguments.runner, package.resolve()])
        print(f"ok: {package.name}")


if __name__ == "__main__":
    main()
