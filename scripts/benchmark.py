#!/usr/bin/env python3
"""Runs fatbin beside its peers on the pinned corpus, and prints Markdown tables of time and peak memory.

It needs the tools of install-tools.sh, and `cargo build --release` or another program's path in FATBIN.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.agreement import agreement
from benchmarks.bench import Bench
from benchmarks.capped import capped
from benchmarks.classes import classes
from benchmarks.compile import compiling
from benchmarks.environment import doctor, environment
from benchmarks.ordering import ordering
from benchmarks.scale import scale
from benchmarks.speed import speed
from benchmarks.turns import turns

PARTS = {
    part.__name__: part
    for part in (speed, turns, ordering, environment, doctor, compiling, agreement, classes, scale, capped)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="keeps the downloads, and needs about 25 GB")
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"some of {', '.join(PARTS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no such part: {', '.join(unknown)}")

    bench = Bench(arguments.directory)
    for name in arguments.parts:
        PARTS[name](bench)
        print()
    shutil.rmtree(bench.scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
