import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
FATBIN = Path(os.environ.get("FATBIN", ROOT / "target/release/fatbin"))
CUDA13, CUDA12, LLVM, WHEELS = (Path(os.environ[name]) for name in ("CUDA13", "CUDA12", "LLVM", "FATBIN_WHEELS"))
CUOBJDUMP, FATBINARY, NVCC = (CUDA13 / "bin" / name for name in ("cuobjdump", "fatbinary", "nvcc"))
# The old one moves sections that the new one leaves in place, and wheels are made with both.
PATCHELFS = {age: Path(os.environ[f"{age.upper()}_PATCHELF"]) for age in ("old", "new")}


def environment(*directories, **variables):
    return {**os.environ, "PATH": os.pathsep.join([*map(str, directories), os.environ["PATH"]]), **variables}


def run(*command, status=0, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, check=False, **options)
    assert status is None or result.returncode == status, (command, result.stdout[-2000:], result.stderr[-2000:])
    return result


def fatbin(*arguments, status=0, **options):
    return json.loads(run(FATBIN, *arguments, "--json", status=status, **options).stdout)


def downloaded_wheel(name, *requirement):
    """Kept under `name` for later runs. While one worker downloads it, the others wait."""
    directory = WHEELS / name
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not list(directory.glob("*.whl")):
            run(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", directory, *requirement)
    (wheel,) = directory.glob("*.whl")
    return wheel


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def with_long_rpath(age, length=300):
    """A command that leaves a file's own tables no room for the path."""
    return [PATCHELFS[age], "--set-rpath", "$ORIGIN/" + "x" * length]


def gencode(*pairs):
    return [f"-gencode=arch=compute_{pair.split(',')[0]},code={pair.split(',')[1]}" for pair in pairs]
