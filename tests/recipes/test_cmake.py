"""docs/cmake.md and the module."""

import shutil
import tomllib

import pytest
from recipes import recipe, write
from tools import CUDA13, FATBIN, FIXTURES, LLVM, ROOT, environment, fatbin, run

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

add_library(lto STATIC a.cu)
set_target_properties(lto PROPERTIES
  CUDA_ARCHITECTURES 80-real CUDA_SEPARABLE_COMPILATION ON INTERPROCEDURAL_OPTIMIZATION ON)
fatbin_check(lto ARCHITECTURES lto_80)
"""
# These need no CUDA compiler. a.o is for 8.0 and 9.0, and b.o for 8.0 only.
PREBUILT = """
cmake_minimum_required(VERSION 3.20)
project(demo C)
find_package(Fatbin REQUIRED)
function(prebuilt name object architectures)
  add_library(${name} STATIC ${object})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C CUDA_ARCHITECTURES "${architectures}")
  fatbin_check(${name} ${ARGN})
endfunction()
"""
PREBUILT_TARGETS = """
prebuilt(promised b.o 80 CONFIG promise.toml)
prebuilt(off_promised a.o OFF CONFIG promise.toml)
prebuilt(unpromised b.o 90 CONFIG rules.toml)
prebuilt(off_unpromised a.o OFF CONFIG rules.toml)

add_library(user SHARED a.o)
set_target_properties(user PROPERTIES LINKER_LANGUAGE C)
fatbin_check(user ARCHITECTURES 8.0 9.0)
target_link_libraries(user PRIVATE "$<$<BOOL:ON>:middle>")
add_subdirectory(later)
"""
LIBRARIES_OF_USER = """
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/f.c "int f;")
add_library(middle STATIC ${CMAKE_CURRENT_BINARY_DIR}/f.c)
target_link_libraries(middle PRIVATE demo::hopper)
add_library(hopper STATIC ${CMAKE_CURRENT_BINARY_DIR}/f.c)
add_library(demo::hopper ALIAS hopper)
target_link_libraries(hopper PRIVATE middle)
fatbin_embed(hopper SYMBOL hopper_only IMAGES ../a.sm_90.cubin)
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
        result = run("cmake", "--build", self.binary, "--target", target, env=self.env, status=None)
        printed = (result.stdout + result.stderr).decode()
        assert (result.returncode == 0) == passes, printed
        return printed


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Both recipes as one project, since it is enabling CUDA that takes the time."""
    check, embed = (recipe("cmake.md", f"{name}/CMakeLists.txt") for name in ("check", "embed"))
    project = Project(tmp_path_factory.mktemp("cmake"), check + embed + MORE_TARGETS)
    project.configure("-DCMAKE_CUDA_ARCHITECTURES=all-major")
    return project


@pytest.fixture(scope="module", params=["Unix Makefiles", "Ninja", "Ninja Multi-Config"])
def prebuilt(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cmake"), PREBUILT + PREBUILT_TARGETS)
    write(project.source / "later/CMakeLists.txt", LIBRARIES_OF_USER)
    write(project.source / "promise.toml", 'arch = "8.0 9.0"')
    write(project.source / "rules.toml", "no-debug = true")
    project.configure("-G", request.param)
    return project


def test_the_configs_list_goes_before_the_targets(prebuilt):
    for _ in range(2):
        assert "Read as: machine code for 8.0, 9.0\n" in prebuilt.build("promised", passes=False)
    assert "Read as: machine code for 8.0, 9.0\n" in prebuilt.build("off_promised")
    assert "Read as: machine code for 9.0\n" in prebuilt.build("unpromised", passes=False)
    assert "no GPU was checked" in prebuilt.build("off_unpromised", passes=False)


def test_code_that_a_linked_library_embeds_is_judged(prebuilt):
    _, _, checked = prebuilt.build("user", passes=False).partition("Read as")
    assert "hopper_only.o" in checked and "Failed: 1 gap." in checked


def test_a_hip_project_is_held_to_its_hip_list(tmp_path):
    # Enabling HIP takes ROCm, and the module reads only this variable of it.
    targets = """
        set(CMAKE_HIP_COMPILER_LOADED 1)
        add_library(k STATIC main.c)
        set_target_properties(k PROPERTIES HIP_ARCHITECTURES "gfx942;gfx1100")
        fatbin_embed(k SYMBOL kernels IMAGES gfx942.hsaco)
        fatbin_check(k)"""
    project = Project(tmp_path, PREBUILT + targets)
    shutil.copy(FIXTURES / "gfx942.hsaco", project.source)
    project.configure()
    rows = [line.split()[:2] for line in project.build("k", passes=False).splitlines()]
    assert ["gfx942", "ok"] in rows and ["gfx1100", "FAIL"] in rows


def test_a_windows_target_embeds_a_coff_object(tmp_path):
    targets = """
        add_library(k SHARED k.c)
        target_link_options(k PRIVATE -nostdlib -Wl,--entry=first)
        fatbin_embed(k SYMBOL kernels IMAGES a.sm_90.cubin)
        fatbin_check(k ARCHITECTURES 9.0)"""
    project = Project(tmp_path, PREBUILT + targets)
    write(project.source / "k.c", '#include "kernels.h"\nint first(void) { return kernels[0]; }')
    toolchain = {
        "SYSTEM_NAME": "Windows",
        "SYSTEM_PROCESSOR": "AMD64",
        "C_COMPILER": LLVM / "bin/clang",
        "C_COMPILER_TARGET": "x86_64-w64-mingw32",
        "C_FLAGS": "-ffreestanding",
        "C_STANDARD_LIBRARIES": "",
        "SHARED_LINKER_FLAGS": "-fuse-ld=lld",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    project.configure(*(f"-DCMAKE_{name}={value}" for name, value in toolchain.items()))
    assert "Passed." in project.build("k")
    assert [image["arch"] for image in fatbin("list", project.binary / "libk.dll")["images"]] == ["sm_90"]


@pytest.mark.parametrize(("wanted", "is_found"), [("0.1", True), ("{} EXACT", True), ("99", False), ("0...<{}", False)])
def test_the_package_has_the_programs_version(wanted, is_found, tmp_path):
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    lists = f"cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\nfind_package(Fatbin {wanted} REQUIRED)"
    Project(tmp_path, lists.format(version)).configure(status=0 if is_found else 1)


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


def test_a_static_library_for_link_time_optimisation_has_lto_ir(project):
    assert "Passed." in project.build("lto")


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
        ("fatbin_check(k)\nset_target_properties(k PROPERTIES CUDA_ARCHITECTURES OFF)", "Pass ARCHITECTURES"),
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
