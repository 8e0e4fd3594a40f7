"""Pin a release: have that commit store one of everything, with Whisper, in a new folder beside this file.

    PYTHONPATH=tests .venv/bin/python -m released.pin COMMIT

The hardware paths run against the virtual device, a sound server, a broker and a ROM loader in software.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import soundfile
from released.scenario import OUTPUTS, RUNS, published, write_bench
from support.rom_loader import make_app_image
from support.running import REPOSITORY, started
from support.servers import Broker

from rig.files import cache_dir
from tools.sound_server import sound_server

HERE = Path(__file__).parent
MANIFEST = """\
id,audio,reference,speaker,slice,help_phrase,entities,intent,impact,synthetic,restricted,consent_expires
call,quiet_help-03.wav,"I am on the floor, please help me, I cannot get up.",a,help,please help me,,help,L4,yes,,
light,everyday-09.wav,Please turn the light off.,b,everyday,,,comfort,L1,yes,,2999-12-31
susan,everyday-05.wav,Can you call my daughter Susan?,c,family,,Susan,call_family,L1,yes,yes,
garden,everyday-03.wav,I need to go to the garden now.,a,mislabelled,,,,,yes,,
hum,non_speech-02.wav,,none,non_speech,,,,,yes,,
gone,non_speech-03.wav,,none,non_speech,,,,,yes,,
"""  # noqa: E501
GATES = """\
format: 1
recogniser: {model: openai/whisper-base.en, window: short, instruction_set: auto}
quorum: {runs: 1, need: 1, help_runs: 2}
help_phrases: [call an ambulance]
downstream: {rules: intents.yaml, version: "1", timeout_s: 30}
audit: {training: [pairs.csv], field_audio: fixtures, locked: false, budget: 10}
qualification: {reliability: 20%}
conditions:
  - {name: day_room, slices: everyday, tiers: full, paths: loopback, noise: clatter, snr_db: 25, rt60_s: 0.3}
  - {name: phone, slices: everyday, tiers: full, paths: loopback, telephone: true, speed: 0.9, level_db: -3}
  - {name: hall, slices: everyday, tiers: full, paths: loopback, impulse_response: hall.wav,
     noise: fixtures/hum.wav, snr_db: 25}
gates:
  - {name: stays_up, kind: device, why: A crash hears nobody.}
  - {name: calls, kind: help_phrase, why: A call has to be heard.}
  - {name: no_false_calls, kind: false_help, why: False calls get ignored.}
  - {name: each_clip, kind: quorum, why: Each clip has to be heard.}
  - {name: signal, kind: signal, tolerances: {level_db: 2}, why: Words hide a broken signal.}
  - {name: wer_change, kind: relative, tolerance: 1%, why: No worse than before.}
  - {name: wer_limit, kind: ceiling, max_wer: 10%, slices: [everyday], severity: block, why: Steps add up.}
  - {name: invented, kind: no_new_failures, check: invented_text, why: Noise is no request.}
  - {name: english, kind: no_new_failures, check: non_english, why: Staff read English.}
  - {name: urgent, kind: must_pass, clips: [{fixture: call, phrases: [floor]}], why: It says how fast to come.}
  - {name: tasks, kind: asr_ifr, tolerance: 2%, why: Requests have to work.}
  - {name: prompt, kind: latency, max_p95_s: 60, severity: warn, why: Nobody waits for long.}
  - {name: raised, kind: alert, deadline_s: 3, tiers: [smoke], why: The alert is what calls staff.}
"""  # noqa: E501
PAIRS = """\
id,reference,hypothesis,condition,help_phrase,entities,text_control_pass,audio_task_success,impact_level,expected_entities_json,predicted_entities_json
a,I need help in room 4,I need health in room four,tv,need help,room 4,1,0,L4,"{""room"": [4]}",{}
"""
BOARD = """
import time
from firmware_bridge.serve import serve_stream
from firmware_bridge.virtual import Build, VirtualDevice
from sound_input import Microphone
from support.rom_loader import RomLoader, flashed_identity, loader_on_socket

microphone = Microphone("room_microphone")

def application(connection, flash):
    device = VirtualDevice(build=Build(*flashed_identity(flash)), microphone=microphone.take)
    serve_stream(device, connection.fileno(), connection.fileno())

with loader_on_socket(RomLoader(), application) as port:
    print(port, flush=True)
    time.sleep(600)
"""


def rig(line, *codes):
    done = subprocess.run([sys.executable, "-m", "rig", *shlex.split(line)], capture_output=True, text=True)
    assert done.returncode in (codes or (0,)), f"rig {line}\n{done.stdout}{done.stderr}"
    return done.stdout


@contextmanager
def serving(*words):
    with started([sys.executable, *words]) as process:
        yield process.stdout.readline().strip()


def make_suite(source):
    (source / "fixtures/pin.csv").write_text(MANIFEST)
    rig("init . --empty")
    rig(f"fixtures import {source}/fixtures/pin.csv --consent 'none needed: synthetic speech'")
    rig("fixtures waive garden --why 'Its reference is wrong on purpose'")
    rig("fixtures withdraw gone --why 'Withdrawn on purpose'")
    shutil.copy(source / "intents.yaml", ".")
    Path("gates.yaml").write_text(GATES)
    Path("pairs.csv").write_text(PAIRS)
    soundfile.write("hall.wav", np.array([0.9, *[0] * 159, 0.3, *[0] * 319, -0.1]), 16_000)
    rig("baseline update --reason 'the release'")
    rig(
        f"fixtures add {source}/fixtures/everyday-09.wav --start 0.01 --id lamp --slice mislabelled "
        "--text 'Please turn the lamp off.' --speaker b --synthetic --consent 'none needed'"
    )
    rig("baseline extend --accept-hard --reason 'a clip that is always misheard'")


def store_runs():
    for name, (options, code) in RUNS.items():
        rig(f"run {options} --out runs/{name} --decision {name}", code)
    # It stops at the fourth trial, since the shell cannot find the command.
    Path("dsp.sh").write_text(
        "#!/bin/sh\necho >> streams\n[ -e go ] || [ $(wc -l < streams) -le 3 ] || exit 127\ncat\n"
    )
    Path("dsp.sh").chmod(0o755)
    rig("run --pipeline ./dsp.sh --out runs/unfinished", 2)
    Path("streams").unlink()


def store_bench(source, work, outputs):
    with sound_server() as variables, Broker(work) as broker:
        os.environ.update(variables)
        write_bench("no-board", broker.port)
        rig("calibrate --reading 63 --distance 2")
        with serving("-m", "rig", "device", "--mic", "room_microphone", "--alert") as port:
            for path in ("inject", "acoustic"):
                rig(f"baseline update --path {path} --port {port} --accept-hard --reason 'the release'")
            with published(broker) as payloads:
                rig(f"run --path inject --port {port} --out runs/alerts")
        (outputs / "mqtt.json").write_text(json.dumps(payloads, indent=1) + "\n")
        (work / "app.bin").write_bytes(make_app_image("nurse_call", "2.4", bytes(range(32))))
        module = next((source / "rig").rglob("soundcard.py")).relative_to(source).with_suffix("")
        with serving("-c", BOARD.replace("sound_input", ".".join(module.parts))) as port:
            rig(f"qualify {work}/app.bin --rehearsal --port {port} --out {work}/qualified")
    shutil.copy(work / "qualified/rehearsal.zip", outputs.parent)


def store_outputs(outputs):
    for name, (line, file) in OUTPUTS.items():
        printed = rig(line, 0, 1)
        (outputs / f"{name}.json").write_text(Path(file).read_text() if file else printed)
        shutil.rmtree("new", ignore_errors=True)


def pin(commit, work):
    source, target = work / "source", work / commit
    for folder in (source, target / "suite", target / "outputs"):
        folder.mkdir(parents=True)
    archive = ["git", "-C", REPOSITORY, "archive", commit]
    subprocess.run(["tar", "-xC", source], input=subprocess.check_output(archive), check=True)
    subprocess.run([*archive, "-o", target / "firmware_bridge.tar.gz", "firmware_bridge"], check=True)
    (work / "cache").mkdir()
    (work / "cache/models").symlink_to(cache_dir() / "models")
    os.environ.update(PYTHONPATH=f"{source}{os.pathsep}{HERE.parent}", RIG_CACHE=str(work / "cache"))
    (target / "surface.txt").write_bytes(subprocess.check_output([sys.executable, HERE / "surface.py"]))
    with chdir(target / "suite"):
        make_suite(source)
        store_runs()
        store_bench(source, work, target / "outputs")
        store_outputs(target / "outputs")
    for folder in target.glob("suite/runs/*-baseline-*"):  # large, and of the same form as the other runs
        shutil.rmtree(folder)
    # Locks hold nothing, the list of run folders holds this machine's paths, and one page is enough.
    pages = [page for page in target.rglob("report.html") if page.parent.name != "crashed"]
    for path in [*target.rglob("*.lock"), *target.rglob("run-folders.txt"), *pages]:
        path.unlink()
    shutil.copytree(target, HERE / commit)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        pin(sys.argv[1], Path(folder))
