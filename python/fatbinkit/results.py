"""The reports and their rows. Each field is a key of the program's JSON."""

# Written by scripts/make-python-types.py from docs/schemas. Do not edit.

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ._records import Listing, Report

__all__ = [
    "Change",
    "CheckReport",
    "Compression",
    "DiffReport",
    "DoctorReport",
    "Duplicate",
    "Finding",
    "Image",
    "ImageList",
    "Kernel",
    "KernelFinding",
    "KernelList",
    "Library",
    "Package",
    "Problem",
    "Report",
    "Requirement",
    "SizeReport",
    "SizeRow",
    "TargetRemoval",
]


@dataclass(frozen=True)
class Requirement:
    arch: str
    ok: bool
    served: int
    total: int
    served_by: list[str]
    """The labels that serve it."""
    min_driver: str | None
    """The oldest driver that runs all that serves it."""
    kernel_failures: int
    """How many of `kernel_findings` fail on it, and how many warn."""
    kernel_warnings: int


@dataclass(frozen=True)
class Finding:
    file: str
    container: int | None
    """Null when the finding is about a whole file or path."""
    source: str | None
    arch: str | None
    """The requirement that is missed, or the label of the image at fault."""
    kernels: list[str]
    """Mangled; at most 20."""
    fix: str | None
    rule: Literal[
        "coverage",
        "empty",
        "forbid",
        "no-extra",
        "no-debug",
        "max-size",
        "max-registers",
        "max-stack",
        "no-spills",
        "require-symbol",
        "require-kernel",
        "expect",
        "stale",
        "shadowed",
        "missing",
        "traps-everywhere",
        "dead-source",
        "hollow",
        "require-instruction",
    ]
    reason: str
    uncertain: bool
    """Whether the answer cannot be told from the file. That does not pass either."""
    value: int | None
    """The figure that is over its limit."""
    accepted_by: str | None
    """The waiver's reason, or `baseline`."""
    compilable: bool
    """Whether `fatbin compile` would cure it."""


@dataclass(frozen=True)
class KernelFinding:
    file: str
    container: int | None
    """Null when the kernel is in no image, and its file has several containers."""
    source: str | None
    arch: str | None
    """The requirement. Null when the finding holds for every GPU."""
    name: str
    """Mangled."""
    body: str
    """`empty`, `printf`, `assert`, `trap`, `gutted` or `missing`."""
    message: str | None
    """What the kernel prints."""
    rule: Literal["stale", "shadowed", "missing", "traps-everywhere", "dead-source", "hollow"]
    severity: str
    """`fail` or `warn`."""
    reason: str
    fix: str | None


@dataclass(frozen=True)
class Problem:
    """Something that could not be read or written."""

    file: str | None
    offset: int | None
    message: str


@dataclass(frozen=True)
class CheckReport(Report):
    """What `fatbin check` answers."""

    schema_version: Literal[1]
    ok: bool
    read_as: str
    """How the architecture list was read."""
    pooled: bool
    """Whether some path held only embedded or bare code, which is judged as one pool."""
    requirements: list[Requirement] = field(metadata={"record": Requirement})
    gaps: list[Finding] = field(metadata={"record": Finding})
    """The containers that miss a requirement."""
    kernel_findings: list[KernelFinding] = field(metadata={"record": KernelFinding})
    """The kernels that have no body where they should: one row for each kernel and requirement."""
    violations: list[Finding] = field(metadata={"record": Finding})
    """What breaks any other rule."""
    accepted: list[Finding] = field(metadata={"record": Finding})
    """What a waiver or the baseline accepts."""
    warnings: list[str]
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})


@dataclass(frozen=True)
class Change:
    what: Literal[
        "body-lost",
        "coverage",
        "driver",
        "file-removed",
        "file-added",
        "target-removed",
        "target-added",
        "compression",
        "size",
        "kernel-removed",
        "kernel-added",
        "kernel-changed",
        "spills",
        "occupancy",
        "stack",
        "registers",
        "code",
        "code-changed",
        "not-compared",
    ]
    name: str
    """The GPU, target, file or mangled name."""
    old: Any
    """A number, a string or null."""
    new: Any
    worse: bool
    """Whether it is a change for the worse."""
    file: str | None
    """Without its version; null for a change to the whole build."""
    arch: str | None
    demangled: str | None
    subject: Literal["kernel", "constant", "variable", "function", "section", None]
    """For `code-changed`: what `name` is."""
    used_by: list[str]
    """For `code-changed`: the mangled names of the kernels that use it, or may."""
    diff: list[str] | None
    """For `code-changed`, with `--sass`: the lines of a unified diff."""


@dataclass(frozen=True)
class DiffReport(Report):
    """What `fatbin diff` answers."""

    schema_version: Literal[1]
    same: bool
    """Whether every image unpacks to the same bytes, and the same GPUs and drivers run them."""
    same_code: bool
    """Whether all kernels and variables are proven to have the same code and values."""
    changes: list[Change] = field(metadata={"record": Change})
    """In the order of `what`, and worst first within each."""
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})


@dataclass(frozen=True)
class Package:
    name: str
    """The library's own name where there is no package."""
    version: str | None
    gpu: str
    verdict: str
    """`ok`, `jit`, `partial`, `uncertain` or `fails`."""
    cause: str | None
    """`no-code`, `driver-too-old`, `driver-too-new`, `gpu-too-old`, `refused`, `damaged`, `stale`, `in-doubt` or
    `only-ptx`."""
    reason: str | None
    symptom: str | None
    """The error that the user sees."""
    fix: str | None
    jit_bytes: int
    """The bytes of PTX that a cold start compiles, at most."""
    suspects: list[str]
    """Its libraries of which some or all cannot run."""


@dataclass(frozen=True)
class Library:
    file: str
    """For a package's separate files of device code, the directory that holds them."""
    package: str
    gpu: str
    verdict: str
    """`ok`, `jit`, `partial`, `uncertain` or `fails`."""
    served: int
    """The containers that run on the GPU, or may."""
    total: int
    pooled: bool
    """Whether the library chooses among its containers itself, so that one is enough."""
    built_for: list[str]
    cause: str | None
    """`no-code`, `driver-too-old`, `driver-too-new`, `gpu-too-old`, `refused`, `damaged`, `stale`, `in-doubt` or
    `only-ptx`."""
    reason: str | None
    symptom: str | None
    """The error that the user sees."""
    fix: str | None
    jit_bytes: int
    compilable: bool
    """Whether `fatbin compile` would cure it."""


@dataclass(frozen=True)
class DoctorReport(Report):
    """What `fatbin doctor` answers."""

    schema_version: Literal[1]
    paths: list[str]
    """What was examined. With no path given, it is the active environment."""
    pid: int | None
    gpus: list[str]
    driver: str | None
    """Null when a driver that suits is assumed."""
    packages: list[Package] = field(metadata={"record": Package})
    """For each GPU in turn, worst first."""
    libraries: list[Library] = field(metadata={"record": Library})
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})


@dataclass(frozen=True)
class Kernel:
    file: str
    container: int
    index: int
    arch: str | None
    name: str
    """Mangled."""
    demangled: str
    registers: int | None
    """On AMD, vector registers."""
    shared: int | None
    """Static shared memory as declared; on AMD, LDS."""
    stack: int | None
    """Bytes per thread, or null when it is unbounded or not recorded; on AMD, scratch."""
    spills: int | None
    """Spill and refill instructions; on AMD, spilled registers."""
    code_size: int | None
    occupancy: float | None
    """Resident warps as a share of the SM's most, from 0 to 1."""
    blocks_per_sm: int | None
    limited_by: str | None
    block_size: int | None
    """The threads per block that the occupancy is for."""
    is_kernel: bool
    unbounded_stack: bool
    sgprs: int | None
    """AMD's scalar registers."""
    barriers: int | None
    constant_banks: list[str]
    """Each as `bank:bytes`."""
    max_threads: int | None
    required_threads: int | None
    cluster: str | None
    """As `XxYxZ`."""
    parameters: list[str] | None
    """Each as `offset:bytes`."""
    source: str | None
    body: str | None
    """`real`, `unknown`, or for a hollow kernel `empty`, `printf`, `assert`, `trap` or `gutted`. Null for a device
    function."""
    message: str | None
    """What a hollow kernel prints."""
    uses: list[str] | None
    """Some of `mma`, `wgmma`, `tcgen05`, `tma`, `cp-async`, `local`, `fp64` and `atomics`. Null where the opcodes
    are not known, as in PTX and AMD code."""
    unread_calls: bool | None
    """Whether it calls a pointer or an extern, and so may use more than `uses` has."""
    instructions: int | None
    """Its machine instructions, with those of its callees."""
    mix: dict[str, int] | None
    """How many of them are of each class. Null without `--mix`."""
    dynamic_shared: int | None
    """The bytes of dynamic shared memory that the occupancy is for."""
    triton_metadata: str | None
    """The JSON file in which Triton records the kernel's launch."""


@dataclass(frozen=True)
class KernelList(Listing[Kernel]):
    """What `fatbin kernels` answers."""

    schema_version: Literal[1]
    kernels: list[Kernel] = field(metadata={"record": Kernel})
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})

    def _rows(self) -> list[Kernel]:
        return self.kernels


@dataclass(frozen=True)
class Image:
    file: str
    """The path, with `!` before each archive member."""
    container: int
    """From 0 in its file."""
    index: int
    """From 0 in its container."""
    format: str
    role: str
    section: str | None
    offset: int
    """Where the image's stored bytes start in its file."""
    kind: str
    arch: str | None
    version: str | None
    """The PTX ISA, or another kind's code version."""
    compression: str
    stored_size: int
    """With padding, and without the header."""
    size: int
    """Unpacked, as the header gives it."""
    source: str | None
    container_offset: int


@dataclass(frozen=True)
class ImageList(Listing[Image]):
    """What `fatbin list` answers."""

    schema_version: Literal[1]
    images: list[Image] = field(metadata={"record": Image})
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})

    def _rows(self) -> list[Image]:
        return self.images


@dataclass(frozen=True)
class SizeRow:
    name: str
    """In parentheses for bytes that belong to no target, file, source or kernel. A kernel's name is mangled."""
    stored_size: int
    """For a kernel or a section in a compressed image, an estimate."""
    size: int
    demangled: str | None


@dataclass(frozen=True)
class TargetRemoval:
    arch: str
    saves: int
    """Stored bytes, without embedded code, which a build flag does not remove."""
    to_other_image: list[str]
    """The GPUs that would take another cubin."""
    to_jit: list[str]
    to_nothing: list[str]
    """The GPUs for which at least one container would have nothing."""


@dataclass(frozen=True)
class Compression:
    """By target: what `prune --compress zstd` would do. Otherwise null."""

    saves: int
    """Stored bytes, estimated from a sample."""
    min_driver_before: str | None
    """The oldest driver that the sampled code needs now, and would need then."""
    min_driver_after: str | None


@dataclass(frozen=True)
class Duplicate:
    file: str
    name: str
    demangled: str
    copies: int
    """For each target."""
    wasted_size: int
    """The stored bytes of all copies but one, over all targets."""
    archs: list[str]
    sources: list[str]


@dataclass(frozen=True)
class SizeReport(Report):
    """What `fatbin size` answers."""

    schema_version: Literal[1]
    total: int
    """The input files' bytes; for a wheel or a tar archive, its members'; with `--name`, those functions'. The rows'
    `stored_size` adds up to it."""
    download_size: int | None
    """The size of the archives as given, when any was."""
    rows: list[SizeRow] = field(metadata={"record": SizeRow})
    dropping: list[TargetRemoval] = field(metadata={"record": TargetRemoval})
    """By target: what dropping each would do."""
    compressing: Compression | None = field(metadata={"record": Compression})
    """By target: what `prune --compress zstd` would do. Otherwise null."""
    duplicates: list[Duplicate] | None = field(metadata={"record": Duplicate})
    """Null when they were not looked for."""
    notes: list[str]
    problems: list[Problem] = field(metadata={"record": Problem})
