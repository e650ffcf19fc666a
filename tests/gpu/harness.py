"""What the scripts of this directory share: running a program, and running their checks."""

import os
import subprocess
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def run(*command: object, **options: Any) -> str:
    """The output of a command that must succeed."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, (command, result.returncode, result.stdout[-1500:], result.stderr[-1500:])
    return str(result.stdout)


def run_checks(namespace: Mapping[str, Any], files: Mapping[str, str] | None = None) -> int:
    """Calls each `check_` function in a new directory that holds `files`, and gives the exit status."""
    checks = [value for name, value in namespace.items() if name.startswith("check_")]
    assert checks, "there is nothing to check"
    failed = 0
    for check in checks:
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            for name, text in (files or {}).items():
                Path(name).write_text(text)
            try:
                check()
                print(f"ok {check.__name__}", flush=True)
            except Exception:
                failed += 1
                print(f"FAILED {check.__name__}\n{traceback.format_exc()}", flush=True)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return int(failed > 0)
