"""action.yml with the inputs of docs/ci.md. GitHub's runner is stood in for, and its cache is always empty."""

import re
import shlex
import tarfile
import zipfile

import pytest
import yaml
from recipes import ARCH_LIST, LIBRARIES, recipe, write, write_script, write_wheel
from tools import FATBIN, ROOT, environment, run

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PROGRAM = f'exec {shlex.quote(str(FATBIN))} "$@"'


def substituted(text, context):
    return re.sub(r"\$\{\{ (.*?) \}\}", lambda match: context[match[1]], text)


def holds(condition, context):
    comparisons = [re.fullmatch(r"(\S+) ([=!])= '(.*)'", part).groups() for part in condition.split(" && ")]
    return all((context[name] == value) == (operator == "=") for name, operator, value in comparisons)


class Job:
    def __init__(self, directory):
        self.directory = directory
        self.variables = {}
        (directory / "temp").mkdir()
        # scripts/check-packages.sh runs the real `cargo install`, which takes minutes.
        built = write_script(directory / "built", PROGRAM)
        install = f'until [ "$1" = --root ]; do shift; done; mkdir -p "$2/bin"; cp {built} "$2/bin/fatbin"'
        write_script(directory / "tools/rustup", install)

    def run(self, **inputs):
        """The status and the log of the last step that runs."""
        assert inputs.keys() <= ACTION["inputs"].keys()
        context = {f"inputs.{name}": inputs.get(name, spec.get("default")) for name, spec in ACTION["inputs"].items()}
        context["steps.cached.outputs.cache-hit"] = ""
        files = {f"GITHUB_{name}": str(self.directory / name) for name in ("OUTPUT", "PATH", "STEP_SUMMARY")}
        runner = {"RUNNER_TEMP": str(self.directory / "temp"), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
        for step in ACTION["runs"]["steps"]:
            if "run" not in step or ("if" in step and not holds(step["if"], context)):
                continue
            variables = {name: substituted(value, context) for name, value in step.get("env", {}).items()}
            variables |= self.variables
            env = environment(self.directory / "tools", GITHUB_ACTION_PATH=str(ROOT), **files, **runner, **variables)
            result = run("bash", "-ec", step["run"], cwd=self.directory, env=env, status=None)
            if result.returncode != 0:
                break
        return result.returncode, result.stdout.decode()

    def read(self, name):
        return (self.directory / name).read_text()


@pytest.fixture
def job(tmp_path):
    write_wheel(tmp_path / "whole.whl", "whole.so")
    return Job(tmp_path)


@pytest.mark.parametrize(("library", "passes"), LIBRARIES.items())
def test_the_recipe_annotates_and_summarises(library, passes, job):
    write_wheel(job.directory / "dist/demo 1.whl", library)
    write(job.directory / "fatbin.toml", f'version = 1\narch = "{ARCH_LIST}"\n')
    status, log = job.run(**yaml.safe_load(recipe("ci.md", "steps.yml"))[-1]["with"])

    assert status == (0 if passes else 1)
    assert ("::error title=fatbin%3A sm_90 is not covered::" in log) != passes
    assert ("| sm_90 | ok |" if passes else "| sm_90 | FAIL |") in job.read("STEP_SUMMARY")
    assert re.fullmatch(r"key=fatbinkit-Linux-X64-\S*-[0-9a-f]{40,}\n", job.read("OUTPUT"))
    run(job.read("PATH").strip() + "/fatbin", "--version")


def test_a_wheel_or_an_archive_is_installed_without_a_build(job):
    write_script(job.directory / "tools/rustup", "exit 1")
    with zipfile.ZipFile(job.directory / "fatbinkit-1.whl", "w") as wheel:
        wheel.write(job.directory / "built", "fatbinkit-1.data/scripts/fatbin")
    with tarfile.open(job.directory / "fatbinkit-1.tar.gz", "w:gz") as archive:
        archive.add(job.directory / "built", "fatbinkit-1/bin/fatbin")
    for package in ("fatbinkit-*.whl", "fatbinkit-*.tar.gz"):
        assert job.run(paths="whole.whl", arch=ARCH_LIST, package=package)[0] == 0
    for package, cause in (("fatbinkit-*", "exactly one file"), ("whole.whl", "holds no fatbin")):
        status, log = job.run(paths="whole.whl", arch=ARCH_LIST, package=package)
        assert status == 2 and cause in log


def test_a_config_and_several_paths_are_read(job):
    write_wheel(job.directory / "gap.whl", "gap.so")
    write(job.directory / "my.toml", f'version = 1\narch = "{ARCH_LIST}"\n')
    assert job.run(paths="whole.whl\r\ngap.whl\n", config="my.toml")[0] == 1
    assert job.run(paths="whole.whl\ngap.whl\n", config="my.toml", flags="--exclude\r\ngap*\r\n")[0] == 0


def test_a_name_goes_before_what_it_would_match(job):
    write_wheel(job.directory / "x[1].whl", "gap.so")
    write_wheel(job.directory / "x1.whl", "whole.so")
    assert job.run(paths="x[1].whl", arch=ARCH_LIST)[0] == 1


def test_two_stars_reach_any_depth_or_are_refused(job):
    write_wheel(job.directory / "my dist/a/whole.whl", "whole.so")
    write_wheel(job.directory / "my dist/a/b/gap.whl", "gap.so")
    assert job.run(paths="my dist/**/*.whl", arch=ARCH_LIST)[0] == 1
    # As in the bash of macOS.
    job.variables["BASH_ENV"] = str(write(job.directory / "old", "shopt() { return 1; }"))
    status, log = job.run(paths="my dist/**/*.whl", arch=ARCH_LIST)
    assert status == 2 and "does not know **" in log


def test_what_would_check_nothing_fails(job):
    assert job.run(paths="whole.whl", arch="", flags="--no-debug")[0] == 2
    write(job.directory / "rules.toml", "no-debug = true")
    status, log = job.run(paths="whole.whl", config="rules.toml")
    assert status == 2 and "no GPU was checked" in log
    assert job.run(paths="\n", arch=ARCH_LIST)[0] == 2
    assert job.run(paths="whole.whl\ndist/*.whl", arch=ARCH_LIST)[0] == 2
    assert "dist/*.whl: cannot be opened" in job.read("STEP_SUMMARY")


@pytest.mark.parametrize("name", ACTION["inputs"])
def test_no_input_is_run_as_a_command(name, job):
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])
    status, _ = job.run(**{"paths": "whole.whl", "arch": ARCH_LIST, name: "$(touch ran)`touch ran`; touch ran"})
    assert status == 2 and not (job.directory / "ran").exists()
