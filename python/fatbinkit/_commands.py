"""One call for each command."""

from __future__ import annotations

import os
import site
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _program
from ._errors import FatbinError
from ._inputs import Input, Inputs, PlainInput, listed
from ._options import (
    ArchList,
    CheckOptions,
    CoverageOptions,
    DiffOptions,
    DoctorOptions,
    ImageOptions,
    KernelOptions,
    SizeOptions,
    refuse_unknown,
    to_flags,
)
from ._records import Record, from_json
from .results import CheckReport, DiffReport, DoctorReport, ImageList, KernelList, SizeReport

if TYPE_CHECKING:
    # Type checkers know this module without its being installed.
    from typing_extensions import Unpack


def check(inputs: Inputs, arch: ArchList | None = None, **options: Unpack[CheckOptions]) -> CheckReport:
    """Whether the inputs cover the GPUs of `arch`, or of the config. A failed check is a false report, not an error."""
    refuse_unknown(options, CheckOptions)
    return report_of("check", CheckReport, listed(inputs), {"arch": arch, **options})


def assert_covers(inputs: Inputs, arch: ArchList | None = None, **options: Unpack[CoverageOptions]) -> None:
    """Raises AssertionError, with the table that `fatbin check` prints, unless the check passes."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    refuse_unknown(options, CoverageOptions)
    if arch is None and options.get("config") is None:
        raise ValueError("assert_covers needs `arch` or `config`, to know which GPUs must be covered")

    items = listed(inputs)
    all_options = {"arch": arch, **options, "require_arch": True}
    output = _program.run("check", to_flags(all_options), items)
    if output.status == _program.NO:
        raise AssertionError(f"fatbin check failed\n\n{output.stdout}{output.stderr}".strip())
    if output.status != _program.YES:
        # Only the JSON has the problems as data, so this raises the fuller error.
        report_of("check", CheckReport, items, all_options)
        raise _program.failure("check", output, [])


def images(inputs: Inputs, **options: Unpack[ImageOptions]) -> ImageList:
    """Each cubin, PTX text and other image, as `fatbin list` gives them."""
    refuse_unknown(options, ImageOptions)
    return report_of("list", ImageList, listed(inputs), options)


def kernels(inputs: Inputs, **options: Unpack[KernelOptions]) -> KernelList:
    """Each kernel of each image, with its registers, memory, occupancy and body."""
    refuse_unknown(options, KernelOptions)
    return report_of("kernels", KernelList, listed(inputs), options)


def size(inputs: Inputs, **options: Unpack[SizeOptions]) -> SizeReport:
    """Where the bytes go, by target unless `by` says otherwise."""
    refuse_unknown(options, SizeOptions)
    return report_of("size", SizeReport, listed(inputs), options)


def diff(old: Input, new: Input, **options: Unpack[DiffOptions]) -> DiffReport:
    """What changed. The report is true if nothing did, or with `fail_on` if none of those things got worse."""
    refuse_unknown(options, DiffOptions)
    return report_of("diff", DiffReport, listed([old, new]), options)


def doctor(inputs: Inputs | None = None, **options: Unpack[DoctorOptions]) -> DoctorReport:
    """Which packages have nothing for a GPU. By default, those of this interpreter, on this machine's GPUs."""
    refuse_unknown(options, DoctorOptions)
    if inputs is not None:
        items = listed(inputs)
    elif options.get("pid") is None:
        items = listed(own_environment())
    else:
        items = []
    return report_of("doctor", DoctorReport, items, options)


def own_environment() -> list[str]:
    """The program would take the shell's environment, which in a notebook is often not this interpreter's."""
    is_virtual = sys.prefix != sys.base_prefix
    if is_virtual or os.path.isdir(os.path.join(sys.prefix, "conda-meta")):
        return [sys.prefix]
    directories = [*site.getsitepackages(), site.getusersitepackages()]
    return [directory for directory in directories if directory in sys.path and os.path.isdir(directory)]


def report_of(
    command: str, report_type: type[Record], inputs: list[PlainInput], options: Mapping[str, object]
) -> Record:
    data = _program.answer(command, to_flags(options), inputs)
    try:
        return from_json(report_type, data)
    except KeyError as key:
        raise FatbinError(
            f"the answer of {_program.find_program()} lacks {key}; is that program older than this package?"
        ) from None
