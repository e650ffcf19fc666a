"""The Python package, and docs/python.md."""

import dataclasses
import doctest
import io
import os
import pickle
import re
import shutil
import sys
import tempfile

import fatbinkit
import pytest
from fatbinkit import _options
from recipes import LIBRARIES, recipe, write, write_script
from tools import FATBIN, FIXTURES, ROOT, fatbin, run

# The flags that choose the form of the output, which is always JSON here.
OUTPUT_FLAGS = {"--format", "--json", "--verbose", "--no-pager", "--help", "--names"}


@pytest.fixture(autouse=True)
def among_fixtures(monkeypatch):
    monkeypatch.setenv("FATBIN_PROGRAM", str(FATBIN))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.chdir(FIXTURES)


def test_the_types_are_those_of_the_schemas():
    run(sys.executable, ROOT / "scripts/make-python-types.py", "--check")


@pytest.mark.parametrize(
    ("command", "options", "positional"),
    [
        ("check", _options.CheckOptions, {"--arch"}),
        ("list", _options.ImageOptions, set()),
        ("kernels", _options.KernelOptions, set()),
        ("size", _options.SizeOptions, set()),
        ("diff", _options.DiffOptions, set()),
        ("doctor", _options.DoctorOptions, set()),
    ],
)
def test_the_options_are_the_programs_flags(command, options, positional):
    usage = run(FATBIN, command, "--help").stdout.decode()
    flags = set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", usage, re.MULTILINE))
    assert set(map(_options.flag_of, options.__annotations__)) | positional == flags - OUTPUT_FLAGS


@pytest.mark.parametrize(
    ("call", "line", "status"),
    [
        (
            lambda: fatbinkit.check(
                ["gap.so", "gated_stale.o", "v2.fatbin"], [8.0, "9.0"], no_spills=True, exact=False
            ),
            "check gap.so gated_stale.o v2.fatbin --arch 8.0,9.0 --no-spills",
            1,
        ),
        (lambda: fatbinkit.images("a.o", kind=["ptx", "cubin"], for_gpu=None), "list a.o", 0),
        (lambda: fatbinkit.images("a.o", container=7), "list a.o --container 7", 1),
        (lambda: fatbinkit.kernels("v1.fatbin", for_gpu="h100", top=2), "kernels v1.fatbin --for h100 --top 2", 0),
        (lambda: fatbinkit.size("repeated.so", duplicates=True), "size repeated.so --duplicates", 0),
        (lambda: fatbinkit.diff("v1.fatbin", "v2.fatbin"), "diff v1.fatbin v2.fatbin", 1),
        (
            lambda: fatbinkit.diff("gap.so", "whole.so", fail_on="coverage"),
            "diff gap.so whole.so --fail-on coverage",
            0,
        ),
        (lambda: fatbinkit.doctor("gap.so", arch="v100", driver=580), "doctor gap.so --arch v100 --driver 580", 1),
    ],
)
def test_a_report_has_all_that_the_program_says(call, line, status):
    report = call()
    assert dataclasses.asdict(report) == {**fatbin(*line.split(), status=status), "status": status}
    assert bool(report) == (status == 0)


def test_a_listing_is_a_sequence():
    images = fatbinkit.images(FIXTURES / "a.o")
    assert [image.arch for image in images] == ["sm_80", "compute_90", "sm_90"]
    assert (len(images), images[-1].arch, images[:1]) == (3, "sm_90", images.images[:1])


def test_bytes_are_content_and_leave_no_file(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    whole, gap = ((FIXTURES / name).read_bytes() for name in ("whole.so", "gap.so"))
    assert [row.file for row in fatbinkit.check([whole, memoryview(gap)], "9.0").gaps] == ["bytes-1"]
    assert fatbinkit.diff(whole, bytearray(whole)).same
    assert not fatbinkit.diff(whole, gap, fail_on=["coverage", "driver"])
    assert not list(tmp_path.iterdir())


def test_an_open_file_is_one_input():
    with open("gap.so", "rb") as gap, open("whole.so", "rb") as whole:
        assert [(row.file, row.source) for row in fatbinkit.check(gap, "9.0").gaps] == [("bytes-0", "b.cu")]
        assert fatbinkit.diff(whole, io.BytesIO((FIXTURES / "whole.so").read_bytes())).same
    with open("a.ptx") as text, pytest.raises(TypeError, match="opened with 'rb'"):
        fatbinkit.images(text)


def test_no_path_or_value_is_taken_for_a_flag(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "whole.so", "--help")
    assert fatbinkit.check("--help", ["-gencode", "arch=compute_90,code=sm_90"]).ok


def test_a_gap_is_an_assertion_with_the_table():
    fatbinkit.assert_covers("whole.so", "8.0 9.0")
    with pytest.raises(AssertionError, match=r"(?s)b\.cu.*1 of 2 source files misses a GPU"):
        fatbinkit.assert_covers("gap.so", "8.0 9.0")


@pytest.mark.parametrize("call", [fatbinkit.check, fatbinkit.assert_covers])
def test_what_cannot_be_answered_is_an_error(call):
    with pytest.raises(fatbinkit.FatbinError, match=r"^missing\.so: cannot be opened") as caught:
        call(["whole.so", "missing.so"], "8.0")
    assert [problem.file for problem in pickle.loads(pickle.dumps(caught.value)).problems] == ["missing.so"]
    with pytest.raises(fatbinkit.FatbinError, match="the architecture list is empty"):
        call("whole.so", [], no_debug=True)
    with pytest.raises(fatbinkit.FatbinError, match="invalid value 'all' for '--scope"):
        call("whole.so", "8.0", scope="all")
    with pytest.raises(TypeError, match="no option 'alow_jit'"):
        call("whole.so", "8.0", alow_jit=True)
    with pytest.raises(ValueError, match="did a glob match nothing"):
        call(FIXTURES.glob("*.nothing"), "8.0")


def test_assert_covers_needs_gpus(tmp_path):
    with pytest.raises(ValueError, match="needs `arch` or `config`"):
        fatbinkit.assert_covers("gap.so", None, no_debug=True)
    with pytest.raises(fatbinkit.FatbinError, match="no GPU was checked"):
        fatbinkit.assert_covers("gap.so", False, no_debug=True)
    with pytest.raises(fatbinkit.FatbinError, match="no GPU was checked"):
        fatbinkit.assert_covers("gap.so", config=write(tmp_path / "c.toml", "no-debug = true"))


def test_doctor_examines_this_interpreter_and_not_the_shells(monkeypatch, tmp_path):
    write(tmp_path / "pyvenv.cfg", "")
    shutil.copy(FIXTURES / "whole.so", tmp_path)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setenv("VIRTUAL_ENV", str(FIXTURES))
    assert fatbinkit.doctor(arch="h100").paths == [str(tmp_path)]


def test_a_program_that_is_missing_or_broken_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("FATBIN_PROGRAM", str(tmp_path / "fatbin"))
    with pytest.raises(fatbinkit.ProgramNotFoundError, match="FATBIN_PROGRAM is"):
        fatbinkit.images("a.o")
    for script, message in (("kill -9 $$", "ended with status -9"), ("echo {}", "older than this package")):
        write_script(tmp_path / "fatbin", script)
        with pytest.raises(fatbinkit.FatbinError, match=message):
            fatbinkit.images("a.o")

    monkeypatch.delenv("FATBIN_PROGRAM")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert fatbinkit.find_program() == tmp_path / "fatbin"
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(fatbinkit.ProgramNotFoundError, match="install the fatbinkit wheel"):
        fatbinkit.images("a.o")


def test_the_module_runs_as_the_program():
    result = run(sys.executable, "-m", "fatbinkit", "check", "gap.so", "--arch", "9.0", status=1)
    assert b"misses a GPU" in result.stdout


def test_the_documented_sessions(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = "\n".join(re.findall(r"```pycon\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL))
    failed, attempted = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, {}, "docs", None, 0))
    assert attempted > 0 and failed == 0


@pytest.mark.parametrize(("library", "passes"), LIBRARIES.items())
def test_the_documented_test(library, passes, tmp_path):
    write(tmp_path / "test_gpus.py", recipe("python.md", "test_gpus.py"))
    write(tmp_path / "demo/__init__.py", "")
    shutil.copy(FIXTURES / library, tmp_path / "demo")
    result = run(sys.executable, "-m", "pytest", cwd=tmp_path, status=0 if passes else 1)
    assert (b"1 passed" if passes else b"misses a GPU") in result.stdout
