"""The headline races on equal terms: `fatbin` and its peer run equally often, and take turns."""

from pathlib import Path
from statistics import median

from .bench import CHECK_OF_TORCH, CUOBJDUMP, FATBIN, Bench, Command

ROUNDS = 9


def turns(bench: Bench) -> None:
    races: list[tuple[Command, str, Path]] = [
        ([CUOBJDUMP, "-lelf", "-lptx"], "list --no-scan", bench.torch()),
        ([CUOBJDUMP, "-res-usage"], "kernels --json", bench.torch()),
        (["unzip", "-tq"], f"{CHECK_OF_TORCH} --no-kernels", bench.wheel("torch")),
    ]
    print("| fatbin | Median | Peer | Median | Times faster | In the worst round | In the best |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for peer, command, path in races:
        ours, theirs = [], []
        for _ in range(ROUNDS):
            theirs.append(bench.measure([*peer, path]).seconds)
            ours.append(bench.measure([FATBIN, *command.split(), path]).seconds)
        ratios = [their_time / our_time for our_time, their_time in zip(ours, theirs, strict=True)]
        name = " ".join([Path(peer[0]).name, *map(str, peer[1:])])
        print(
            f"| `{command}` | {median(ours):.3f} s | `{name}` | {median(theirs):.2f} s "
            f"| {median(theirs) / median(ours):,.1f} | {min(ratios):,.1f} | {max(ratios):,.1f} |",
            flush=True,
        )
