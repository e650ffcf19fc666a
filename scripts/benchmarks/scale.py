"""Reading made-up files of the usual size, and of ten times that."""

import struct
from collections.abc import Callable
from pathlib import Path

from .bench import FATBIN, FIXTURES, Bench


def many_containers(path: Path, count: int) -> None:
    path.write_bytes((FIXTURES / "cuda12.fatbin").read_bytes() * count)


def many_members(path: Path, count: int) -> None:
    member = (FIXTURES / "b.o").read_bytes()
    with path.open("wb") as archive:
        archive.write(b"!<arch>\n")
        for number in range(count):
            archive.write(f"{f'{number}.o/':<48}{len(member):<10}`\n".encode() + member)


def long_file(path: Path, megabytes: int) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<Q", 1))
        file.seek(megabytes * 10**6)
        file.write((FIXTURES / "cuda12.fatbin").read_bytes())


def scale(bench: Bench) -> None:
    shapes: list[tuple[str, Callable[[Path, int], None], int]] = [
        ("containers", many_containers, 18_000),
        ("archive members", many_members, 16_000),
        ("MB before one container", long_file, 500),
    ]
    print("| Input | `list --json` | MiB | `check` | MiB |\n|---|--:|--:|--:|--:|")
    for name, make, usual in shapes:
        for size in (usual, usual * 10):
            make(bench.directory / "large", size)
            results = [
                bench.measure([FATBIN, *command.split(), bench.directory / "large"], 2)
                for command in ("list --json", "check --arch 8.0")
            ]
            print(
                f"| {size:,} {name} | " + " | ".join(f"{r.seconds:.2f} s | {r.mebibytes:.0f}" for r in results) + " |",
                flush=True,
            )
    (bench.directory / "large").unlink()
