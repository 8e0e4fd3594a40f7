"""Events from a pipeline's stderr, and a native build behind `rig device`."""

import sys
from contextlib import closing

import numpy as np
import pytest
from support.native import build_native
from support.peer import C_DIR
from support.running import device, rig, run

from firmware_bridge import shell
from firmware_bridge.pipeline import Pipeline
from firmware_bridge.stage import DeviceCrash

LENGTH = 160_000


def events_of(script):
    found, command = [], shell.join([sys.executable, "-S", "-c", f"import sys\n{script}"])
    with closing(Pipeline(command, lambda _: None, lambda *event: found.append(event))) as pipeline:
        pipeline.push(np.zeros(LENGTH, np.int16))
        pipeline.finish()
    return found


def test_a_line_on_stderr_is_an_event_at_its_sample_and_no_other_line_is():
    lines = (
        "rig-event help 900\r\nsaw rig-event no\nrig-event\n rig-event lights on\t80.0\nrig-event far 999999"
    )
    assert events_of(f"sys.stderr.write({lines!r})") == [("lights on", 80), ("help", 900), ("far", LENGTH)]


def test_with_no_sample_an_event_is_where_the_output_has_got_to():
    script = (
        "for n in range(1000):\n sys.stdout.buffer.write(sys.stdin.buffer.read(320))\n"
        " if n % 250 == 100: print('rig-event help', file=sys.stderr)"
    )
    assert [at for _, at in events_of(script)] == pytest.approx([16_000, 56_000, 96_000, 136_000], abs=8_192)
    assert events_of("sys.stdin.buffer.read(); print('rig-event help', file=sys.stderr)") == [
        ("help", LENGTH)
    ]


def test_a_flood_of_events_is_a_crash():
    with pytest.raises(DeviceCrash, match="raised over 50,000 events"):
        events_of("sys.stderr.write('rig-event a\\n' * 200_000)")


@pytest.mark.slow
def test_rig_device_serves_a_native_build_and_starts_it_again_after_a_crash(plain_suite, tmp_path):
    program = build_native(tmp_path / "built", pipeline=C_DIR / "scripted_pipeline.c")
    inject = ("--path", "inject", "--only", "light", "--runs", 2, "--port")
    with device("--device", program) as port:
        assert run(*inject, port, code=0).report["system"]["firmware"]["board"] == "native"
    with device("--device", f"CRASH_MS=40000 {program}") as port:
        done = run(*inject[:-3], "--runs", 9, "--port", port, code=1)
    assert ("signal 6" in done.out, done.gate("device")["status"]) == (True, "fail")
    assert (
        "takes no --pipeline, --fault" in rig("device", "--device", program, "--fault", "mute", code=2).text
    )
    assert "Could not reach" in rig("device", "--device", "no-such-program", code=2).text


def test_a_slow_pipeline_keeps_up_with_a_long_stream_and_does_not_leave_it_all_to_the_end():
    script = "import os, time\nwhile data := os.read(0, 4096): time.sleep(0.002); os.write(1, data)"
    with closing(Pipeline(shell.join([sys.executable, "-S", "-c", script]), lambda _: None)) as pipeline:
        early = sum(len(pipeline.push(np.ones(1_000, np.int16))) for _ in range(400))
        assert (early > 200_000, early + len(pipeline.finish())) == (True, 400_000)
