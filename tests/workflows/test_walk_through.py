"""The commands of docs/field.md, as they are written."""

import re
import shlex
from pathlib import Path

import av
import numpy as np
import pytest
from support.running import REPOSITORY, pipeline, rig
from support.stand_in import HELP_CLIP, STARTER

from rig.audio.samples import RATE_HZ, read_wav
from rig.suite.fixtures import load_index


@pytest.mark.slow
def test_the_walk_through(plain_suite):
    night = np.pad(read_wav(STARTER / f"{HELP_CLIP}.wav"), (int(62.3 * RATE_HZ), 5 * RATE_HZ))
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
    out = [rig(*shlex.split(line, comments=True)[1:], code=int("# exits 1" in line)).out for line in lines]
    assert "First lost at loopback: the firmware." in out[1]
    assert "mended: It survives at" in out[4]
    assert {stone.id for stone in load_index(plain_suite).withdrawn} == {"room-118", "room-118-clatter"}
