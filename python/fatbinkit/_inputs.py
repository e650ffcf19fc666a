"""What the calls take as input, and how it becomes paths."""

from __future__ import annotations

import io
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Iterable, Union, cast

CONTENT_TYPES = (bytes, bytearray, memoryview)
PLAIN_TYPES = (str, os.PathLike, ModuleType, *CONTENT_TYPES)

# A path, a file's content, or an imported package or module.
PlainInput = Union[str, "os.PathLike[str]", bytes, bytearray, memoryview, ModuleType]
Input = Union[PlainInput, IO[bytes]]
Inputs = Union[Input, Iterable[Input]]


def listed(inputs: Inputs) -> list[PlainInput]:
    # An open file is iterable too, by lines.
    is_one = isinstance(inputs, PLAIN_TYPES) or hasattr(inputs, "read")
    items = [read_if_open(item) for item in cast(Iterable[Input], [inputs] if is_one else inputs)]
    if not items:
        raise ValueError("there is no input; did a glob match nothing?")
    return items


def read_if_open(item: Input) -> PlainInput:
    if isinstance(item, PLAIN_TYPES):
        return item
    if isinstance(item, io.TextIOBase) or not hasattr(item, "read"):
        raise TypeError(f"an input is a path, bytes, a module or a file opened with 'rb', not {type(item).__name__}")
    return item.read()


@contextmanager
def as_paths(inputs: Sequence[PlainInput]) -> Iterator[tuple[list[str], str | None]]:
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
