#!/usr/bin/env python3
"""Builds the wheel and the archive for one target.

Needs maturin and Rust's standard library for the target. Linux targets need zig and auditwheel too:
`pip install -r scripts/requirements-packages.txt`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST_GLIBC = (2, 17)
# Where the archive has each file. The layout is that of a prefix such as /usr/local.
SHARED_FILES = {
    "share/bash-completion/completions/fatbin": "completions/fatbin.bash",
    "share/zsh/site-functions/_fatbin": "completions/_fatbin",
    "share/fish/vendor_completions.d/fatbin.fish": "completions/fatbin.fish",
    "share/powershell/fatbin.ps1": "completions/_fatbin.ps1",
    "share/cmake/Fatbin/FatbinConfig.cmake": "cmake/Fatbin.cmake",
    "share/cmake/Fatbin/FatbinConfigVersion.cmake": "cmake/FatbinConfigVersion.cmake",
    **{f"share/man/man1/{page.name}": f"man/{page.name}" for page in (ROOT / "man").iterdir()},
    **{f"share/doc/fatbinkit/{name}": name for name in ("README.md", "LICENSE-MIT", "LICENSE-APACHE")},
}


def build_wheel(target: str, profile: str, directory: Path, flags: list[str]) -> Path:
    command = ["maturin", "build", "--locked", "--target", target, "--profile", profile, "--out", str(directory)]
    env = dict(os.environ)
    if "linux" in target:
        # zig links against the symbols of an old glibc, on any machine.
        command += ["--zig", "--compatibility", "manylinux_{}_{}".format(*OLDEST_GLIBC)]
    elif "windows" in target:
        # Otherwise the program needs Visual C++'s runtime to be installed.
        env["RUSTFLAGS"] = env.get("RUSTFLAGS", "") + " -C target-feature=+crt-static"
    subprocess.run([*command, *flags], cwd=ROOT, env=env, check=True)
    (wheel,) = directory.glob("*.whl")
    return wheel


def audit(wheel: Path) -> None:
    shown = subprocess.run(["auditwheel", "show", "--json", wheel], stdout=subprocess.PIPE, check=True)
    tag = json.loads(shown.stdout)["overall_tag"]
    family, *rest = tag.split("_")
    if family != "manylinux" or (int(rest[0]), int(rest[1])) > OLDEST_GLIBC:
        sys.exit(f"auditwheel finds that {wheel.name} is only {tag}")
    print(f"auditwheel: {wheel.name} is {tag}")


def lay_out_prefix(wheel: Path, prefix: Path) -> None:
    """The program is taken from the wheel, so that it is the one that was audited."""
    (prefix / "bin").mkdir(parents=True)
    with zipfile.ZipFile(wheel) as archive:
        (member,) = (name for name in archive.namelist() if ".data/scripts/" in name)
        (prefix / "bin" / Path(member).name).write_bytes(archive.read(member))
    for name, source in SHARED_FILES.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(ROOT / source, prefix / name)


def as_installed(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Owners and modes are set here, so that the building machine's do not show."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.isdir() or Path(member.name).parent.name == "bin" else 0o644
    return member


def write_archive(prefix: Path, target: str, out: Path) -> Path:
    if "windows" in target:
        return Path(shutil.make_archive(str(out / prefix.name), "zip", prefix.parent, prefix.name))
    path = out / f"{prefix.name}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(prefix, prefix.name, filter=as_installed)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", help="such as x86_64-unknown-linux-gnu")
    parser.add_argument("--profile", default="dist", help="Cargo's profile (default: dist)")
    parser.add_argument("--out", type=Path, default=ROOT / "target/packages", help="default: target/packages")
    parser.add_argument("flags", nargs="*", help="after --, more flags for maturin")
    arguments = parser.parse_intermixed_args()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(arguments.target, arguments.profile, Path(scratch), arguments.flags)
        if "linux" in arguments.target:
            audit(wheel)
        name, version, *_ = wheel.name.split("-")
        prefix = Path(scratch, f"{name}-{version}-{arguments.target}")
        lay_out_prefix(wheel, prefix)
        print(write_archive(prefix, arguments.target, out))
        print(shutil.copy(wheel, out))


if __name__ == "__main__":
    main()
