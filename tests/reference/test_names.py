"""Names as c++filt and cu++filt print them, in a real library."""

import sys

from tools import FATBIN, ROOT, run


def test_a_demangled_name_finds_its_kernel_alone(nvjpeg):
    printed = run(sys.executable, ROOT / "scripts/check-names.py", FATBIN, nvjpeg["zstd"], 40).stdout.decode()
    assert printed.count("40 of 40") == 2
