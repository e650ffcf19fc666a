"""The pager, on a pseudo-terminal."""

import fcntl
import json
import os
import pty
import re
import select
import shutil
import struct
import subprocess
import termios

import pytest
from recipes import write, write_script
from tools import FATBIN, FIXTURES, run

ROWS, COLUMNS = 24, 80
# Long enough for a hang, and for nothing else.
PATIENCE = 60
RECORDER = "cat > paged; echo CLOSED"
SPINNER = re.compile(r"\d+s +reading")


def ptx(count):
    entries = "".join(f".entry kernel_{number}() {{ ret; }}\n" for number in range(count))
    return f".version 8.0\n.target sm_80\n{entries}"


def names(count):
    return "".join(f"kernel_{number}\n" for number in range(count))


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count in (3, ROWS - 1, ROWS, 100, 20_000):
        write(tmp_path / f"{count}.ptx", ptx(count))


class Terminal:
    """fatbin, with a terminal of its own for each stream that is not redirected."""

    def __init__(self, line, streams=None, **variables):
        self.keyboard, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        variables = {"PATH": os.defpath, "TERM": "xterm", "NO_COLOR": "1", "PAGER": RECORDER, **variables}
        self.process = subprocess.Popen(
            # A job in the background would inherit a Ctrl-C that is ignored.
            ["/usr/bin/env", "--default-signal", shutil.which("setsid"), "--ctty", FATBIN, *line.split()],
            env={name: value for name, value in variables.items() if value is not None},
            **{"stdin": device, "stdout": device, "stderr": device, **(streams or {})},
        )
        os.close(device)
        self.received = b""

    @property
    def screen(self):
        return self.received.decode(errors="replace").replace("\r\n", "\n")

    def receive(self):
        assert select.select([self.keyboard], [], [], PATIENCE)[0], self.screen
        try:
            more = os.read(self.keyboard, 1 << 16)
        except OSError:  # Linux's way to say that the other side is closed.
            return False
        self.received += more
        return bool(more)

    def wait_for(self, pattern):
        while not re.search(pattern, self.screen):
            assert self.receive(), self.screen

    def press(self, keys):
        os.write(self.keyboard, keys.encode())

    def finish(self, status=0):
        while self.receive():
            pass
        os.close(self.keyboard)
        assert self.process.wait(PATIENCE) == status, self.screen
        # On a busy machine, any command may take long enough for the spinner.
        return self.screen if "\x1b[2K" not in self.screen else re.sub(r"[^\n]*\x1b\[2K", "", self.screen)


def paged():
    with open("paged") as file:
        return file.read()


def test_the_pager_opens_once_the_output_leaves_no_row_for_the_prompt():
    assert Terminal(f"kernels {ROWS - 1}.ptx --names").finish() == names(ROWS - 1)
    assert Terminal(f"kernels {ROWS}.ptx --names").finish() == "CLOSED\n"
    assert paged() == names(ROWS)


def test_lines_that_wrap_count_for_their_rows(tmp_path):
    write(tmp_path / "wide.ptx", ptx(1).replace("kernel_0", "k" * ROWS * COLUMNS))
    assert Terminal("kernels wide.ptx --names").finish() == "CLOSED\n"


@pytest.mark.parametrize(
    ("flag", "variables"),
    [
        ("--no-pager", {"FATBIN_PAGER": RECORDER}),
        ("", {"FATBIN_PAGER": ""}),
        ("", {"FATBIN_PAGER": "cat"}),
        ("", {"PAGER": ""}),
        ("", {"CI": "true"}),
        ("", {"TERM": "dumb"}),
        ("", {"PAGER": None, "PATH": "/nowhere"}),
    ],
)
def test_without_a_pager_the_terminal_gets_everything(flag, variables):
    assert Terminal(f"kernels 100.ptx --names {flag}", **variables).finish() == names(100)


def test_fatbins_own_variable_comes_first():
    assert Terminal("kernels 100.ptx --names", FATBIN_PAGER="wc -l", CI="true").finish() == "100\n"


def test_json_is_paged_on_a_terminal_and_not_on_its_way_elsewhere():
    assert Terminal("kernels 100.ptx --json").finish() == "CLOSED\n"
    terminal = Terminal("kernels 100.ptx --json", {"stdout": subprocess.PIPE})
    assert json.load(terminal.process.stdout) == json.loads(paged())
    assert terminal.finish() == ""


def test_the_stand_in_modes_are_not_paged():
    line = f"cuobjdump -elf {FIXTURES / 'a.o'}"
    screen = Terminal(line).finish()
    assert screen.count("\n") > ROWS
    assert screen.split() == run(FATBIN, *line.split()).stdout.decode().split()


def test_a_message_keeps_its_place_among_short_results():
    screen = Terminal("disasm --ptx --name ^kernel_0$ 3.ptx missing.so 100.ptx").finish(2)
    assert re.search(r"(?s)3\.ptx.*error: missing\.so.*100\.ptx", screen)


@pytest.mark.parametrize("paths", ["100.ptx missing.so", "3.ptx missing.so 100.ptx"])
def test_messages_come_after_the_pager_and_the_status_is_fatbins(paths):
    screen = Terminal(f"disasm --ptx --lines {paths}").finish(2)
    assert re.fullmatch(r"CLOSED\nerror: missing\.so: .*\nnote: no line information .*\n", screen)
    assert "kernel_99" in paged()
    assert "missing.so" not in paged()


def test_messages_that_are_redirected_stay_so():
    terminal = Terminal("disasm --ptx 100.ptx missing.so", {"stderr": subprocess.PIPE})
    assert terminal.finish(2) == "CLOSED\n"
    assert terminal.process.stderr.read().startswith(b"error: missing.so")


def test_quitting_early_is_no_error_and_hides_no_failure():
    assert Terminal("kernels 20000.ptx --names", PAGER="head -n 2").finish() == names(2)
    assert Terminal("check 100.ptx --arch 7.0,7.5,8.0,9.0 --json", PAGER="true").finish(1) == ""


@pytest.mark.parametrize("count", [100, 20_000])
@pytest.mark.parametrize("pager", ["no-such-pager", "false"])
def test_a_pager_that_is_missing_or_fails_loses_nothing(pager, count):
    screen = Terminal(f"kernels {count}.ptx --names", PAGER=pager).finish()
    warning = re.search(rf"warning: the pager '{pager}' failed .*\n", screen)
    assert screen.replace(warning[0], "").endswith(names(count))


def test_the_spinner_runs_until_the_pager_opens(tmp_path):
    os.mkfifo("slow")
    terminal = Terminal("disasm --ptx 3.ptx slow", PAGER="echo OPENED; sleep 0.5; cat > paged")
    terminal.wait_for(SPINNER)
    write(tmp_path / "slow", ptx(100))
    terminal.finish()
    assert terminal.screen.endswith("\x1b[2KOPENED\n")


def test_ctrl_c_is_left_to_the_pager(tmp_path):
    pager = write_script(tmp_path / "pager", "trap 'echo CAUGHT' INT; cat > paged; echo READY; read _ < /dev/tty")
    terminal = Terminal("kernels 100.ptx --names", PAGER=f"exec {pager}")
    terminal.wait_for("READY")
    terminal.press("\x03")
    terminal.wait_for("CAUGHT")
    terminal.press("\n")
    terminal.finish()


@pytest.mark.skipif(not shutil.which("less", path=os.defpath), reason="less is not installed")
def test_less_is_the_default_and_shows_colours():
    terminal = Terminal("disasm --ptx 20000.ptx", PAGER=None, NO_COLOR=None, LESS="-i")
    terminal.wait_for(r"\n:")
    assert "\x1b[1m// kernel_0" in terminal.screen
    terminal.press("q")
    assert "kernel_99" not in terminal.finish()
