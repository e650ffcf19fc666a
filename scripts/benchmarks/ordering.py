"""The CPU time of the thread that orders the output. Its share limits what more cores can gain."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from .bench import FATBIN, Bench, Command

RUNS = 3


class CpuSeconds(NamedTuple):
    total: float
    main_thread: float


def cpu_seconds(command: Command) -> CpuSeconds:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        # Until the process is reaped, Linux keeps the figures of its first thread.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        nanoseconds = Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return CpuSeconds(usage.ru_utime + usage.ru_stime, int(nanoseconds) / 1e9)


def ordering(bench: Bench) -> None:
    print("| Command | CPU time | Ordering thread | Its share |\n|---|--:|--:|--:|")
    for command in ("kernels --json", "kernels --format csv", "kernels"):
        total, main = min(cpu_seconds([FATBIN, *command.split(), "--jobs=2", bench.torch()]) for _ in range(RUNS))
        print(f"| `{command}` | {total:.2f} s | {main:.2f} s | {main / total:.1%} |", flush=True)
