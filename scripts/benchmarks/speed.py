"""Each command beside its peer, on PyTorch."""

import subprocess
from pathlib import Path

from .bench import CHECK_OF_TORCH, CUOBJDUMP, FATBIN, KERNEL, NEW_CUBIN, NVPRUNE, Bench, Command, pip


def speed(bench: Bench) -> None:
    torch, torch_wheel = bench.torch(), bench.wheel("torch")
    # nvprune refuses shared libraries, so it gets the same containers as one raw fatbin.
    raw = bench.torch_fatbin()
    cubloaty = bench.peers / "bin/cubloaty"
    if not cubloaty.exists():
        pip("install", "--pre", "--target", bench.peers, "cubloaty")
    pruned = bench.directory / "pruned.so"
    subprocess.run([FATBIN, "prune", "--arch", "9.0", torch, "-o", pruned], check=True, stdout=subprocess.DEVNULL)
    # The table shows these words, in place of what they stand for.
    words: dict[str, str | Path] = {"KERNEL": KERNEL, "CUBIN": NEW_CUBIN, "PRUNED": pruned}
    edit = "edit --container 0 --add CUBIN --force -o out"
    races: list[tuple[Command, Path, list[str]]] = [
        ([CUOBJDUMP, "-lelf", "-lptx"], torch, ["list", "list --no-scan", "cuobjdump -lelf", "info"]),
        ([CUOBJDUMP, "-xelf", "all"], torch, ["extract -o out"]),
        ([CUOBJDUMP, "-res-usage"], torch, ["kernels --json", "kernels --mix", "diff PRUNED"]),
        ([CUOBJDUMP, "-sass", "-arch", "sm_90", "-fun", "KERNEL"], torch, ["disasm --for h100 --name KERNEL"]),
        (["unzip", "-tq"], torch_wheel, [CHECK_OF_TORCH, f"{CHECK_OF_TORCH} --no-kernels"]),
        ([cubloaty], torch, ["size --by kernel", "size --by section", "size"]),
        (["cp", "-t", "."], torch, ["prune --arch 9.0 -o out", edit]),
        ([NVPRUNE, "-arch", "sm_90", "-o", "out"], raw, ["prune --arch 9.0 -o out"]),
    ]
    print("| fatbin | Time | MiB | Peer | Time | MiB | Times faster | Times smaller |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for peer, path, commands in races:
        is_quick = peer[0] == "cp" or "KERNEL" in peer
        theirs = bench.measure([*(words.get(str(word), word) for word in peer), path], 5 if is_quick else 1)
        for command in commands:
            arguments = [words.get(word, word) for word in command.split()]
            runs = 2 if arguments[0] == "extract" else 5
            ours = bench.measure([FATBIN, *arguments, path], runs, status=1 if arguments[0] == "diff" else 0)
            name = " ".join([Path(peer[0]).name, *map(str, peer[1:])])
            print(
                f"| `{command}` | {ours.seconds:.3f} s | {ours.mebibytes:.0f} | `{name}` | {theirs.seconds:.2f} s "
                f"| {theirs.mebibytes:,.0f} | {theirs.seconds / ours.seconds:,.1f} "
                f"| {theirs.mebibytes / ours.mebibytes:,.1f} |",
                flush=True,
            )
    nccl = bench.measure(
        [FATBIN, "kernels", "--json", "--jobs", "64", bench.library("nvidia-nccl-cu13", "libnccl.so.2")]
    )
    print(f"\n`kernels --json --jobs 64` on NCCL: {nccl.seconds:.1f} s, {nccl.mebibytes:.0f} MiB")
