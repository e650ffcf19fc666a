"""Checks and inspects GPU fat binaries, by running the `fatbin` program and reading its JSON.

    report = fatbinkit.check("libk.so", arch="8.0;9.0")
    for gap in report.gaps:
        print(gap.source, gap.arch, gap.fix)

Each option is the flag of that name, which `fatbin COMMAND --help` describes. The types of the reports and of their
rows are in `fatbinkit.results`.
"""

from . import results
from ._commands import assert_covers, check, diff, doctor, images, kernels, size
from ._errors import FatbinError, ProgramNotFoundError
from ._program import find_program

__all__ = [
    "FatbinError",
    "ProgramNotFoundError",
    "assert_covers",
    "check",
    "diff",
    "doctor",
    "find_program",
    "images",
    "kernels",
    "results",
    "size",
]
