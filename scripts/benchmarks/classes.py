"""The instruction counts of `kernels --mix` against the mnemonics that nvdisasm prints."""

import json
import os
import random
import re
import subprocess
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from .bench import CUOBJDUMP, FATBIN, Bench, pip

NVDISASM = CUOBJDUMP.with_name("nvdisasm")
VLLM = "vllm==0.35.0"
VLLM_LIBRARIES = ["vllm/_C_stable_libtorch.abi3.so", "vllm/vllm_flash_attn/_vllm_fa3_C.abi3.so"]
CLASSES = {
    "mma": r"[BDHIOQ]MMA",
    "wgmma": r"[BHIQ]GMMA",
    "tcgen05": r"UTC\w*MMA",
    "tma": r"UTMA(LDG|STG|REDG)|UBLK(CP|RED)",
    "cp-async": r"LDGSTS",
    "local": r"LDL|STL",
    "fp64": r"DADD|DMUL|DFMA|DSETP",
    "atomics": r"ATOM[GS]?|REDG?|UREDGR",
}
MNEMONIC = re.compile(r"^\s+/\*[0-9a-f]+\*/\s+(?:@!?\w+\s+)?([A-Z]\w*)", re.M)
CALLEE = re.compile(r"CALL\.ABS\S*\s+(?:!?U?P\w, )?`\((\S+)\)")
DIRECT_CALLEE = re.compile(r"CALL\S*\s+(?:!?U?P\w, )?`\((\S+)\)")
# The label of a device function that was copied into the section of a kernel.
COPIED_FUNCTION = re.compile(r"^(\$\S+):$", re.M)
WGMMA_WITH_RESULT = re.compile(r"GMMA\S* R\d")

# nvdisasm is slow, so it reads only one kernel of a cubin with more code, and no cubin with much more.
LARGEST_WHOLE_CUBIN = 100_000
LARGEST_CUBIN = 4_000_000
# The other samples are chosen by what fatbin finds in them, and so could not show a class that it always misses.
RANDOM_CUBINS = 2

Row = dict[str, Any]


class Sample(NamedTuple):
    rows: list[Row]
    is_whole: bool


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, (command, result.stderr)
    return result.stdout


def rows_of(path: Path) -> list[Row]:
    rows: list[Row] = json.loads(output_of(FATBIN, "kernels", path, "--kind=cubin", "--mix", "--json"))["kernels"]
    return rows


def own_counts(text: str) -> Counter[str]:
    mnemonics = Counter(MNEMONIC.findall(text))
    counts = Counter(instructions=mnemonics.total())
    for name, pattern in CLASSES.items():
        counts[name] = sum(count for mnemonic, count in mnemonics.items() if re.fullmatch(pattern, mnemonic))
    if not WGMMA_WITH_RESULT.search(text):
        del counts["wgmma"]
    return counts


def called_parts(section: str) -> list[str]:
    """The text of the section's own function, and of each copied one that direct calls lead to."""
    own, *rest = COPIED_FUNCTION.split(section)
    copied = dict(zip(rest[::2], rest[1::2], strict=True))
    parts = [own]
    for part in parts:
        parts += [copied.pop(callee) for callee in DIRECT_CALLEE.findall(part) if callee in copied]
    return parts


def counts_with_callees(name: str, texts: dict[str, str]) -> Counter[str]:
    reached = [name]
    counts: Counter[str] = Counter()
    for function in reached:
        for part in called_parts(texts[function]):
            counts += own_counts(part)
            reached += set(CALLEE.findall(part)) & texts.keys() - set(reached)
    return counts


def compare(cubin: Path, rows: Iterable[Row], *flags: str) -> Counter[str]:
    """Asserts that each row has nvdisasm's counts, and gives their sums."""
    sections = re.split(r"^\s*\.section\s+\.text\.", output_of(NVDISASM, "-c", *flags, cubin), flags=re.M)
    texts = {section.split(",")[0]: section for section in sections[1:]}
    sums: Counter[str] = Counter()
    for row in rows:
        ours = Counter(row["mix"], instructions=row["instructions"])
        theirs = counts_with_callees(row["name"], texts)
        assert ours == theirs, (row["file"], row["container"], row["arch"], row["name"], ours, theirs)
        sums += theirs + Counter(kernels=1)
    return sums


def code_size(rows: list[Row]) -> int:
    return sum(row["code_size"] for row in rows)


def samples_of(cubins: list[list[Row]]) -> list[Sample]:
    """The smallest cubin that has each class, and some at random."""
    cubins = sorted((rows for rows in cubins if code_size(rows) <= LARGEST_CUBIN), key=code_size)
    small = [rows for rows in cubins if code_size(rows) <= LARGEST_WHOLE_CUBIN]
    samples = [Sample(rows, True) for rows in random.Random(0).sample(small, min(len(small), RANDOM_CUBINS))]
    for name in CLASSES:
        if any(name in row["uses"] for sample in samples for row in sample.rows):
            continue
        for rows in cubins:
            if users := [row for row in rows if name in row["uses"]]:
                smallest = min(users, key=lambda row: row["code_size"])
                samples.append(Sample(rows, True) if rows in small else Sample([smallest], False))
                break
    return samples


def symbol_index(cubin: Path, name: str) -> str:
    lines = output_of("readelf", "--syms", "--wide", cubin).splitlines()
    return next(line for line in lines if line.endswith(f" {name}")).split(":")[0].strip()


def compare_sample(sample: Sample) -> Counter[str]:
    first = sample.rows[0]
    with tempfile.TemporaryDirectory() as directory:
        place = [f"--container={first['container']}", f"--arch={first['arch']}", "--kind=cubin"]
        written = json.loads(output_of(FATBIN, "extract", first["file"], *place, "-o", directory, "--json"))
        (cubin,) = (Path(row["path"]) for row in written["written"] if row["index"] == first["index"])
        flags = [] if sample.is_whole else ["-fun", symbol_index(cubin, first["name"])]
        return compare(cubin, sample.rows, *flags)


def compare_libraries(libraries: Iterable[Path]) -> None:
    samples = []
    unknown = set()
    for library in libraries:
        cubins: dict[str, dict[tuple[int, int], list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in rows_of(library):
            if row["uses"] is None:
                unknown.add(row["arch"])
            else:
                cubins[row["arch"].rstrip("af")][row["container"], row["index"]].append(row)
        samples += [sample for of_gpu in cubins.values() for sample in samples_of(list(of_gpu.values()))]

    sums: dict[int, Counter[str]] = defaultdict(Counter)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for sample, counts in zip(samples, pool.map(compare_sample, samples), strict=True):
            sums[int(sample.rows[0]["arch"].strip("sm_af"))] += counts
    columns = ["kernels", "instructions", *CLASSES]
    print(f"| GPU | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for gpu, counts in sorted(sums.items()):
        print(f"| sm_{gpu} | {' | '.join(f'{counts[column]:,}' for column in columns)} |")
    print(f"\nEach kernel has nvdisasm's counts. Targets with unknown opcodes: {', '.join(sorted(unknown)) or 'none'}.")


def vllm_libraries(directory: Path) -> list[Path]:
    if not list(directory.glob("*.whl")):
        pip("download", "--no-deps", "-d", directory, VLLM)
    with zipfile.ZipFile(next(directory.glob("*.whl"))) as wheel:
        return [Path(wheel.extract(name, directory)) for name in VLLM_LIBRARIES]


def classes(bench: Bench) -> None:
    vllm = vllm_libraries(bench.directory / "vllm-linux")
    cublas = [bench.library("nvidia-cublas", name) for name in ("libcublas.so.13", "libcublasLt.so.13")]
    compare_libraries([bench.torch(), *cublas, *vllm])
