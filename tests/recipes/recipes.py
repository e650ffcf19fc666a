"""The docs' own text, and projects to run it in. A recipe is a code block with a file name after its language."""

import re
import shutil
import zipfile

from tools import FATBIN, FIXTURES, ROOT, environment

ARCH_LIST = "8.0 9.0"
# Each library, and whether it covers that list.
LIBRARIES = {"whole.so": True, "gap.so": False}


def recipe(page, name):
    text = (ROOT / "docs" / page).read_text()
    (block,) = re.findall(rf"^```\w+ {re.escape(name)}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return block


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_script(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def write_wheel(path, library):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.write(FIXTURES / library, "demo/libdemo.so")
    return path


def copy_images(directory):
    """The images that docs/pack.md speaks of."""
    for suffix in ("sm_80.cubin", "sm_90.cubin", "ptx"):
        shutil.copy(FIXTURES / f"a.{suffix}", directory / f"k.{suffix}")


def with_fatbin(*directories, **variables):
    return environment(FATBIN.parent, *directories, **variables)
