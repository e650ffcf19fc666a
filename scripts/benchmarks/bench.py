"""What every part needs: the programs, the pinned corpus, and a way to measure a command."""

import csv
import os
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
FATBIN = Path(os.environ.get("FATBIN", ROOT / "target/release/fatbin")).resolve()
CUOBJDUMP = Path(os.environ["CUDA13"], "bin/cuobjdump")
NVCC = Path(os.environ["CUDA13"], "bin/nvcc")
NVPRUNE = Path(os.environ["CUDA12"], "bin/nvprune")
CORPUS = list(csv.DictReader((ROOT / "tests/data/corpus.tsv").open(), delimiter="\t"))
# The kernel of `torch.mean`.
KERNEL = "_ZN2at6native13reduce_kernelILi512ELi1ENS0_8ReduceOpIfNS0_7MeanOpsIffffEEjfLi4ELi4EEEEEvT1_"
# No input has its target in the first container, so adding it there makes the file grow.
NEW_CUBIN = FIXTURES / "a.sm_90a.cubin"
CHECK_OF_TORCH = "check --arch 7.5;8.0;8.6;9.0;10.0;12.0"
Command = Sequence[str | Path]


class Measure(NamedTuple):
    seconds: float
    mebibytes: float


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


class Bench:
    """A directory that keeps the downloads from run to run."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory.resolve()
        self.scratch = self.directory / "scratch"
        self.peers = self.directory / "peer"
        self.directory.mkdir(parents=True, exist_ok=True)

    def measure(self, command: Command, runs: int = 1, setup: Command | None = None, status: int = 0) -> Measure:
        """The fastest of `runs`, and the most memory. Each starts in an empty directory, with nothing left to flush."""
        peak = self.directory / "peak"
        timed: Command = ["/usr/bin/time", "--quiet", "-f", "%M", "-o", peak, *command]
        variables = {**os.environ, "PYTHONPATH": str(self.peers), "PATH": f"{CUOBJDUMP.parent}:{os.environ['PATH']}"}
        results = []
        for _ in range(runs):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            if setup:
                subprocess.run(setup, cwd=self.scratch, check=True)
            os.sync()
            start = time.perf_counter()
            run = subprocess.run(
                timed, cwd=self.scratch, env=variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            seconds = time.perf_counter() - start
            if run.returncode != status:
                sys.stderr.buffer.write(run.stderr[-1000:])
                raise subprocess.CalledProcessError(run.returncode, command)
            results.append(Measure(seconds, int(peak.read_text()) / 1024))
        return Measure(min(result.seconds for result in results), max(result.mebibytes for result in results))

    def wheel(self, name: str, platform: str = "linux") -> Path:
        (row,) = (row for row in CORPUS if row["requirement"].startswith(f"{name}==") and row["platform"] == platform)
        directory = self.directory / f"{name}-{platform}"
        if not list(directory.glob("*.whl")):
            foreign = [] if platform == "linux" else ["--platform", platform, "--only-binary=:all:"]
            pip("download", "--no-deps", "-d", directory, *foreign, row["requirement"])
        return next(directory.glob("*.whl"))

    def library(self, package: str, name: str) -> Path:
        path = self.directory / name
        if not path.exists():
            with zipfile.ZipFile(self.wheel(package)) as archive, path.open("wb") as output:
                member = next(member for member in archive.namelist() if member.endswith(f"/{name}"))
                shutil.copyfileobj(archive.open(member), output)
        return path

    def torch(self) -> Path:
        return self.library("torch", "libtorch_cuda.so")

    def torch_fatbin(self) -> Path:
        """The containers of that library, back to back."""
        path = self.directory / "torch.fatbin"
        if not path.exists():
            subprocess.run(["objcopy", "-O", "binary", "-j", ".nv_fatbin", self.torch(), path], check=True)
        return path
