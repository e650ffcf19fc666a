#!/usr/bin/env python3
"""Runs fatbin beside its peers on the pinned corpus, and prints Markdown tables of time and peak memory.

usage: benchmark.py DIR [speed] [environment] [doctor] [agreement] [scale]
       (after install-tools.sh and `cargo build --release`)

DIR keeps the downloads, and needs about 25 GB.
"""

import csv
import filecmp
import json
import os
import shutil
import struct
import subprocess
import sys
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
FATBIN = ROOT / "target/release/fatbin"
CUOBJDUMP = Path(os.environ["CUDA13"], "bin/cuobjdump")
NVPRUNE = Path(os.environ["CUDA12"], "bin/nvprune")
WORK = Path(sys.argv[1]).resolve()
SCRATCH = WORK / "scratch"
CORPUS = list(csv.DictReader((ROOT / "tests/data/corpus.tsv").open(), delimiter="\t"))
PROFILER_NAMES = ROOT / "tests/data/profiler-names.tsv"
Command = Sequence[str | Path]


class Measure(NamedTuple):
    seconds: float
    mebibytes: float


def measure(command: Command, runs: int = 1, setup: Command | None = None) -> Measure:
    """The fastest of `runs`, and the most memory. Each run starts in an empty directory, with nothing left to flush."""
    results = []
    for _ in range(runs):
        shutil.rmtree(SCRATCH, ignore_errors=True)
        SCRATCH.mkdir(parents=True)
        if setup:
            subprocess.run(setup, cwd=SCRATCH, check=True)
        os.sync()
        variables = {
            **os.environ,
            "PYTHONPATH": str(WORK / "peer"),
            "PATH": f"{CUOBJDUMP.parent}:{os.environ['PATH']}",
        }
        timed: Command = ["/usr/bin/time", "-f", "%M", "-o", WORK / "peak", *command]
        start = time.perf_counter()
        subprocess.run(
            timed, cwd=SCRATCH, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
        )
        results.append(Measure(time.perf_counter() - start, int((WORK / "peak").read_text()) / 1024))
    return Measure(min(result.seconds for result in results), max(result.mebibytes for result in results))


def wheel(name: str, platform: str = "linux") -> Path:
    (row,) = (row for row in CORPUS if row["requirement"].startswith(f"{name}==") and row["platform"] == platform)
    directory = WORK / f"{name}-{platform}"
    if not list(directory.glob("*.whl")):
        foreign = [] if platform == "linux" else ["--platform", platform, "--only-binary=:all:"]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", directory, *foreign, row["requirement"]],
            check=True,
        )
    return next(directory.glob("*.whl"))


def library(package: str, name: str) -> Path:
    if not (WORK / name).exists():
        with zipfile.ZipFile(wheel(package)) as archive, (WORK / name).open("wb") as output:
            shutil.copyfileobj(archive.open(next(m for m in archive.namelist() if m.endswith(f"/{name}"))), output)
    return WORK / name


def speed() -> None:
    torch, torch_wheel = library("torch", "libtorch_cuda.so"), wheel("torch")
    cubloaty = WORK / "peer/bin/cubloaty"
    if not cubloaty.exists():
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--pre", "--target", WORK / "peer", "cubloaty"], check=True
        )
    # nvprune refuses shared libraries, so it gets the same containers as one raw fatbin.
    raw = WORK / "torch.fatbin"
    subprocess.run(["objcopy", "-O", "binary", "-j", ".nv_fatbin", torch, raw], check=True)
    check = "check --arch 7.5;8.0;8.6;9.0;10.0;12.0"
    races: list[tuple[Command, Path, list[str]]] = [
        ([CUOBJDUMP, "-lelf", "-lptx"], torch, ["list", "list --no-scan", "cuobjdump -lelf", "info"]),
        ([CUOBJDUMP, "-xelf", "all"], torch, ["extract -o out"]),
        ([CUOBJDUMP, "-res-usage"], torch, ["kernels --json"]),
        (["unzip", "-tq"], torch_wheel, [check, f"{check} --no-kernels"]),
        ([cubloaty], torch, ["size --by kernel", "size"]),
        (["cp", "-t", "."], torch, ["prune --arch 9.0 -o out"]),
        ([NVPRUNE, "-arch", "sm_90", "-o", "out"], raw, ["prune --arch 9.0 -o out"]),
    ]
    print("| fatbin | Time | MiB | Peer | Time | MiB | Times faster | Times smaller |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for peer, path, commands in races:
        theirs = measure([*peer, path], 5 if peer[0] == "cp" else 1)
        for command in commands:
            ours = measure([FATBIN, *command.split(), path], 2 if "extract" in command else 5)
            name = " ".join([Path(peer[0]).name, *map(str, peer[1:])])
            print(
                f"| `{command}` | {ours.seconds:.3f} s | {ours.mebibytes:.0f} | `{name}` | {theirs.seconds:.2f} s "
                f"| {theirs.mebibytes:,.0f} | {theirs.seconds / ours.seconds:,.1f} "
                f"| {theirs.mebibytes / ours.mebibytes:,.1f} |",
                flush=True,
            )
    nccl = measure([FATBIN, "kernels", "--json", "--jobs", "64", library("nvidia-nccl-cu13", "libnccl.so.2")])
    print(f"\n`kernels --json --jobs 64` on NCCL: {nccl.seconds:.1f} s, {nccl.mebibytes:.0f} MiB")


def tree_mebibytes(root: Path) -> float:
    return sum(path.lstat().st_size for path in root.rglob("*") if not path.is_dir()) / 2**20


def torch_environment() -> Path:
    (requirement,) = {row["requirement"] for row in CORPUS if row["requirement"].startswith("torch==")}
    installed = WORK / "torch-env"
    if not installed.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", installed, requirement], check=True)
    return installed


def doctor() -> None:
    installed = torch_environment()
    libraries = [path for path in installed.rglob("*.so*") if ".so" in path.suffixes and path.is_file()]
    size = sum(path.stat().st_size for path in libraries) / 2**20
    cat = measure(["cat", *libraries], 5)
    print("| Command | Time | Of `cat` | MiB |\n|---|--:|--:|--:|")
    print(f"| `cat`, {size:,.0f} MiB | {cat.seconds:.2f} s | 1.0 | {cat.mebibytes:.0f} |", flush=True)
    for gpu in ("h100", "b200", "rtx5090"):
        ours = measure([FATBIN, "doctor", installed, "--arch", gpu, "--driver", "580"], 5)
        print(
            f"| `doctor --arch {gpu} --driver 580` | {ours.seconds:.2f} s | {ours.seconds / cat.seconds:.1f} "
            f"| {ours.mebibytes:.0f} |",
            flush=True,
        )


def environment() -> None:
    """Prunes all that pip installs for PyTorch. In place, it works on hard links, as uv leaves them."""
    installed = torch_environment()
    before = tree_mebibytes(installed)
    measure([FATBIN, "list", installed])  # This fills the page cache.
    copy = measure(["cp", "-a", installed, "env"])
    print("| Command | Time | Of `cp -a` | MiB | MiB saved |\n|---|--:|--:|--:|--:|")
    print(f"| `cp -a`, {before:,.0f} MiB | {copy.seconds:.1f} s | 1.0 | {copy.mebibytes:.0f} | 0 |", flush=True)
    for flags in ("--in-place", "--in-place --embedded", "-o env"):
        is_in_place = "--in-place" in flags
        command: Command = [FATBIN, "prune", "env" if is_in_place else installed, "--arch", "9.0", *flags.split()]
        ours = measure(command, 1, ["cp", "-al", installed, "env"] if is_in_place else None)
        print(
            f"| `prune --arch 9.0 {flags}` | {ours.seconds:.1f} s | {ours.seconds / copy.seconds:.1f} "
            f"| {ours.mebibytes:.0f} | {before - tree_mebibytes(SCRATCH / 'env'):,.0f} |",
            flush=True,
        )
    assert tree_mebibytes(installed) == before, "a hard link was written through"


def agreement() -> None:
    for row in CORPUS:
        path = wheel(row["requirement"].split("==")[0], row["platform"])
        listing = subprocess.run([FATBIN, "list", "--json", path], capture_output=True, check=True).stdout
        images = [image for image in json.loads(listing)["images"] if image["format"] == "fatbin"]
        kinds = Counter(image["kind"] for image in images)
        counts = [
            len({(image["file"], image["container"]) for image in images}),
            kinds["cubin"],
            kinds["ptx"],
            kinds["lto-ir"],
        ]
        assert counts == [int(row[key]) for key in ("containers", "cubins", "ptx", "lto")], (path, counts)
    print(f"All {len(CORPUS)} wheels have their recorded counts.")
    for package, name in (
        ("torch", "libtorch_cuda.so"),
        ("nvidia-cublas", "libcublas.so.13"),
        ("nvidia-cublas", "libcublasLt.so.13"),
        ("nvidia-nccl-cu13", "libnccl.so.2"),
    ):
        for flags in ("-lelf -lptx -all", "-res-usage -symbols -ptx -all"):
            outputs = [WORK / "theirs.txt", WORK / "ours.txt"]
            programs: list[Command] = [[CUOBJDUMP], [FATBIN, "cuobjdump"]]
            for program, output in zip(programs, outputs, strict=True):
                with output.open("wb") as file:
                    subprocess.run([*program, *flags.split(), library(package, name)], stdout=file, check=True)
            assert filecmp.cmp(outputs[0], outputs[1], shallow=False), (name, flags)
        print(f"{name}: the cuobjdump mode prints the same bytes.", flush=True)
    check_names: Command = [sys.executable, ROOT / "scripts/check-names.py", FATBIN]
    subprocess.run([*check_names, library("torch", "libtorch_cuda.so"), "1000", PROFILER_NAMES], check=True)


def many_containers(path: Path, count: int) -> None:
    path.write_bytes((ROOT / "tests/fixtures/cuda12.fatbin").read_bytes() * count)


def many_members(path: Path, count: int) -> None:
    member = (ROOT / "tests/fixtures/b.o").read_bytes()
    with path.open("wb") as archive:
        archive.write(b"!<arch>\n")
        for number in range(count):
            archive.write(f"{f'{number}.o/':<48}{len(member):<10}`\n".encode() + member)


def long_file(path: Path, megabytes: int) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<Q", 1))
        file.seek(megabytes * 10**6)
        file.write((ROOT / "tests/fixtures/cuda12.fatbin").read_bytes())


def scale() -> None:
    shapes: list[tuple[str, Callable[[Path, int], None], int]] = [
        ("containers", many_containers, 18_000),
        ("archive members", many_members, 16_000),
        ("MB before one container", long_file, 500),
    ]
    print("| Input | `list --json` | MiB | `check` | MiB |\n|---|--:|--:|--:|--:|")
    for name, make, usual in shapes:
        for size in (usual, usual * 10):
            make(WORK / "large", size)
            results = [
                measure([FATBIN, *command.split(), WORK / "large"], 2)
                for command in ("list --json", "check --arch 8.0")
            ]
            print(
                f"| {size:,} {name} | " + " | ".join(f"{r.seconds:.2f} s | {r.mebibytes:.0f}" for r in results) + " |",
                flush=True,
            )
    (WORK / "large").unlink()


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    for part in (speed, environment, doctor, agreement, scale):
        if part.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            part()
            print()
    shutil.rmtree(SCRATCH, ignore_errors=True)
