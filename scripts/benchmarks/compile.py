"""`compile` on CTranslate2, beside the runs of ptxas that it cannot do without."""

import json
import os
import shutil
import subprocess
import zipfile

from .bench import CUOBJDUMP, FATBIN, Bench, Command

PTXAS = CUOBJDUMP.with_name("ptxas")


def compiling(bench: Bench) -> None:
    work = bench.directory / "compile"
    shutil.rmtree(work, ignore_errors=True)
    wheel = bench.wheel("ctranslate2")
    with zipfile.ZipFile(wheel) as archive:
        library = archive.extract(next(name for name in archive.namelist() if "/libctranslate2" in name), work)
    subprocess.run([CUOBJDUMP, "-xptx", "all", library], cwd=work, stdout=subprocess.DEVNULL, check=True)
    runs = [bench.measure([PTXAS, "-arch=sm_90", ptx, "-o", "k.cubin"]).seconds for ptx in work.glob("*.ptx")]
    cores = len(os.sched_getaffinity(0))
    floor = max(sum(runs) / cores, max(runs))
    print(f"ptxas alone: {len(runs)} runs take {sum(runs):.1f} s, and the longest {max(runs):.1f} s.")
    print(f"On {cores} cores, that cannot take less than {floor:.1f} s.\n")

    print("| `compile --arch 9.0` | Time | Of the floor | MiB |\n|---|--:|--:|--:|")
    command: Command = [FATBIN, "compile", "--arch", "9.0", "--ptxas", PTXAS]
    cached: Command = [*command, library, "--cache", work / "cache", "-o", bench.scratch / "out.so"]
    rows: list[tuple[str, Command]] = [
        ("the library", cached),
        ("the library again, from the cache", cached),
        ("the wheel", [*command, wheel, "--no-cache", "-o", "out.whl"]),
    ]
    for name, row in rows:
        ours = bench.measure(row)
        print(f"| {name} | {ours.seconds:.2f} s | {ours.seconds / floor:.2f} | {ours.mebibytes:.0f} |", flush=True)
    report = json.loads(subprocess.run([*cached, "--json"], capture_output=True, check=True).stdout)
    assert [row["cached"] for row in report["compiled"]] == [True] * len(runs)
