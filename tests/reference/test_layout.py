"""Pruned and grown ELF files of every linker, as loaders, `strip`, `patchelf` and cuobjdump see them."""

import contextlib
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from tools import CUOBJDUMP, LLVM, NVCC, PATCHELFS, fatbin, gencode, run, with_long_rpath

HOST = Path(__file__).with_name("host.cpp")
BUILT = ["80", "86", "90", "120"]
ADDED = ["75", "100"]
TARGETS = gencode(*(f"{sm},sm_{sm}" for sm in BUILT))
LINKERS = {
    "bfd": [],
    "gold": ["-fuse-ld=gold"],
    "lld": [f"-B{LLVM}/bin", "-fuse-ld=lld"],
    "mold": ["-B/usr/libexec/mold"],
}
KINDS = {"shared": ["-fPIC", "-shared"], "pie": ["-fPIE", "-pie"], "fixed": ["-fno-pie", "-no-pie"]}
# Each cubin holds this much data, so that dropping one frees whole pages on AArch64 too.
TABLE_SIZE = 80_000
# Each of two sections may leave a part of a page at both ends, and the headers and the new segment take some.
PAGES_FOR_MOVING = 7
REGISTERED = ["first", "second", "unnamed", "third"]


@dataclass(frozen=True)
class Machine:
    name: str
    prefix: str
    emulator: tuple
    page: int


X86_64 = Machine("x86-64", "", (), 4096)
AARCH64 = Machine("aarch64", "aarch64-linux-gnu-", ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"), 65536)
machines = pytest.mark.parametrize("machine", [X86_64, AARCH64], ids=lambda machine: machine.name)


class Workshop:
    """Builds host.cpp, and keeps what several tests need."""

    def __init__(self, directory):
        self.directory = directory
        self.objects = {}
        self.callers = {}
        source = "__device__ char table[%d] = {77}; __global__ void k(char *out) { *out = table[*out]; }"
        (directory / "k.cu").write_text(source % TABLE_SIZE)
        (directory / "main.c").write_text("void report(void); int main(void) { report(); }")
        for name, flags in (("whole", []), ("separate", ["-rdc=true"])):
            run(NVCC, *TARGETS, *flags, "--no-compress", "-fatbin", "k.cu", "-o", f"{name}.fatbin", cwd=directory)
        for sm in ADDED:
            run(NVCC, f"-arch=sm_{sm}", "-cubin", "k.cu", "-o", f"{sm}.cubin", cwd=directory)
        # Each container gets another table, so that the program can tell them apart.
        whole = (directory / "whole.fatbin").read_bytes()
        table = b"M" + bytes(1000)
        assert whole.count(table) == len(TARGETS)
        for number, name in enumerate([*REGISTERED, "constant", "variable"]):
            (directory / f"{name}.fatbin").write_bytes(whole.replace(table, bytes([number]) + table[1:]))

    def compiled(self, machine, source, *flags):
        key = (machine, source, flags)
        if key not in self.objects:
            self.objects[key] = self.directory / f"{len(self.objects)}.o"
            run(f"{machine.prefix}gcc", "-O2", *flags, "-c", source, "-o", self.objects[key], cwd=self.directory)
        return self.objects[key]

    def link(self, machine, kind, output, compiler_flags=(), linker_flags=()):
        code_model, *link_mode = KINDS[kind]
        if "-static-pie" in linker_flags:
            link_mode = []
        objects = [self.compiled(machine, HOST, code_model, *compiler_flags)]
        if kind != "shared":
            objects.append(self.compiled(machine, "main.c", code_model))
        run(f"{machine.prefix}g++", *link_mode, "-Wl,--build-id", *linker_flags, *objects, "-o", output)
        return Program(self, machine, kind, output)

    def caller(self, machine, library):
        """A program that calls report() in any libhost.so."""
        if machine not in self.callers:
            self.callers[machine] = self.directory / f"caller-{machine.name}"
            main = self.compiled(machine, "main.c", "-fPIE")
            run(f"{machine.prefix}g++", main, f"-L{library.parent}", "-lhost", "-o", self.callers[machine])
        return self.callers[machine]


@dataclass
class Program:
    workshop: Workshop
    machine: Machine
    kind: str
    path: Path

    def copy(self, name):
        directory = self.path.parent / name
        directory.mkdir()
        return Program(self.workshop, self.machine, self.kind, Path(shutil.copy(self.path, directory)))

    def pruned(self, name, arch, *flags):
        result = self.copy(name)
        result.report = fatbin("prune", result.path, "--arch", arch, "--in-place", *flags)
        return result

    def with_cubin(self, name, sm, *flags, status=0):
        """A copy whose container `second` has gained a cubin."""
        result = self.copy(name)
        cubin = self.workshop.directory / f"{sm}.cubin"
        arguments = ["--container", REGISTERED.index("second"), "--add", cubin, "--in-place", *flags]
        result.report = fatbin("edit", result.path, *arguments, status=status)
        return result

    def changed_by(self, name, command):
        result = self.copy(name)
        assert run(*command, result.path).stderr == b""
        return result

    def output(self):
        program = self.workshop.caller(self.machine, self.path) if self.kind == "shared" else self.path
        variable = f"LD_LIBRARY_PATH={self.path.parent}"
        setting = ["-E", variable] if self.machine.emulator else ["env", variable]
        return run(*self.machine.emulator, *setting, program).stdout.decode()

    def size(self):
        return self.path.stat().st_size

    def listed_by_cuobjdump(self):
        return re.findall(r"\.sm_(\d+)\.cubin", run(CUOBJDUMP, "-lelf", self.path).stdout.decode())

    def permissions(self):
        """By section name, the permissions of the segments that hold it, as readelf sees them."""
        result = run("readelf", "-SlW", self.path)
        assert result.stderr == b""
        headers, mapping = result.stdout.decode().split("Program Headers:")[1].split("Segment Sections...")
        segments = re.findall(r"^  (\w+) +0x.* ([RWE ]{3}) \w+$", headers, re.MULTILINE)
        permissions = {}
        for (kind, flags), line in zip(segments, mapping.strip("\n").split("\n"), strict=True):
            for name in line.split()[1:] if kind == "LOAD" else []:
                permissions.setdefault(name, set()).update(flags.replace(" ", ""))
        return permissions

    def relro_address(self):
        return re.findall(r"GNU_RELRO +\w+ (\w+)", run("readelf", "-lW", self.path).stdout.decode())

    def address_of(self, symbol):
        return re.search(rf"(\w+) \w {symbol}\n", run(LLVM / "bin/llvm-nm", self.path).stdout.decode())[1]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


def with_images(output, count):
    return output.replace(f"{len(TARGETS)} images", f"{count} images")


def with_more_in_second(output, count):
    lines = output.split("\n")
    lines[1] = with_images(lines[1], len(TARGETS) + count)
    return "\n".join(lines)


def assert_near_floor(whole, pruned, dropped_images, holes):
    """Each hole may lose a page at both ends, and the headers may take another."""
    assert pruned.size() <= whole.size() - dropped_images * TABLE_SIZE + (2 * holes + 1) * whole.machine.page


def assert_no_permission_is_gained(whole, pruned):
    before = whole.permissions()
    for name, permissions in pruned.permissions().items():
        assert name.startswith(".fatbin.") or permissions <= before[name], name


def tools_that_work_on(program):
    """patchelf 0.14 spoils some files all by itself, and those prove nothing about an edit."""
    tools = {"strip": [f"{program.machine.prefix}strip"], "llvm-strip": [LLVM / "bin/llvm-strip"]}
    for age in PATCHELFS:
        with contextlib.suppress(AssertionError, subprocess.SubprocessError):
            control = program.changed_by(f"{age}-control", with_long_rpath(age))
            assert control.output() == program.output()
            # In mold's fixed executables it points this into .rodata, where the loader protects it by luck.
            assert control.relro_address() == program.relro_address()
            tools[f"{age}-patchelf"] = with_long_rpath(age)
    return tools


def assert_survives_everything(whole):
    output = whole.output()
    assert output.count(f"{len(TARGETS)} images") == 6 and output.endswith("caught 1 1\n")
    tools = tools_that_work_on(whole)
    assert_survives_pruning(whole, output, tools)
    assert_survives_growing(whole, output, tools)


def assert_survives_pruning(whole, output, tools):
    once = whole.pruned("once", "8.0,9.0", "--embedded")
    assert not [note for note in once.report["notes"] if "zero" in note]
    assert_near_floor(whole, once, dropped_images=7 * 2, holes=4)
    assert_no_permission_is_gained(whole, once)
    assert once.output() == with_images(output, 2)
    assert once.listed_by_cuobjdump() == ["80", "90"] * len(REGISTERED)

    versions = [once, *(once.changed_by(name, tool) for name, tool in tools.items())]
    for version in versions:
        assert version.output() == with_images(output, 2), version.path
        twice = version.pruned("twice", "9.0", "--embedded")
        assert twice.size() < version.size() and twice.output() == with_images(output, 1), twice.path
        assert_no_permission_is_gained(version, twice)
        assert twice.listed_by_cuobjdump() == ["90"] * len(REGISTERED)
    stripped = once.pruned("again", "9.0", "--embedded").changed_by("stripped", [f"{whole.machine.prefix}strip"])
    assert stripped.output() == with_images(output, 1)


def assert_grown(before, grown, output, added):
    """It has gained one cubin, and no second copy of anything."""
    assert grown.output() == with_more_in_second(output, len(added)), grown.path
    assert grown.listed_by_cuobjdump() == BUILT * 2 + added + BUILT * 2
    cubin = grown.workshop.directory / f"{added[-1]}.cubin"
    assert grown.size() <= before.size() + cubin.stat().st_size + PAGES_FOR_MOVING * grown.machine.page
    assert_no_permission_is_gained(before, grown)


def assert_survives_growing(whole, output, tools):
    once = whole.with_cubin("grown", ADDED[0])
    assert_grown(whole, once, output, ADDED[:1])
    for version in [once, *(once.changed_by(name, tool) for name, tool in tools.items())]:
        assert version.output() == with_more_in_second(output, 1), version.path
        twice = version.with_cubin("twice", ADDED[1])
        assert_grown(version, twice, output, ADDED)
    assert twice.pruned("pruned", "9.0", "--embedded").output() == with_images(output, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("linker", LINKERS)
@machines
def test_the_file_shrinks_and_grows_and_the_program_still_works(machine, linker, kind, workshop, tmp_path):
    assert_survives_everything(workshop.link(machine, kind, tmp_path / "libhost.so", linker_flags=LINKERS[linker]))


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("shared", ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000"]),
        ("pie", ["-Wl,-z,noseparate-code"]),
        ("shared", ["-Wl,-z,pack-relative-relocs,--hash-style=both"]),
        ("pie", ["-static-pie"]),
    ],
    ids=["old-style", "data-with-code", "relr", "static"],
)
def test_other_ways_to_link(kind, flags, workshop, tmp_path):
    assert_survives_everything(workshop.link(X86_64, kind, tmp_path / "libhost.so", linker_flags=flags))


@pytest.mark.parametrize("age", PATCHELFS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_patchelf_has_been_through(kind, age, workshop, tmp_path):
    whole = workshop.link(X86_64, kind, tmp_path / "libhost.so")
    assert_survives_everything(whole.changed_by("patched", with_long_rpath(age, 200)))


def test_the_end_of_a_string_is_not_taken_for_an_address(workshop, tmp_path):
    assert_survives_everything(workshop.link(X86_64, "fixed", tmp_path / "libhost.so", ["-DSTRINGS"]))


HOLDS = [
    *((machine, kind, hold, []) for machine in (X86_64, AARCH64) for kind in KINDS for hold in ("START", "FIELD")),
    *((machine, "fixed", "POINTER", []) for machine in (X86_64, AARCH64)),
    *((machine, "fixed", "START", ["-mcmodel=large"]) for machine in (X86_64, AARCH64)),
    (X86_64, "shared", "START", ["-mcmodel=large"]),
    (X86_64, "shared", "INNER_POINTER", []),
    (X86_64, "fixed", "INNER_POINTER", []),
]


@pytest.mark.parametrize(
    ("machine", "kind", "hold", "flags"),
    HOLDS,
    ids=["-".join([machine.name, kind, hold, *flags]) for machine, kind, hold, flags in HOLDS],
)
def test_a_container_whose_address_is_held_stays(machine, kind, hold, flags, workshop, tmp_path):
    whole = workshop.link(machine, kind, tmp_path / "libhost.so", [f"-DHOLD_{hold}", *flags])
    # Without symbols, only the code and the data can show that it is held.
    for version in (whole, whole.changed_by("stripped", [f"{machine.prefix}strip"])):
        pruned = version.pruned("pruned", "9.0", "--embedded")
        assert pruned.output() == with_images(whole.output(), 1)
        assert pruned.listed_by_cuobjdump() == ["90"] * len(REGISTERED)
        # A large model's offsets can be read in two ways, which may pin a neighbour too.
        assert_near_floor(version, pruned, dropped_images=(6 if flags else 7) * 3, holes=5)
    pruned = whole.pruned("named", "9.0", "--embedded")
    assert pruned.address_of("second") == whole.address_of("second")
    assert pruned.address_of("third") != whole.address_of("third")
    for name, tool in tools_that_work_on(whole).items():
        changed = pruned.changed_by(f"after-{name}", tool)
        assert changed.output() == pruned.output()
        assert changed.listed_by_cuobjdump() == ["90"] * len(REGISTERED)


@machines
def test_a_container_whose_address_is_held_grows_only_into_freed_room(machine, workshop, tmp_path):
    whole = workshop.link(machine, "shared", tmp_path / "libhost.so", ["-DHOLD_START"])
    refused = whole.with_cubin("refused", ADDED[0], status=2)
    assert "may hold the addresses" in refused.report["problems"][0]["message"]
    assert refused.path.read_bytes() == whole.path.read_bytes()

    exchanged = whole.with_cubin("exchanged", ADDED[0], "--remove", "sm_120")
    assert exchanged.output() == whole.output()
    refilled = whole.pruned("pruned", "9.0").with_cubin("refilled", ADDED[0])
    assert refilled.listed_by_cuobjdump() == ["90", "90", ADDED[0], "90", "90"]
    assert "held: 2 images" in refilled.output()


def test_a_listed_pointer_follows_its_container(workshop, tmp_path):
    whole = workshop.link(X86_64, "shared", tmp_path / "libhost.so", ["-DHOLD_POINTER"])
    pruned = whole.pruned("pruned", "9.0", "--embedded")
    assert pruned.address_of("second") != whole.address_of("second")
    assert pruned.output() == with_images(whole.output(), 1)


def test_what_is_freed_between_held_containers_stays_and_is_named(workshop, tmp_path):
    whole = workshop.link(X86_64, "shared", tmp_path / "libhost.so", ["-DHOLD_TWO"])
    pruned = whole.pruned("pruned", "9.0", "--embedded")
    assert pruned.output() == with_images(whole.output(), 1)
    assert pruned.listed_by_cuobjdump() == ["90"] * len(REGISTERED)
    assert any(".nv_fatbin" in note and "may hold the addresses" in note for note in pruned.report["notes"])


def test_an_embedded_container_with_a_pointer_to_one_of_its_images_is_kept_whole(workshop, tmp_path):
    whole = workshop.link(X86_64, "shared", tmp_path / "libhost.so", ["-DHOLD_EMBEDDED_IMAGE"])
    pruned = whole.pruned("pruned", "9.0", "--embedded")
    output = pruned.output()
    assert "first image: sm_80" in output and "after constant: 4 images" in output
    assert "after variable: 1 images" in output
    assert any("1 embedded container kept whole" in note for note in pruned.report["notes"])
