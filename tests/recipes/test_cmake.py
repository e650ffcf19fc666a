"""docs/cmake.md and the module."""

import shutil

import pytest
from recipes import recipe, write
from tools import CUDA13, FATBIN, FIXTURES, ROOT, environment, fatbin, run

MAIN = """
#include <stdio.h>
#include "kernels.h"
int main(void) { fwrite(kernels, 1, kernels_size, stdout); }
"""
# Beside the docs' targets. Each is built alone.
MORE_TARGETS = """
add_library(gap STATIC a.cu b.o)
fatbin_check(gap)
set_target_properties(gap PROPERTIES CUDA_ARCHITECTURES 90-real)

add_library(objects OBJECT a.cu)
set_target_properties(objects PROPERTIES CUDA_ARCHITECTURES 80-real)
fatbin_check(objects ARCHITECTURES 8.0 9.0)

add_library(majors STATIC b.o)
set_target_properties(majors PROPERTIES LINKER_LANGUAGE CUDA)
fatbin_check(majors)

add_library(configured STATIC a.o b.o)
set_target_properties(configured PROPERTIES LINKER_LANGUAGE CUDA)
fatbin_check(configured ARCHITECTURES 8.0 9.0 CONFIG "b only.toml" OPTIONS --driver 580)

add_library(mixed STATIC a.o)
set_target_properties(mixed PROPERTIES LINKER_LANGUAGE CUDA)
fatbin_check(mixed ARCHITECTURES 8.0 9.0)
fatbin_embed(mixed SYMBOL tuned IMAGES sm_90=a.sm_90.cubin OPTIONS --compress none)
"""
CONFIG = 'version = 1\n[[expect]]\nfile = "b.o"\narch = "8.0"\n'


class Project:
    """A source directory whose name has a space, and a prefix that is laid out as the packages are."""

    def __init__(self, directory, lists):
        self.source, self.binary = directory / "my project", directory / "build"
        write(self.source / "CMakeLists.txt", lists)
        write(self.source / "main.c", MAIN)
        write(self.source / "b only.toml", CONFIG)
        for name in ("src/a.cu", "src/b.cu", "a.o", "b.o", "a.sm_90.cubin"):
            shutil.copy(FIXTURES / name, self.source)
        shutil.copy(FIXTURES / "a.sm_90.cubin", self.source / "tuned.sm_90.cubin")

        prefix = directory / "prefix"
        shutil.copytree(ROOT / "python/wheel/data", prefix)
        (prefix / "bin").mkdir()
        (prefix / "bin/fatbin").symlink_to(FATBIN)
        self.env = environment(prefix / "bin", CUDA13 / "bin", LIBRARY_PATH=str(CUDA13 / "lib"))

    def configure(self, *flags, status=0):
        # That nvcc works is known, and CMake takes seconds to try it.
        flags = ["-DCMAKE_CUDA_COMPILER_FORCED=ON", "-Werror=dev", *flags]
        return run("cmake", "-S", self.source, "-B", self.binary, *flags, env=self.env, status=status)

    def build(self, target, passes=True):
        result = run("cmake", "--build", self.binary, "--target", target, env=self.env, status=0 if passes else 2)
        return result.stdout.decode()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Both recipes as one project, since it is enabling CUDA that takes the time."""
    check, embed = (recipe("cmake.md", f"{name}/CMakeLists.txt") for name in ("check", "embed"))
    project = Project(tmp_path_factory.mktemp("cmake"), check + embed + MORE_TARGETS)
    project.configure("-DCMAKE_CUDA_ARCHITECTURES=all-major")
    return project


def test_a_target_is_held_to_its_own_list_and_not_the_global_one(project):
    printed = project.build("kernels")
    assert "Read as: machine code for 8.0, 9.0; PTX for 9.0" in printed and "Passed." in printed


def test_a_gap_fails_every_build_until_it_is_mended(project):
    for _ in range(2):
        printed = project.build("gap", passes=False)
        assert "Read as: machine code for 9.0\n" in printed and "1 of 2 source files misses a GPU" in printed


def test_an_object_library_is_checked(project):
    assert "1 of 1 source file misses a GPU" in project.build("objects_fatbin_check", passes=False)


def test_all_major_is_what_this_nvcc_means_by_it(project):
    assert "Read as: machine code for 7.5, 8.0, 9.0, 10.0, 11.0, 12.0\n" in project.build("majors", passes=False)


def test_a_config_is_read(project):
    assert "Passed." in project.build("configured")


def test_embedded_code_is_judged_beside_the_targets_own(project):
    _, _, checked = project.build("mixed", passes=False).partition("Read as")
    assert "tuned.o" in checked and "Failed: 1 gap." in checked


def test_the_embedded_fatbin_has_each_image_and_follows_its_inputs(project):
    def embedded():
        return fatbin("list", "-", input=run(project.binary / "app").stdout)["images"]

    assert "Passed." in project.build("app")
    assert sorted(image["arch"] for image in embedded()) == ["compute_80", "sm_90"]
    shutil.copy(FIXTURES / "a.sm_90a.cubin", project.source / "tuned.sm_90.cubin")
    project.build("app")
    assert sorted(image["arch"] for image in embedded()) == ["compute_80", "sm_90a"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fatbin_check(other)", "there is no such target"),
        ("fatbin_check(k ARCH 80)", "unknown arguments: ARCH;80"),
        ("fatbin_check(k ARCHITECTURES ${UNSET})", "ARCHITECTURES has no value"),
        ("fatbin_embed(k SYMBOL a-b IMAGES k.ptx)", "a SYMBOL that is a C identifier"),
    ],
)
def test_a_wrong_call_is_refused(call, message, tmp_path):
    lists = f"""
        cmake_minimum_required(VERSION 3.20)
        project(demo NONE)
        include({ROOT}/cmake/Fatbin.cmake)
        add_library(k STATIC a.o)
        {call}"""
    assert message in " ".join(Project(tmp_path, lists).configure(status=1).stderr.decode().split())
