"""Finding the program, and running it."""

from __future__ import annotations

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import FatbinError, ProgramNotFoundError
from ._inputs import PlainInput, as_paths
from ._records import from_json
from .results import Problem

PROGRAM_VARIABLE = "FATBIN_PROGRAM"
FILE_NAME = "fatbin.exe" if sys.platform == "win32" else "fatbin"
YES, NO = 0, 1


def find_program() -> Path:
    """The program that FATBIN_PROGRAM names, or else the one installed with this package, or else the one on PATH."""
    named = os.environ.get(PROGRAM_VARIABLE)
    if named:
        found = shutil.which(named)
        if not found:
            raise ProgramNotFoundError(f"{PROGRAM_VARIABLE} is {named}, which is no program")
        return Path(found)

    for path in installed_with_package():
        if path.is_file():
            return path.resolve()
    found = shutil.which(FILE_NAME)
    if not found:
        raise ProgramNotFoundError(
            f"the fatbin program is neither installed with this package nor on PATH; "
            f"install the fatbinkit wheel, or set {PROGRAM_VARIABLE}"
        )
    return Path(found)


def installed_with_package() -> list[Path]:
    site = Path(__file__).parents[1]
    # `pip install --target` puts it here, and records another place.
    paths = [site / "bin" / FILE_NAME]
    for distribution in importlib.metadata.distributions(name="fatbinkit", path=[str(site)]):
        paths += [site / file for file in distribution.files or [] if file.name == FILE_NAME]
    return paths


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run(command: str, flags: Sequence[str], inputs: Sequence[PlainInput]) -> Output:
    program = find_program()
    with as_paths(inputs) as (paths, scratch_prefix):
        try:
            process = subprocess.run(
                [str(program), command, *flags, "--", *paths],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env={**os.environ, "NO_COLOR": "1"},
                check=False,
            )
        except OSError as error:
            raise FatbinError(f"{program} cannot be run: {error}") from error

    stdout, stderr = process.stdout, process.stderr
    if scratch_prefix:
        # Bytes are reported by their bare names, which are the same in every run.
        for spelling in (scratch_prefix, json.dumps(scratch_prefix, ensure_ascii=False)[1:-1]):
            stdout, stderr = stdout.replace(spelling, ""), stderr.replace(spelling, "")
    return Output(process.returncode, stdout, stderr)


def answer(command: str, flags: Sequence[str], inputs: Sequence[PlainInput]) -> dict[str, Any]:
    """The command's JSON, with its exit status under `status`."""
    output = run(command, ["--json", *flags], inputs)
    try:
        data: dict[str, Any] = json.loads(output.stdout)
    except json.JSONDecodeError:
        raise failure(command, output, []) from None
    if output.status not in (YES, NO):
        raise failure(command, output, [from_json(Problem, problem) for problem in data["problems"]])
    return {**data, "status": output.status}


def failure(command: str, output: Output, problems: list[Problem]) -> FatbinError:
    if problems:
        lines = [f"{problem.file}: {problem.message}" if problem.file else problem.message for problem in problems]
        return FatbinError("\n".join(lines), problems)
    return FatbinError(f"fatbin {command} ended with status {output.status}\n{output.stderr}".strip())
