"""docs/ci.md. Each recipe must pass a whole build, and fail one with a gap."""

import sys
from xml.etree import ElementTree

import pytest
import yaml
from recipes import ARCH_LIST, LIBRARIES, recipe, with_fatbin, write, write_wheel
from tools import FIXTURES, run

pytestmark = pytest.mark.parametrize(("library", "passes"), LIBRARIES.items())

# cibuildwheel builds in Docker, so only its step after the build is run. That would download its own environment.
AUDIT = """
import os, sys, venv
from pathlib import Path
from cibuildwheel.audit import run_audit
from cibuildwheel.options import CommandLineArguments, compute_options

venv.create("audit_venv")
options = compute_options("linux", CommandLineArguments.defaults(), {**os.environ, "CIBW_AUDIT_REQUIRES": ""})
run_audit(tmp_dir=Path.cwd(), build_options=options.build_options(None), wheel=Path(sys.argv[1]))
"""


@pytest.fixture
def wheel(library, tmp_path):
    return write_wheel(tmp_path / "dist/demo-1.0-py3-none-linux_x86_64.whl", library)


def shell(script, directory, passes):
    env = with_fatbin(TORCH_CUDA_ARCH_LIST=ARCH_LIST)
    return run("sh", "-ec", script, cwd=directory, env=env, status=0 if passes else 1)


def test_the_gate(wheel, passes, tmp_path):
    shell(recipe("ci.md", "gate.sh"), tmp_path, passes)


def test_the_comment(library, passes, tmp_path):
    write_wheel(tmp_path / "old.whl", "whole.so")
    write_wheel(tmp_path / "new.whl", library)
    shell(recipe("ci.md", "comment.sh"), tmp_path, passes)
    assert ("sm_90" in (tmp_path / "comment.md").read_text()) != passes


def test_gitlab(wheel, passes, tmp_path):
    write(tmp_path / "fatbin.toml", f'version = 1\narch = "{ARCH_LIST}"\n')
    (job,) = yaml.safe_load(recipe("ci.md", ".gitlab-ci.yml")).values()
    shell("\n".join(job["script"]), tmp_path, passes)
    report = ElementTree.parse(tmp_path / job["artifacts"]["reports"]["junit"])
    failed = [case.get("name") for case in report.iterfind(".//testcase[failure]")]
    assert failed == ([] if passes else ["sm_90"])


def test_cibuildwheel(wheel, passes, tmp_path):
    write(tmp_path / "pyproject.toml", recipe("ci.md", "pyproject.toml"))
    result = run(sys.executable, "-c", AUDIT, wheel, cwd=tmp_path, env=with_fatbin(), status=0 if passes else 1)
    assert (b"Passed." if passes else b"misses a GPU") in result.stdout


def test_conda(library, passes, tmp_path):
    package = {
        "package": {"name": "demo", "version": "1.0"},
        "build": {
            "script": f"install -D {FIXTURES / library} $PREFIX/lib/libdemo.so",
            "dynamic_linking": {"binary_relocation": False},
        },
    }
    write(tmp_path / "demo/recipe.yaml", yaml.safe_dump(package) + recipe("ci.md", "recipe.yaml"))
    # The package has no dependencies, so an empty channel serves.
    write(tmp_path / "channel/noarch/repodata.json", "{}")
    command = ["rattler-build", "build", "--recipe", "demo", "--channel", (tmp_path / "channel").as_uri()]
    env = with_fatbin(RATTLER_CACHE_DIR=str(tmp_path / "cache"))
    result = run(*command, cwd=tmp_path, env=env, status=0 if passes else 1)
    assert (b"Passed." if passes else b"misses a GPU") in result.stderr
