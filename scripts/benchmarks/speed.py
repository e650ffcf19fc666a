"""Each command beside its peer, on PyTorch."""

from pathlib import Path

from .bench import CUOBJDUMP, FATBIN, NVPRUNE, Bench, Command, pip

# The kernel of `torch.mean`.
KERNEL = "_ZN2at6native13reduce_kernelILi512ELi1ENS0_8ReduceOpIfNS0_7MeanOpsIffffEEjfLi4ELi4EEEEEvT1_"


def speed(bench: Bench) -> None:
    torch, torch_wheel = bench.torch(), bench.wheel("torch")
    # nvprune refuses shared libraries, so it gets the same containers as one raw fatbin.
    raw = bench.torch_fatbin()
    cubloaty = bench.peers / "bin/cubloaty"
    if not cubloaty.exists():
        pip("install", "--pre", "--target", bench.peers, "cubloaty")
    check = "check --arch 7.5;8.0;8.6;9.0;10.0;12.0"
    races: list[tuple[Command, Path, list[str]]] = [
        ([CUOBJDUMP, "-lelf", "-lptx"], torch, ["list", "list --no-scan", "cuobjdump -lelf", "info"]),
        ([CUOBJDUMP, "-xelf", "all"], torch, ["extract -o out"]),
        ([CUOBJDUMP, "-res-usage"], torch, ["kernels --json"]),
        ([CUOBJDUMP, "-sass", "-arch", "sm_90", "-fun", KERNEL], torch, [f"disasm --for h100 --name {KERNEL}"]),
        (["unzip", "-tq"], torch_wheel, [check, f"{check} --no-kernels"]),
        ([cubloaty], torch, ["size --by kernel", "size"]),
        (["cp", "-t", "."], torch, ["prune --arch 9.0 -o out"]),
        ([NVPRUNE, "-arch", "sm_90", "-o", "out"], raw, ["prune --arch 9.0 -o out"]),
    ]
    print("| fatbin | Time | MiB | Peer | Time | MiB | Times faster | Times smaller |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for peer, path, commands in races:
        theirs = bench.measure([*peer, path], 5 if peer[0] == "cp" or KERNEL in peer else 1)
        for command in commands:
            ours = bench.measure([FATBIN, *command.split(), path], 2 if "extract" in command else 5)
            name = " ".join([Path(peer[0]).name, *map(str, peer[1:])])
            print(
                f"| `{command}` | {ours.seconds:.3f} s | {ours.mebibytes:.0f} | `{name}` | {theirs.seconds:.2f} s "
                f"| {theirs.mebibytes:,.0f} | {theirs.seconds / ours.seconds:,.1f} "
                f"| {theirs.mebibytes / ours.mebibytes:,.1f} |".replace(KERNEL, "KERNEL"),
                flush=True,
            )
    nccl = bench.measure(
        [FATBIN, "kernels", "--json", "--jobs", "64", bench.library("nvidia-nccl-cu13", "libnccl.so.2")]
    )
    print(f"\n`kernels --json --jobs 64` on NCCL: {nccl.seconds:.1f} s, {nccl.mebibytes:.0f} MiB")
