"""The commands of docs/field.md, as they are written."""

import json
import re
import shlex
from pathlib import Path

import av
import numpy as np
import pytest
from support.running import REPOSITORY, pipeline, rig
from support.stand_in import HELP_CLIP, STARTER

from rig.asr.whisper import Whisper
from rig.audio.samples import RATE_HZ, read_wav
from rig.suite.fixtures import load_index


@pytest.mark.slow
def test_the_walk_through(plain_suite, whisper_models):
    night = np.pad(read_wav(STARTER / f"{HELP_CLIP}.wav"), (int(62.3 * RATE_HZ), 60 * RATE_HZ))
    with av.open("night.m4a", "w") as file:
        stream = file.add_stream("aac", rate=RATE_HZ, layout="mono")
        frame = av.AudioFrame.from_ndarray(night[None], format="s16", layout="mono")
        frame.sample_rate = RATE_HZ
        file.mux([*stream.encode(frame), *stream.encode()])
    for name, program in (("dsp", pipeline("[v*(abs(v)>1500) for v in x]")), ("mended-dsp", "cat")):
        Path(name).write_text(f"#!/bin/sh\n{program}\n")
        Path(name).chmod(0o755)
    Path("bench.yaml").write_text("port: no-board\n")
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/field.md").read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    # The stand-in knows only whole clips, so the search needs Whisper.
    found = rig(*shlex.split(lines[0])[1:], recogniser=Whisper, code=0).out
    first = json.loads(Path("search/locate.json").read_text())["candidates"][0]
    assert (62 <= first["start_s"] < first["end_s"] <= 68, "phrase lost" in found) == (True, True)
    out = [
        rig(*shlex.split(line, comments=True)[1:], code=int("# exits 1" in line)).out for line in lines[1:]
    ]
    assert not Path("search/locate.json").exists()  # the withdrawal took it
    assert "First lost at loopback: the firmware." in out[1]
    assert "mended: It survives at" in out[4]
    assert {stone.id for stone in load_index(plain_suite).withdrawn} == {"room-118", "room-118-clatter"}
