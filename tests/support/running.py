"""Driving the rig as its users do."""

import contextlib
import io
import itertools
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil

from firmware_bridge import shell
from rig.cli import main
from support import stand_in
from support.needs import need_program

REPOSITORY = Path(__file__).parents[2]
CALL = stand_in.CLIPS[stand_in.HELP_CLIP]
MANIFEST = f"""\
id,audio,reference,speaker,slice,help_phrase,entities,intent,impact
toilet,{stand_in.STARTER}/everyday-03.wav,I need to go to the toilet.,a,everyday,,,toilet,L2
susan,{stand_in.STARTER}/everyday-05.wav,Can you call my daughter Susan?,b,family,,Susan,call_family,L1
light,{stand_in.STARTER}/everyday-09.wav,Please turn the light off.,a,everyday,,,comfort,L1
call,{stand_in.STARTER}/quiet_help-03.wav,"{CALL}",c,help,please help me,,help,L4
hum,{stand_in.STARTER}/non_speech-02.wav,,none,non_speech,,,,
"""
GATES = """\
downstream: {rules: intents.yaml}
gates:
  - {name: signal, kind: signal, why: Words hide a broken signal.}
  - {name: wer, kind: relative, tolerance: 1%, why: No worse than before.}
  - {name: invented, kind: no_new_failures, check: invented_text, why: Noise is not a request.}
  - {name: tasks, kind: asr_ifr, why: Requests have to work.}
"""
NO_BASELINE_GATES = "format: 1\n"


@dataclass
class Done:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def text(self):
        return self.out + self.err

    def __post_init__(self):
        file = self.folder / "report.json"
        self.report = json.loads(file.read_bytes()) if file.exists() else None

    def gate(self, name):
        return next(gate for gate in self.report["gates"] if gate["name"] == name)


def rig(*arguments, code=None, recogniser=stand_in.StandIn):
    """In this process, through the real entry point. `code` is the exit status that it must give."""
    words, out, err, before = list(map(str, arguments)), io.StringIO(), io.StringIO(), Path.cwd()
    with (
        mock.patch.object(sys, "argv", ["rig", *words]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main(recogniser)
        except SystemExit as ending:
            status = ending.code or 0
        finally:
            folder = Path(words[words.index("--out") + 1] if "--out" in words else ".").resolve()
            os.chdir(before)
    done = Done(status, out.getvalue(), err.getvalue(), folder)
    assert "A bug in the rig" not in done.text, done.text
    assert code is None or status == code, done.text
    return done


def run(*arguments, code=None, out="out", **more):
    return rig("run", *arguments, "--out", out, code=code, **more)


def command(*arguments):
    """`rig` with the stand-in recogniser, for a process of its own."""
    return [sys.executable, "-P", stand_in.__file__, *map(str, arguments)]


@contextlib.contextmanager
def started(words, **settings):
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings)
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.communicate()


@contextlib.contextmanager
def device(*arguments, **settings):
    """Yields the port of a `rig device`."""
    with started(command("device", *arguments), **settings) as process:
        port = process.stdout.readline().strip()
        assert port, process.stderr.read()
        yield port


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def pipeline(expression):
    """A command that gives out `expression` of `x`, the samples as an array of the standard library."""
    script = (
        "import sys,array;x=array.array('h',sys.stdin.buffer.read());"
        f"sys.stdout.buffer.write(array.array('h',{expression}))"
    )
    return shell.join([sys.executable, "-S", "-c", script])


def louder(times):
    """The options for a DSP that only has a gain. sox starts far sooner than Python."""
    return "--pipeline", f"{need_program('sox')} -D -t s16 -r 16k -c 1 - -t s16 - vol {times}"


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text, text
    Path(path).write_text(text.replace(old, new, 1), "utf-8")


def append(path, text):
    with Path(path).open("a", encoding="utf-8") as file:
        file.write(text)


def journal(folder="out"):
    path = Path(folder, "journal.jsonl")
    return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]] if path.exists() else []


def files_holding(words, folder="."):
    return [
        str(p)
        for p in Path(folder).rglob("*")
        if p.is_file() and words.lower().encode() in p.read_bytes().lower()
    ]


def killed_at(step, *arguments):
    """Whether the command, killed just before it renames or deletes for the nth time, got that far."""
    if not (child := os.fork()):
        steps = itertools.count()

        def counted(real):
            def call(path, *more, **named):
                if path.exists() and next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(path, *more, **named)

            return call

        Path.replace, Path.unlink = counted(Path.replace), counted(Path.unlink)
        try:
            rig(*arguments)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


def forget(fixture_id):
    """Takes a fixture's entry out of the index, as a person would. That leaves no tombstone."""
    head, *entries = (index := Path("fixtures/fixtures.yaml")).read_text().split("  - id: ")
    index.write_text("  - id: ".join([head, *(e for e in entries if not e.startswith(f"{fixture_id}\n"))]))
