"""`python -m fatbinkit` is the `fatbin` program, for where its directory is not on PATH."""

import os
import subprocess
import sys

from . import ProgramNotFoundError, find_program

ERROR_STATUS = 2


def main() -> int:
    try:
        program = str(find_program())
    except ProgramNotFoundError as error:
        print(f"error: {error}", file=sys.stderr)
        return ERROR_STATUS
    command = [program, *sys.argv[1:]]
    if sys.platform == "win32":
        # There, exec starts a new process and does not wait for it.
        return subprocess.call(command)
    os.execv(program, command)


if __name__ == "__main__":
    sys.exit(main())
