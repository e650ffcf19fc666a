"""The commands that decode or rewrite, at the usual size and at ten times that, with 1 GiB of address space."""

import shutil
import subprocess
from pathlib import Path

from .bench import FATBIN, KERNEL, NEW_CUBIN, NVCC, Bench, Command

CAP: Command = ["prlimit", f"--as={1 << 30}"]
SOURCE = 'extern "C" __global__ void k000000(float *x) { x[threadIdx.x] *= FACTOR; }'
WRAPPER_MAGIC = 0x466243B1


def library_of(path: Path, source_count: int, factor: int = 3) -> Path:
    """Each source has a kernel of its own name, so that nothing is done once for all."""
    source, fatbin, assembly = (path.with_suffix(suffix) for suffix in (".cu", ".fatbin", ".s"))
    source.write_text(SOURCE)
    flags = ["-fatbin", "-arch=sm_80", "--compress-mode=none", f"-DFACTOR={factor}"]
    subprocess.run([NVCC, *flags, source, "-o", fatbin], check=True)
    container = fatbin.read_bytes()
    with fatbin.open("wb") as containers, assembly.open("w") as text:
        text.write(f'.section .nv_fatbin,"a"\n.balign 8\nfirst: .incbin "{fatbin}"\n')
        text.write('.section .nvFatBinSegment,"aw"\n.balign 8\n')
        for number in range(source_count):
            text.write(f".long {WRAPPER_MAGIC}, 1\n.quad first + {containers.tell()}, 0\n")
            containers.write(container.replace(b"k000000", b"k%06d" % number))
    subprocess.run(["cc", "-shared", "-Wa,--noexecstack", assembly, "-o", path], check=True)
    return path


def repeated(path: Path, original: Path, count: int) -> Path:
    with path.open("wb") as output:
        for _ in range(count):
            with original.open("rb") as copy:
                shutil.copyfileobj(copy, output)
    return path


def commands_on_torch(bench: Bench, inputs: Path, times: int) -> dict[str, Command]:
    old, new = repeated(inputs / "old.fatbin", bench.torch_fatbin(), times), inputs / "new.fatbin"
    subprocess.run([FATBIN, "prune", "--arch", "9.0", old, "-o", new], check=True, stdout=subprocess.DEVNULL)
    return commands_on(old, new, KERNEL)


def commands_on_many_sources(bench: Bench, inputs: Path, times: int) -> dict[str, Command]:
    old, new = (library_of(inputs / f"lib{factor}.so", 18_000 * times, factor) for factor in (3, 5))
    return commands_on(old, new, "k000001")


def commands_on(old: Path, new: Path, kernel: str) -> dict[str, Command]:
    return {
        "edit --add": ["edit", old, "--container", "0", "--add", NEW_CUBIN, "--force", "-o", "out"],
        "disasm": ["disasm", "--arch", "sm_80", "--name", kernel, old],
        "diff": ["diff", old, new],
        "kernels --mix": ["kernels", "--mix", old],
        "size --by section": ["size", "--by", "section", old],
    }


def compile_command(bench: Bench, inputs: Path, times: int) -> dict[str, Command]:
    library = library_of(inputs / "lib.so", 200 * times)
    return {"compile": ["compile", "--arch", "9.0", "--cache", "cache", library, "-o", "out"]}


def cells(bench: Bench, arguments: Command) -> str:
    try:
        # The two sides of each diff differ.
        result = bench.measure([*CAP, FATBIN, *arguments], status=1 if arguments[0] == "diff" else 0)
    except subprocess.CalledProcessError as error:
        return f"status {error.returncode} | -"
    return f"{result.seconds:.2f} s | {result.mebibytes:.0f}"


def capped(bench: Bench) -> None:
    inputs = bench.directory / "inputs"
    print("| Command | Usual input | Time | MiB | Ten times that | MiB |\n|---|---|--:|--:|--:|--:|")
    for usual, prepare in (
        ("PyTorch's containers", commands_on_torch),
        ("18,000 sources", commands_on_many_sources),
        ("200 sources", compile_command),
    ):
        rows: dict[str, list[str]] = {}
        for times in (1, 10):
            inputs.mkdir(exist_ok=True)
            for name, arguments in prepare(bench, inputs, times).items():
                rows.setdefault(name, []).append(cells(bench, arguments))
            shutil.rmtree(inputs)
        for name, row in rows.items():
            print(f"| `{name}` | {usual} | {' | '.join(row)} |", flush=True)
