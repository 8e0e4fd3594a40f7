"""Against a real Mosquitto on loopback."""

import json
import subprocess
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.needs import need_program
from support.rom_loader import make_app_image
from support.running import append, command, device, rig, run, started, wait_until
from support.servers import Broker, free_port

from rig.bench import alerts
from rig.bench.bench import AlertSettings, load_bench
from rig.capture import Capture, Stimulus
from rig.errors import RigError
from rig.paths.alerts import AlertPath
from rig.paths.path import DirectPath

ALERT = (
    "alert: {topic: home/118/alert, match: [event=help, room=118], id_key: id, settle_s: 0.15, probe: true}"
)
CALL, OTHER = Stimulus(np.zeros(9), calls_for_help=True), Stimulus(np.zeros(9))


def name(port, more=""):
    Path("bench.yaml").write_text(f"name: ward\nmqtt: {{host: 127.0.0.1, port: {port}, {more}}}\n")


@pytest.fixture
def broker(plain_suite, tmp_path):
    with Broker(tmp_path) as running:
        name(running.port, ALERT)
        yield running


def payloads(messages, topic):
    return [
        json.loads(message.payload) for message in messages if message.topic == f"cores3-rig/ward/{topic}"
    ]


def test_state_progress_and_verdict_are_published_and_no_words(broker):
    with broker.client() as (_, messages):
        run("--runs", 1, "--fault", "cut_end:2000", code=1)
        wait_until(lambda: len(payloads(messages, "state")) == 2)
    assert [each["state"] for each in payloads(messages, "state")] == ["running", "idle"]
    assert payloads(messages, "progress")[-1]["done"] == 4
    assert payloads(messages, "verdict")[0]["gates"]["help_phrase"] == "fail"
    assert not any(
        word in message.payload.lower() for message in messages for word in (b"floor", b"please", b"susan")
    )
    run("--pipeline", "./none", code=2)
    with broker.client() as (_, retained):
        wait_until(lambda: len(retained) == 2)
    assert (payloads(retained, "state")[0]["state"], payloads(retained, "verdict")[0]["verdict"]) == (
        "idle",
        "could_not_measure",
    )


def test_a_part_of_a_run_is_marked_and_leaves_the_benchs_verdict_standing(broker):
    run("--runs", 1, "--pipeline", "head -c 2000", code=1)
    with broker.client() as (_, messages):
        for part in (("--only", "hum"), ("--shard", "1/4"), ("--fault", "level:0.1")):
            run("--runs", 1, *part, code=0)
        wait_until(lambda: len(payloads(messages, "verdict")) == 4)
    found = [(each["verdict"], each["partial"]) for each in payloads(messages, "verdict")]
    assert found == [("fail", False), *[("pass", True)] * 3]
    with broker.client() as (_, retained):
        assert wait_until(lambda: payloads(retained, "verdict"))[0]["verdict"] == "fail"


def test_a_killed_run_leaves_its_last_will(broker):
    with broker.client() as (_, messages):
        with started(command("run", "--pipeline", "sleep 5")):
            wait_until(lambda: payloads(messages, "state"))
        assert wait_until(lambda: payloads(messages, "state")[1:])[0]["state"] == "lost"


def test_a_broker_that_is_down_warns_and_changes_no_verdict(plain_suite):
    name(free_port())
    assert "Warning: Could not use the MQTT broker" in run("--only", "hum", "--runs", 1, code=0).out


def test_tls_and_credentials_from_the_environment(plain_suite, tmp_path, monkeypatch):
    key, certificate, passwords = tmp_path / "key.pem", plain_suite / "ca.pem", tmp_path / "passwords"
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        "-subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [need_program("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    subprocess.run([need_program("mosquitto_passwd"), "-c", "-b", passwords, "bench", "secret"], check=True)
    monkeypatch.setenv("RIG_MQTT_USERNAME", "bench")
    with Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}\n") as broker:
        for settings, password, warning in (
            ("ca_file: ca.pem", "secret", ""),
            ("ca_file: ca.pem", "wrong", "Not authorized"),
            ("tls: true", "secret", "certificate"),
        ):
            name(broker.port, settings)
            monkeypatch.setenv("RIG_MQTT_PASSWORD", password)
            warnings = " ".join(run("--only", "hum", "--runs", 1, code=0).report["warnings"])
            assert warning in warnings if warning else not warnings


class Product(DirectPath):
    """Does the next of `acts` during each trial."""

    def __init__(self, *acts):
        self.acts = list(acts)

    def capture(self, stimulus):
        self.acts.pop(0)()
        return Capture("captured", stimulus.samples)


def watch(*acts):
    return closing(AlertPath(Product(*acts), load_bench(Path()), 0.3))


def alert(client, alert_id, topic="home/118/alert", room=118, **more):
    return lambda: client.publish(
        topic, json.dumps({"event": "help", "room": room, "id": alert_id}), 1, **more
    ).wait_for_publish()


def test_retained_duplicate_and_other_devices_messages_are_never_credited(broker):
    with broker.client() as (client, _):
        alert(client, "old", retain=True)()
        acts = (
            lambda: None,
            alert(client, 1),
            alert(client, 1),
            alert(client, 2, room=119),
            alert(client, 3, "home/119/alert"),
        )
        with watch(*acts) as path:
            found = [path.capture(stimulus).alert.after_s for stimulus in (OTHER, CALL, OTHER, OTHER, CALL)]
    assert [after_s is not None for after_s in found] == [False, True, False, False, False]


def test_an_alert_during_what_came_before_a_call_is_no_answer_to_it(broker):
    after_television = replace(CALL, before=np.zeros(9 * len(CALL.speech)))
    with broker.client() as (client, _), watch(lambda: (alert(client, 1)(), time.sleep(0.5))) as path:
        found = path.capture(after_television).alert
    assert (found.after_s, found.early_s < 0) == (None, True)


def test_an_alert_that_may_be_a_late_one_is_not_credited_to_the_next_call(broker):
    with (
        broker.client() as (client, _),
        watch(lambda: None, lambda: None, alert(client, 1), alert(client, 2)) as path,
    ):
        missed, quiet, doubtful, repeated = (path.capture(stimulus) for stimulus in (CALL, OTHER, CALL, CALL))
    assert missed.alert.after_s is quiet.alert.after_s is None
    assert doubtful.status == "invalid"
    assert repeated.alert.after_s is not None


def test_an_alert_just_past_the_deadline_belongs_to_its_own_call(broker):
    name(broker.port, ALERT.replace("0.15", "1"))
    with (
        broker.client() as (client, _),
        watch(threading.Timer(0.5, alert(client, 1)).start, lambda: None) as path,
    ):
        assert path.capture(CALL).alert.after_s > 0.3
        assert path.capture(OTHER).alert.after_s is None


def test_the_clock_starts_when_the_call_ends_and_not_when_its_capture_does(broker):
    class Lingering(DirectPath):
        def capture(self, stimulus):
            spoken_at = time.monotonic()
            time.sleep(0.5)
            alert(client, 1)()
            return Capture("captured", stimulus.samples, spoken_at=spoken_at)

    with broker.client() as (client, _), closing(AlertPath(Lingering(), load_bench(Path()), 0.3)) as path:
        assert path.capture(CALL).alert.after_s >= 0.5


def test_a_broker_lost_while_watching_is_could_not_measure(broker, monkeypatch):
    monkeypatch.setattr(alerts, "TIMEOUT_S", 0.5)
    with watch(broker.__exit__) as path:
        assert path.capture(OTHER).status == "invalid"
        with pytest.raises(RigError, match="broker is lost"):
            path.capture(CALL)


@pytest.mark.parametrize(
    ("payload", "match", "found"),
    [
        ("HELP", ["HELP"], True),
        ("NO HELP", ["HELP"], False),
        ('{"help": true}', ["help=true"], True),
        ('{"help": false}', ["help=true"], False),
        ("[1]", ["a=1"], False),
    ],
)
def test_a_payload_matches_whole_or_by_its_fields(payload, match, found):
    assert alerts.matches(payload, AlertSettings(topic="t", match=match)) == found


@pytest.mark.slow
def test_the_gate_passes_a_device_that_raises_alerts_and_fails_one_that_only_hears(broker, late_calls):
    late_calls(2)
    append(
        "gates.yaml",
        "gates: [{name: raised, kind: alert, deadline_s: 1, why: Staff are called by the alert.}]\n",
    )
    arguments = ("--path", "inject", "--only", "call", "--only", "toilet", "--runs", 1, "--port")
    with device("--alert") as port:
        assert run(*arguments, port, code=0).gate("raised")["figures"]["stream_in_time"] == 2
        Path("app.bin").write_bytes(make_app_image("nurse_call", "2.4", "11" * 32))
        append("gates.yaml", "quorum: {runs: 1, need: 1, help_runs: 1}\nqualification: {reliability: 4%}\n")
        rig("qualify", "app.bin", "--rehearsal", "--port", port, "--out", "q", code=0)
        page = Path("q/qualification.html").read_text("utf-8")
        assert "alert reached the broker for 1 of 1 call, at most" in page
        assert ("also came in 0 of 4 trials" in page, "no alert gate" in page) == (True, False)
    with device() as port:
        done = run(*arguments, port, code=1)
        assert (done.gate("help_phrase")["status"], done.gate("raised")["status"]) == ("pass", "fail")
        assert (
            "Missed calls: 1 of 1"
            in rig("soak", "--hours", 0.001, "--path", "inject", "--port", port, code=1).out
        )
        Path("bench.yaml").unlink()
        assert "bench.yaml needs mqtt" in run(*arguments, port, code=2).out
