"""The commands that take a whole environment."""

from pathlib import Path

from .bench import CORPUS, FATBIN, Bench, Command, pip


def tree_mebibytes(root: Path) -> float:
    return sum(path.lstat().st_size for path in root.rglob("*") if not path.is_dir()) / 2**20


def torch_environment(bench: Bench) -> Path:
    (requirement,) = {row["requirement"] for row in CORPUS if row["requirement"].startswith("torch==")}
    installed = bench.directory / "torch-env"
    if not installed.exists():
        pip("install", "--target", installed, requirement)
    return installed


def doctor(bench: Bench) -> None:
    installed = torch_environment(bench)
    libraries = [path for path in installed.rglob("*.so*") if ".so" in path.suffixes and path.is_file()]
    size = sum(path.stat().st_size for path in libraries) / 2**20
    cat = bench.measure(["cat", *libraries], 5)
    print("| Command | Time | Of `cat` | MiB |\n|---|--:|--:|--:|")
    print(f"| `cat`, {size:,.0f} MiB | {cat.seconds:.2f} s | 1.0 | {cat.mebibytes:.0f} |", flush=True)
    for gpu in ("h100", "b200", "rtx5090"):
        ours = bench.measure([FATBIN, "doctor", installed, "--arch", gpu, "--driver", "580"], 5)
        print(
            f"| `doctor --arch {gpu} --driver 580` | {ours.seconds:.2f} s | {ours.seconds / cat.seconds:.1f} "
            f"| {ours.mebibytes:.0f} |",
            flush=True,
        )


def environment(bench: Bench) -> None:
    """Prunes all that pip installs for PyTorch. In place, it works on hard links, as uv leaves them."""
    installed = torch_environment(bench)
    before = tree_mebibytes(installed)
    bench.measure([FATBIN, "list", installed])  # This fills the page cache.
    copy = bench.measure(["cp", "-a", installed, "env"])
    print("| Command | Time | Of `cp -a` | MiB | MiB saved |\n|---|--:|--:|--:|--:|")
    print(f"| `cp -a`, {before:,.0f} MiB | {copy.seconds:.1f} s | 1.0 | {copy.mebibytes:.0f} | 0 |", flush=True)
    for flags in ("--in-place", "--in-place --embedded", "-o env"):
        is_in_place = "--in-place" in flags
        command: Command = [FATBIN, "prune", "env" if is_in_place else installed, "--arch", "9.0", *flags.split()]
        ours = bench.measure(command, 1, ["cp", "-al", installed, "env"] if is_in_place else None)
        print(
            f"| `prune --arch 9.0 {flags}` | {ours.seconds:.1f} s | {ours.seconds / copy.seconds:.1f} "
            f"| {ours.mebibytes:.0f} | {before - tree_mebibytes(bench.scratch / 'env'):,.0f} |",
            flush=True,
        )
    assert tree_mebibytes(installed) == before, "a hard link was written through"
