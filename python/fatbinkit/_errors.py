from __future__ import annotations

from collections.abc import Sequence

from .results import Problem


class FatbinError(Exception):
    """The program could not answer: wrong usage, or input that is unreadable or damaged.

    `problems` has each cause with its file. It is empty when the options were refused.
    """

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class ProgramNotFoundError(FatbinError):
    """The `fatbin` program is not installed."""
