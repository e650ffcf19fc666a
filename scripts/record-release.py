#!/usr/bin/env python3
"""Records what a released fatbin answers and stores. The tests hold every later build to both.

usage: record-release.py PATH_TO_RELEASED_FATBIN tests/release/COMMIT    (after install-tools.sh)

The directory must already hold stored/fatbin.toml, the one stored file that people write themselves.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "tests/fixtures"
FATBIN = Path(sys.argv[1]).resolve()
RECORDING = Path(sys.argv[2]).resolve()
STORED = RECORDING / "stored"
PTXAS = Path(os.environ["CUDA13"], "bin/ptxas")

# Their values are written for people, and may change.
PROSE_KEYS = {"reason", "losers", "message", "notes", "warnings", "read_as"}

ON_EVERY_FIXTURE = [
    "list {}",
    "info {}",
    "kernels {}",
    "symbols {}",
    "size {}",
    "check {} --arch 8.0",
    "check {} --arch 9.0 --allow-jit --driver 580",
    "check {} --arch 8.7,9.0a,10.0f,compute_90,lto_90,gfx1100",
    "select {} --arch 8.0",
    "select {} --arch 9.0,gfx90a",
    "prune {} --arch 8.0 -o out",
]

ON_CHOSEN_FIXTURES = """
arch
arch h100 orin 15.0
arch gfx942
list gap.so --arch 90
list gap.so --for 8.6
list rdc_old.so --role relocatable --kind cubin --container 1
list gap.so --arch 75
list missing gap.so
list gap.so --no-scan
list gap.so --deep --max-image-size 100
info lines.o --container 0
info group.fatbin --container 0
info legacy_elf64.so --container 1
info a.o --container 7
info whole.so hip.so --verbose
kernels v1.fatbin --for h100 --sort registers --top 3
kernels v2.fatbin --block-size 256 --dynamic-shared 48k
kernels helper.o --functions --name help
symbols v1.fatbin --all --name weights
size repeated.so --by kernel
size repeated.so --by template --top 2
size whole.so rdc_late.so bsd.a --by source
size whole.so bsd.a --by file --duplicates
diff v1.fatbin v2.fatbin
diff v2.fatbin v1.fatbin --fail-on size=5%
diff v1.fatbin v2.fatbin --fail-on driver,registers
diff whole.so gap.so --fail-on coverage
diff lz4.fatbin zstd.fatbin
diff cuda12.cubin a.sm_80.cubin --fail-on driver
diff hip.so hip.bundle
check a.o
check gap.so --arch 9.0 --scope file
check gap.so --arch 7.5 --scope file
check a.o --arch 8.6 --exact
check a.o b.o a.sm_80.cubin --arch 9.0
check a.sm_80.cubin a.sm_90.cubin --arch 9.0
check hip.so a.o --arch gfx1100,9.0
check k.spv a.o --arch 9.0 --allow-empty
check cuda12.fatbin --arch 8.0 --driver 535
check group.fatbin --arch 9.0 --driver 620
check a.o --forbid compute_90 --max-size 1k
check whole.so --arch 8.6,9.0 --no-extra
check debug.o lines.o --no-debug --verify
check v2.fatbin resources.ptx --arch 9.0 --no-spills --max-stack 64 --max-registers 24
check v1.fatbin --arch 8.0,9.0 --require-symbol clustered --require-symbol absent
select a.o --arch 9.0 --policy force-ptx
select a.o --arch 12.0 --policy no-jit
select a.o --arch 9.0 --policy link
select caller.o --arch 8.6 --policy prefer-ptx
select new_ptx.fatbin --arch 9.0 --driver 580
select whole.so --arch 9.0 --container 2
select gap.so --arch 8.0 -o out
extract bsd.a lto.fatbin -o out
extract gap.so --arch 75 -o out
pack a.sm_90a.cubin b.o a.ptx helper.ltoir bsd.a -o out
pack cuda12.cubin cuda12.ptx --ident k.cu --usage-mode -O2 -o out
pack cuda12.cubin --compress zstd --emit c -o out
pack gfx942.hsaco gfx11_generic.hsaco --compress zstd -o out
pack --legacy a.ptx a.sm_90.cubin -o out
pack a.sm_80.cubin cuda12.cubin -o out
prune plain.fatbin --arch 8.6 --keep-ptx --compress zstd -o out
prune group.fatbin --arch 9.0 --dry-run
prune hip.bundle --arch gfx90a:xnack+ -o out
prune hip.so --arch gfx1100 -o out
prune rdc_late.so --arch 9.0 -o out
link caller.o helper.o --arch 8.6 --dry-run
link caller.o b.o --arch 9.0 --dry-run
link a.sm_90.cubin --arch 9.0 --policy prefer-ptx --dry-run
"""


def command_lines() -> Iterator[str]:
    for fixture in sorted(path.name for path in FIXTURES.iterdir() if path.is_file()):
        for template in ON_EVERY_FIXTURE:
            yield template.format(fixture)
    yield from ON_CHOSEN_FIXTURES.strip().splitlines()


def without_prose(value: object) -> object:
    if isinstance(value, dict):
        return {key: "..." if key in PROSE_KEYS else without_prose(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_prose(item) for item in value]
    return value


def run(line: str, directory: Path) -> subprocess.CompletedProcess[str]:
    shutil.rmtree(directory / "out", ignore_errors=True)
    (directory / "out").unlink(missing_ok=True)
    return subprocess.run([FATBIN, *shlex.split(line), "--json"], cwd=directory, capture_output=True, text=True)


def record_answers(directory: Path) -> None:
    with (RECORDING / "answers.jsonl").open("w") as answers:
        for line in command_lines():
            result = run(line, directory)
            answer = {"command": line, "status": result.returncode, "json": without_prose(json.loads(result.stdout))}
            print(json.dumps(answer, separators=(",", ":")), file=answers)


def record_stored_files(directory: Path) -> None:
    rules = "--arch 9.0 --no-spills --max-stack 64 --max-registers 24 --max-size 1k --require-symbol absent"
    for line in (
        f"check gap.so rdc_old.so v2.fatbin a.sm_80.cubin {rules} --write-baseline {STORED}/baseline.json",
        f"check gap.so v2.fatbin --config {STORED}/fatbin.toml",
        f"pack --legacy a.sm_90.cubin a.ptx --debug a.ptx --external {STORED}/resources -o {STORED}/external.c",
        f"select a.o --arch 12.0 --jit --ptxas {PTXAS} --cache {STORED}/cache",
    ):
        run(line, directory).check_returncode()
    # A cache entry is found by what ptxas says its version is.
    (STORED / "ptxas-version.txt").write_bytes(subprocess.check_output([PTXAS, "--version"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(FIXTURES, Path(scratch, "fixtures"))
        record_answers(copy)
        record_stored_files(copy)
