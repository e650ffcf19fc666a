#!/usr/bin/env python3
"""Writes python/fatbinkit/results.py from docs/schemas. With --check, fails if that file is out of date. Needs ruff."""

import argparse
import json
import keyword
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "python/fatbinkit/results.py"
DOCSTRING_WIDTH = 110

REPORTS = {
    "check": "CheckReport",
    "diff": "DiffReport",
    "doctor": "DoctorReport",
    "kernels": "KernelList",
    "list": "ImageList",
    "size": "SizeReport",
}
# The reports that are sequences too, and the key of their rows.
LISTINGS = {"kernels": "kernels", "list": "images"}
# The class of the objects under each key. These names are promises, so none is made up here by rule.
RECORDS = {
    "accepted": "Finding",
    "changes": "Change",
    "compressing": "Compression",
    "dropping": "TargetRemoval",
    "duplicates": "Duplicate",
    "gaps": "Finding",
    "images": "Image",
    "kernel_findings": "KernelFinding",
    "kernels": "Kernel",
    "libraries": "Library",
    "packages": "Package",
    "problems": "Problem",
    "requirements": "Requirement",
    "rows": "SizeRow",
    "violations": "Finding",
}
SCALARS = {"boolean": "bool", "integer": "int", "null": "None", "number": "float", "string": "str"}
HEADER = '''"""The reports and their rows. Each field is a key of the program's JSON."""

# Written by scripts/make-python-types.py from docs/schemas. Do not edit.

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from ._records import Listing, Report
'''

# JSON Schema writes "any value" as true.
Schema = dict[str, Any] | bool


def docstring(text: str | None) -> str:
    if not text:
        return ""
    lines = textwrap.wrap(text.replace("\\", "\\\\").replace('"', '\\"'), DOCSTRING_WIDTH)
    return '    """' + "\n    ".join(lines) + '"""\n'


def holds_records(schema: Schema) -> bool:
    return isinstance(schema, dict) and ("properties" in schema or holds_records(schema.get("items", False)))


class Module:
    """The source of each class, in an order in which each follows those that it names."""

    def __init__(self) -> None:
        self.classes: dict[str, str] = {}

    def add_report(self, command: str) -> None:
        schema = json.loads((ROOT / f"docs/schemas/{command}.json").read_text())
        schema["description"] = f"What `fatbin {command}` answers."
        base, methods = "Report", ""
        if command in LISTINGS:
            key = LISTINGS[command]
            base = f"Listing[{RECORDS[key]}]"
            methods = f"\n    def _rows(self) -> list[{RECORDS[key]}]:\n        return self.{key}\n"
        self.add_class(REPORTS[command], f"({base})", schema, methods)

    def add_class(self, name: str, bases: str, schema: dict[str, Any], methods: str = "") -> None:
        source = f"@dataclass(frozen=True)\nclass {name}{bases}:\n{docstring(schema.get('description'))}"
        for key, value in schema["properties"].items():
            source += self.field(key, value)
        source += methods
        if self.classes.setdefault(name, source) != source:
            sys.exit(f"the schemas give {name} two shapes; name them apart in RECORDS")

    def field(self, key: str, schema: Schema) -> str:
        name = key.replace("-", "_") + ("_" if keyword.iskeyword(key) else "")
        source = f"    {name}: {self.annotation(key, schema)}"
        metadata = []
        if name != key:
            metadata.append(f'"key": "{key}"')
        if holds_records(schema):
            metadata.append(f'"record": {RECORDS[key]}')
        if metadata:
            source += f" = field(metadata={{{', '.join(metadata)}}})"
        return source + "\n" + docstring(schema.get("description") if isinstance(schema, dict) else None)

    def annotation(self, key: str, schema: Schema) -> str:
        if isinstance(schema, bool) or schema.keys() <= {"description"}:
            return "Any"
        if "const" in schema:
            return f"Literal[{schema['const']!r}]"
        if "enum" in schema:
            return f"Literal[{', '.join(map(repr, schema['enum']))}]"
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        return " | ".join(self.annotation_of_kind(key, schema, kind) for kind in kinds)

    def annotation_of_kind(self, key: str, schema: dict[str, Any], kind: str) -> str:
        if kind in SCALARS:
            return SCALARS[kind]
        if kind == "array":
            return f"list[{self.annotation(key, schema['items'])}]"
        if "properties" not in schema:
            return f"dict[str, {self.annotation(key, schema['additionalProperties'])}]"
        if key not in RECORDS:
            sys.exit(f"the objects under '{key}' have no class; name one in RECORDS")
        self.add_class(RECORDS[key], "", schema)
        return RECORDS[key]

    def source(self) -> str:
        names = sorted([*self.classes, "Report"])
        text = "\n".join([HEADER, f"__all__ = {names!r}", *self.classes.values()])
        command = ["ruff", "format", "--no-cache", "--stdin-filename", str(RESULTS)]
        return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()

    module = Module()
    for command in REPORTS:
        module.add_report(command)
    if not arguments.check:
        RESULTS.write_text(module.source())
    elif RESULTS.read_text() != module.source():
        sys.exit(f"{RESULTS.relative_to(ROOT)} differs from the schemas; run scripts/make-python-types.py")


if __name__ == "__main__":
    main()
