"""Comparisons with other people's tools. They need `source DIR/env` from scripts/install-tools.sh."""

import zipfile
from pathlib import Path

import pytest
from awkward import build
from tools import downloaded_wheel

NVJPEG = {
    "zstd": ["nvidia-nvjpeg==13.3.2.43"],
    "lz4": ["nvidia-nvjpeg-cu12==12.4.0.76"],
    "windows": ["--platform", "win_amd64", "--only-binary=:all:", "nvidia-nvjpeg==13.3.2.43"],
}


@pytest.fixture(scope="session")
def wheels():
    return {name: downloaded_wheel(f"nvjpeg-{name}", *requirement) for name, requirement in NVJPEG.items()}


@pytest.fixture(scope="session")
def nvjpeg(wheels, tmp_path_factory):
    """The library of each wheel."""
    libraries = {}
    for name, wheel in wheels.items():
        with zipfile.ZipFile(wheel) as archive:
            (member,) = (m for m in archive.namelist() if "libnvjpeg.so" in m or m.endswith(".dll"))
            libraries[name] = Path(archive.extract(member, tmp_path_factory.mktemp(name)))
    return libraries


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    directory = tmp_path_factory.mktemp("awkward")
    build(directory)
    return directory
