"""A pruned zip archive as Python's zipfile and Info-ZIP read it: only the pruned members and RECORD may differ."""

import base64
import hashlib
import io
import struct
import zipfile

import pytest
from tools import FATBIN, FIXTURES, run

LIBRARY = (FIXTURES / "whole.so").read_bytes()
EXTRA = struct.pack("<HH4s", 0xCAFE, 4, b"mine")
KEPT_FIELDS = ("filename", "comment", "date_time", "external_attr", "create_system", "compress_type")


class Pipe(io.BytesIO):
    """zipfile cannot go back in it, and so writes each member's sizes behind its data."""

    def seek(self, *_):
        raise OSError


def record(library):
    digest = base64.urlsafe_b64encode(hashlib.sha256(library).digest()).rstrip(b"=").decode()
    return f'"p/a,b.so",sha256={digest},{len(library)}\r\np-1.dist-info/RECORD,,\r\n'.encode()


def members(library):
    return [
        ("p-1.dist-info/RECORD", record(library)),
        ("p/twice.py", b"first"),
        ("p/a,b.so", library),
        ("p/twice.py", b"second"),
        ("p/é.py", b"last"),
    ]


def build(stream, method, is_wide):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.comment = b"built by a test"
        for name, content in members(LIBRARY):
            info = zipfile.ZipInfo(name, (2001, 2, 3, 4, 5, 6))
            info.extra, info.comment, info.external_attr, info.compress_type = EXTRA, b"note", 0o755 << 16, method
            with archive.open(info, "w", force_zip64=is_wide) as member:
                member.write(content)
    return stream.getvalue()


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("stream", [io.BytesIO, Pipe])
@pytest.mark.parametrize("is_wide", [False, True])
def test_all_else_in_the_archive_survives(tmp_path, monkeypatch, method, stream, is_wide):
    with monkeypatch.context() as patch:
        if is_wide:
            patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        (tmp_path / "old.whl").write_bytes(build(stream(), method, is_wide))
    run(FATBIN, "prune", "old.whl", "--arch", "8.0", "-o", "new.whl", cwd=tmp_path)
    run(FATBIN, "prune", FIXTURES / "whole.so", "--arch", "8.0", "-o", "new.so", cwd=tmp_path)

    run("unzip", "-tq", "new.whl", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "old.whl") as old, zipfile.ZipFile(tmp_path / "new.whl") as new:
        assert new.comment == old.comment
        found = [(info.filename, new.read(info)) for info in new.infolist()]
        assert found == members((tmp_path / "new.so").read_bytes())
        for before, after in zip(old.infolist(), new.infolist(), strict=True):
            assert [getattr(after, key) for key in KEPT_FIELDS] == [getattr(before, key) for key in KEPT_FIELDS]
    assert (tmp_path / "new.whl").read_bytes().count(EXTRA) == 2 * len(found)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("do_offsets_count_it", [False, True])
def test_a_script_in_front_survives(tmp_path, do_offsets_count_it):
    script = b"#!/usr/bin/env python3\n"
    stream = io.BytesIO()
    if do_offsets_count_it:
        stream.write(script)
    archive = build(stream, zipfile.ZIP_DEFLATED, is_wide=False)
    (tmp_path / "app.pyz").write_bytes(archive if do_offsets_count_it else script + archive)
    run(FATBIN, "prune", "app.pyz", "--arch", "8.0", "--in-place", cwd=tmp_path)
    run(FATBIN, "prune", FIXTURES / "whole.so", "--arch", "8.0", "-o", "new.so", cwd=tmp_path)

    assert (tmp_path / "app.pyz").read_bytes().startswith(script + b"PK")
    with zipfile.ZipFile(tmp_path / "app.pyz") as new:
        found = [(info.filename, new.read(info)) for info in new.infolist()]
    assert found == members((tmp_path / "new.so").read_bytes())
