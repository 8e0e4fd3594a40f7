"""A team's commands, through the real shell of whichever system this is."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from support.programs import WINDOWS, script
from support.running import started, wait_until

from firmware_bridge import exits, shell
from firmware_bridge.board import Board
from firmware_bridge.child import Child
from firmware_bridge.pipeline import Pipeline, PipelineNotFound
from firmware_bridge.stage import DeviceCrash
from firmware_bridge.transport import ProcessTransport
from rig.asr.command import Command
from rig.asr.settings import RecogniserSettings
from rig.downstream.asking import Downstream
from rig.downstream.contract import DownstreamSettings
from rig.files import command_sha256
from rig.options import Options

EVERY_BYTE = np.arange(-32_768, 32_768, 3).astype(np.int16)  # with CR, LF and Ctrl-Z among them
ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"
SLEEPER = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
print(child.pid, flush=True)
"""


@pytest.fixture(autouse=True)
def _in_an_awkward_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "O'Brien & Søn (Łódź)").mkdir()
    monkeypatch.chdir(folder)


def output_of(command):
    with closing(Child(command)) as child:
        child.end_input()
        output = b"".join(iter(lambda: child.read(30), None))
        assert child.wait(30) == 0, child.take_errors()
    return output


def through(command):
    with closing(Pipeline(command, print)) as pipeline:
        return np.concatenate([pipeline.push(EVERY_BYTE), pipeline.finish()])


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_every_word_reaches_the_program_as_it_was():
    words = [
        "plain", "", "two words", "it's", "a&b|c<d>e^f", "(x86)", "C:\\Care home\\", "%PATH%", "50% off",
        "$HOME", 'say "hi" & go', 'back\\"slash', "Łódź", "a,b;c=d", "call*",
    ]  # fmt: skip
    assert json.loads(output_of(f"{script('show.py', ARGUMENTS)} {shell.join(words)}")) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"build\dsp.exe", r"build\dsp.exe"),
        ("C:\\Care home\\", '"C:\\Care home\\\\"'),
        ('"dsp 2.exe" -g', '"""dsp 2.exe"" -g"'),
        ("%PATH%", '"%"PATH"%"'),
    ],
)
def test_cmd_gets_double_quotes_and_no_variable(word, quoted):
    assert shell.quote_for_cmd(word) == quoted


def test_a_placeholder_is_one_argument_with_or_without_quotes_and_is_filled_once():
    command = script("show.py", ARGUMENTS) + """ {audio} "{audio}" '{sound}' {other}"""
    filled = shell.fill(command, {"audio": "a {sound}.wav", "sound": r"tv\1"})
    assert json.loads(output_of(filled)) == ["a {sound}.wav", "a {sound}.wav", r"tv\1", "{other}"]


def test_the_command_that_reproduces_a_run_is_read_back_by_the_shell():
    pipeline = shell.join([str(Path("my tools", "dsp.exe")), "--gain", "6"])
    line = Options(pipeline=pipeline, only=("call*",)).command()
    read_back = json.loads(output_of(script("show.py", ARGUMENTS) + line.removeprefix("rig")))
    assert read_back == ["run", "--only", "call*", "--pipeline", pipeline]


def test_a_pipeline_gets_and_gives_every_byte():
    command = script("my tools/copy.py", "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")
    assert np.array_equal(through(command), EVERY_BYTE)


@pytest.mark.parametrize("command", ["no-such-dsp --gain 6", "./dsp", shell.quote(str(Path("my tools/dsp")))])
def test_a_mistyped_pipeline_is_not_a_crash_of_the_firmware(command):
    with pytest.raises(PipelineNotFound, match="did not start"):
        through(command)


def test_a_pipeline_that_starts_and_exits_with_1_is_a_crash():
    with pytest.raises(DeviceCrash, match="exited with status 1"):
        through(script("my tools/fail.py", "raise SystemExit(1)"))


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("dsp -g 6", False), ("dsp.exe>log", False), ('"my tools/dsp" -g', False), ("cd build && x", False),
        ("dsp/g", False), ("dsq", True), ("./dsp", True), ("build/dsp.exe", True), ("my tools/dsp.exe", True),
        ("notes", True), ("'dsp'", True),
    ],
)  # fmt: skip
def test_the_program_is_looked_for_as_cmd_does(command, missing):
    for name in ("dsp.exe", "my tools/dsp.exe", "build/dsp.exe", "notes"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    assert shell.cmd_cannot_find(command, Path()) == missing


def test_windows_statuses_tell_a_crash_from_a_program_that_never_loaded():
    violation, no_dll, ctrl_c = 3_221_225_477, 3_221_225_781, 3_221_225_786
    assert [exits.crashed(each) for each in (violation, no_dll, ctrl_c)] == [True, False, False]
    assert [exits.never_started(each) for each in (violation, no_dll, ctrl_c)] == [False, True, False]
    assert "a DLL that it needs is missing" in exits.describe_exit(no_dll)


def test_a_real_crash_is_named():
    with closing(Child(script("crash.py", "import faulthandler; faulthandler._read_null()"))) as child:
        status = child.wait(30)
    assert exits.crashed(status)
    assert ("an access violation" if WINDOWS else "signal 11") in exits.describe_exit(status)


def test_closing_ends_what_a_finished_command_left_running():
    with closing(Child(script("leave.py", SLEEPER))) as child:
        pid = int(wait_until(lambda: child.read(1)))
        assert child.wait(30) == 0
        assert not is_gone(pid)
    wait_until(lambda: is_gone(pid), 10)


def test_a_rebuilt_program_has_another_identity():
    program = Path("Bob's", "dsp.exe" if WINDOWS else "dsp")
    program.parent.mkdir()
    hashes = set()
    for content in (b"one", b"two"):
        program.write_bytes(content)
        hashes.add(command_sha256(f'"{program.with_suffix("")}" -g 6', Path()))
    assert len(hashes) == 2


def test_a_recogniser_in_python_is_given_its_file_and_may_print_any_letter():
    command = script("hear.py", "import os, sys; print('Zażółć café', os.path.getsize(sys.argv[1]))")
    recogniser = Command(RecogniserSettings(command=f"{command} {{audio}}"), Path(), Path("100% scratch"))
    assert recogniser.transcribe(np.zeros(2_000, np.int16)).text == "Zażółć café 4044"
    assert list(Path("100% scratch").iterdir()) == []


def test_a_downstream_in_python_reads_any_letter():
    command = script("ask.py", "import json; print(json.dumps({'intent': input()}))")
    Path("team.py").write_text("def ask(text): return {'intent': text}", "utf-8")
    for settings in (DownstreamSettings(command=command), DownstreamSettings(callable="team:ask")):
        with closing(Downstream(settings, Path())) as downstream:
            assert downstream.answer("call Zoë", private=False).intent == "call Zoë"


def test_the_virtual_device_speaks_on_standard_input_and_output():
    command = shell.join([sys.executable, "-m", "firmware_bridge"])
    with closing(Board(lambda console: ProcessTransport(command, console), timeout_s=30)) as board:
        assert np.array_equal(board.run(lambda link: link.inject(EVERY_BYTE)), EVERY_BYTE)
    assert subprocess.run(command, shell=True, input=b"", timeout=30).returncode == 0


if WINDOWS:

    def test_status_1_for_a_missing_program_is_no_crash():
        with pytest.raises(PipelineNotFound):
            through("no-such-dsp & exit 1")  # Windows' cmd.exe gives 1 by itself, and Wine's 9009

    def test_nothing_outlives_a_rig_that_is_killed():
        command = script("leave.py", SLEEPER)
        rig = f"from firmware_bridge import child; import time; child.start({command!r}); time.sleep(600)"
        with started([sys.executable, "-c", rig]) as process:
            pid = int(process.stdout.readline())
            process.kill()
            wait_until(lambda: is_gone(pid), 10)
