"""The comparisons with NVIDIA's tools whose inputs are too large for CI."""

import filecmp
import json
import subprocess
import sys
from collections import Counter

from .bench import CORPUS, CUOBJDUMP, FATBIN, ROOT, Bench, Command

PROFILER_NAMES = ROOT / "tests/data/profiler-names.tsv"


def agreement(bench: Bench) -> None:
    for row in CORPUS:
        path = bench.wheel(row["requirement"].split("==")[0], row["platform"])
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
            outputs = [bench.directory / "theirs.txt", bench.directory / "ours.txt"]
            programs: list[Command] = [[CUOBJDUMP], [FATBIN, "cuobjdump"]]
            for program, output in zip(programs, outputs, strict=True):
                with output.open("wb") as file:
                    subprocess.run([*program, *flags.split(), bench.library(package, name)], stdout=file, check=True)
            assert filecmp.cmp(outputs[0], outputs[1], shallow=False), (name, flags)
        print(f"{name}: the cuobjdump mode prints the same bytes.", flush=True)
    check_names: Command = [sys.executable, ROOT / "scripts/check-names.py", FATBIN]
    subprocess.run([*check_names, bench.torch(), "1000", PROFILER_NAMES], check=True)
