"""What the calls take as input, and how it becomes paths."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Iterable, Union

CONTENT_TYPES = (bytes, bytearray, memoryview)

# A path, a file's content, or an imported package or module.
Input = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview, ModuleType]
Inputs = Union[Input, Iterable[Input]]


def listed(inputs: Inputs) -> list[Input]:
    if isinstance(inputs, (str, os.PathLike, ModuleType, *CONTENT_TYPES)):
        return [inputs]
    items = list(inputs)
    if not items:
        raise ValueError("there is no input; did a glob match nothing?")
    return items


@contextmanager
def as_paths(inputs: Sequence[Input]) -> Iterator[tuple[list[str], str | None]]:
    """The paths to give the program, and the prefix of those that are temporary files."""
    with ExitStack() as stack:
        paths = []
        scratch = None
        for position, item in enumerate(inputs):
            if isinstance(item, CONTENT_TYPES):
                if scratch is None:
                    scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="fatbinkit-")) + os.sep
                paths.append(f"{scratch}bytes-{position}")
                Path(paths[-1]).write_bytes(item)
            elif isinstance(item, ModuleType):
                paths += paths_of_module(item)
            else:
                paths.append(os.fspath(item))
        yield paths, scratch


def paths_of_module(module: ModuleType) -> list[str]:
    directories = list(getattr(module, "__path__", []))
    file = getattr(module, "__file__", None)
    if directories:
        return directories
    if file:
        return [file]
    raise ValueError(f"the module {module.__name__} has no file")
