#!/usr/bin/env python3
"""Checks that the names that c++filt and cu++filt print for a library's kernels find those kernels alone.

usage: check-names.py FATBIN LIBRARY COUNT [TABLE]    (after install-tools.sh)

COUNT kernels are sampled for each demangler. TABLE has rows of a printed name and the symbol that it must find.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEMANGLERS = ["c++filt", f"{os.environ['CUDA12']}/bin/cu++filt"]


def kernel_names(fatbin: str, path: Path, *flags: str) -> list[str]:
    result = subprocess.run([fatbin, "kernels", path, "--names", *flags], capture_output=True, text=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout.splitlines()


def count_mistakes(fatbin: str, path: Path, cases: Iterable[tuple[str, set[str]]]) -> int:
    def is_mistake(case: tuple[str, set[str]]) -> bool:
        printed, expected = case
        found = set(kernel_names(fatbin, path, f"--name={printed}"))
        if found != expected:
            print(f"{printed}\n  missed: {sorted(expected - found)}\n  extra: {sorted(found - expected)}")
        return found != expected

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(is_mistake, cases))


def sampled_cases(demangler: str, symbols: list[str], count: int) -> list[tuple[str, set[str]]]:
    """Kernels in the anonymous namespaces of two source files can print alike. Then the name stands for both."""
    result = subprocess.run([demangler], input="\n".join(symbols), capture_output=True, text=True, check=True)
    by_printed = defaultdict(set)
    for symbol, printed in zip(symbols, result.stdout.splitlines(), strict=True):
        by_printed[printed].add(symbol)
    return random.Random(0).sample(sorted(by_printed.items()), count)


def main(fatbin: str, library: Path, count: int, tables: list[str]) -> int:
    mistakes = 0
    for table in tables:
        rows = [row.split("\t") for row in Path(table).read_text().splitlines()[1:]]
        wrong = count_mistakes(fatbin, library, ((printed, {symbol}) for printed, symbol in rows))
        print(f"{Path(table).name}: {len(rows) - wrong} of {len(rows)} names find exactly their symbol.", flush=True)
        mistakes += wrong

    symbols = kernel_names(fatbin, library)
    with tempfile.TemporaryDirectory() as directory:
        # The samples are looked for among all of the library's names, without unpacking it for each.
        declared = Path(directory, "names.ptx")
        entries = "".join(f".entry {symbol}() {{ ret; }}\n" for symbol in symbols)
        declared.write_text(f".version 8.0\n.target sm_90\n{entries}")
        for demangler in DEMANGLERS:
            wrong = count_mistakes(fatbin, declared, sampled_cases(demangler, symbols, count))
            print(f"{Path(demangler).name}: {count - wrong:,} of {count:,} names find exactly theirs.", flush=True)
            mistakes += wrong
    return min(mistakes, 1)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]))
