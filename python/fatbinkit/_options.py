"""The options of each call. Each is the flag of that name, and None leaves it out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Literal, Sequence, TypedDict, Union

FilePath = Union[str, "os.PathLike[str]"]
# A list as a build spells it, or its words.
ArchList = Union[str, int, float, Sequence[Union[str, int, float]]]
# One value, or several for a flag that may be repeated.
Strings = Union[str, Sequence[str]]
# Bytes, or text such as "10MB".
Size = Union[int, str]

FLAG_NAMES = {"for_gpu": "for"}
ARCH_LISTS = ("arch", "default_arch", "forbid")


class ReadOptions(TypedDict, total=False):
    exclude: Strings | None
    no_scan: bool
    deep: bool
    jobs: int | None
    max_image_size: Size | None
    max_unpacked_size: Size | None
    max_members: int | None


class CoverageOptions(ReadOptions, total=False):
    config: FilePath | None
    default_arch: ArchList | None
    baseline: FilePath | None
    allow_jit: bool
    exact: bool
    driver: str | int | None
    scope: Literal["container", "file", "kernel"] | None
    allow_empty: bool
    verify: bool
    no_kernels: bool
    strict: bool
    forbid: ArchList | None
    no_extra: bool
    no_debug: bool
    max_size: Size | None
    max_registers: int | None
    max_stack: Size | None
    no_spills: bool
    require_symbol: Strings | None
    require_kernel: Strings | None
    require_instruction: Strings | None


class CheckOptions(CoverageOptions, total=False):
    write_config: FilePath | None
    write_baseline: FilePath | None
    require_arch: bool
    summary: FilePath | None


class ImageOptions(ReadOptions, total=False):
    arch: ArchList | None
    for_gpu: str | int | float | None
    kind: Strings | None
    role: Strings | None
    container: int | Sequence[int] | None


class KernelOptions(ImageOptions, total=False):
    name: str | None
    sort: Literal["name", "registers", "shared", "stack", "spills", "code-size", "occupancy"] | None
    top: int | None
    hollow: bool
    uses: Strings | None
    mix: bool
    functions: bool
    block_size: int | None
    dynamic_shared: Size | None


class SizeOptions(ReadOptions, total=False):
    by: Literal["arch", "file", "source", "kernel", "template", "section"] | None
    name: str | None
    top: int | None
    duplicates: bool
    html: FilePath | None


class DiffOptions(ImageOptions, total=False):
    fail_on: Strings | None
    name: str | None
    sass: bool
    nvdisasm: FilePath | None
    llvm_objdump: FilePath | None


class DoctorOptions(ReadOptions, total=False):
    arch: ArchList | None
    driver: str | int | None
    pid: int | None


def flag_of(option: str) -> str:
    return "--" + FLAG_NAMES.get(option, option).replace("_", "-")


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    for option in options:
        if option not in known.__annotations__:
            raise TypeError(f"there is no option '{option}'; these exist: {', '.join(known.__annotations__)}")


def to_flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for option, value in options.items():
        flag = flag_of(option)
        if value is True:
            flags.append(flag)
        elif value is not None and value is not False:
            words = words_of(value)
            if option in ARCH_LISTS:
                # An empty list must reach the program, which refuses it.
                words = [" ".join(words)]
            flags += [f"{flag}={word}" for word in words]
    return flags


def words_of(value: object) -> list[str]:
    if isinstance(value, os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [word for item in value for word in words_of(item)]
    return [str(value)]
