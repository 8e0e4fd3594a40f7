"""Brokers whose rules keep alerts from the rig, and one that drops it: a real Mosquitto on loopback."""

import json
import re
import signal
import socket
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import paho.mqtt.client as mqtt
import pytest
from support.running import append, device, edit, rig, run, wait_until
from support.servers import Broker, free_port

from rig.bench import alerts, probe
from rig.bench.bench import load_bench
from rig.bench.broker import BrokerError
from rig.capture import Stimulus
from rig.options import Options
from rig.paths.alerts import AlertPath
from rig.paths.injection import InjectionPath
from rig.paths.path import DirectPath
from rig.reports.mqtt import Publisher
from rig.runs.job import Progress

TOPIC = "home/118/alert"
GATE = "gates: [{name: raised, kind: alert, deadline_s: 0.2, why: Staff are called by the alert.}]\n"
CALL = Stimulus(np.zeros(9), calls_for_help=True)


def write_bench(port, more="probe: true"):
    alert = f"alert: {{topic: {TOPIC}, match: [event=help], settle_s: 0.1, {more}}}"
    Path("bench.yaml").write_text(f"name: ward\nmqtt: {{host: 127.0.0.1, port: {port}, {alert}}}\n")


@pytest.fixture(scope="module")
def port():
    with device() as served:
        yield served


@pytest.fixture
def ruled(plain_suite, tmp_path, monkeypatch, late_calls):
    """ruled(ACCESS) is a broker that gives the rig that access to the alert's topic, and others all."""
    monkeypatch.setenv("RIG_MQTT_USERNAME", "rig")
    monkeypatch.setattr(alerts, "PROBE_WAIT_S", 1)
    append("gates.yaml", GATE)
    late_calls(0)

    def write_rules(access):
        own = f"topic {access} {TOPIC}\n" if access else ""
        (tmp_path / "acl").write_text(f"topic readwrite #\nuser rig\ntopic readwrite cores3-rig/#\n{own}")

    @contextmanager
    def ruled(access, more="probe: true"):
        write_rules(access)
        with Broker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}\n") as broker:
            write_bench(broker.port, more)
            yield broker

    ruled.write_rules = write_rules
    return ruled


def doctor(port, code):
    out = rig("doctor", "--path", "inject", "--port", port, code=code).out
    return " ".join(out.split())


def calls(port, code, *more):
    return run("--path", "inject", "--port", port, "--only", "call", "--runs", 1, *more, code=code)


def test_the_doctor_proves_reception_with_a_probe_that_is_no_alert_and_is_not_kept(ruled, port):
    with ruled("readwrite") as broker:
        with broker.client() as (_, seen):
            assert "pass alerts a probe came back" in doctor(port, 0)
            [sent] = wait_until(lambda: seen)
        with broker.client() as (client, later):
            client.publish("marker", "", 1)
            assert [each.topic for each in wait_until(lambda: later)] == ["marker"]
    assert not alerts.matches(sent.payload.decode(), load_bench(Path()).settings.mqtt.alert)
    assert not any(word in sent.payload.lower() for word in (b"help", b"alert", b"event"))


def test_a_broker_that_grants_the_subscription_and_delivers_nothing_is_the_benchs_fault(ruled, port):
    with ruled("write"):
        assert "fail alerts" in doctor(port, 2)
        assert "delivers nothing" in calls(port, 2).out
        run("--path", "inject", "--port", port, "--only", "hum", code=2)  # or no false alert would be a pass


def test_an_account_with_no_access_at_all_does_not_get_the_firmware_blamed(ruled, port):
    with ruled(None):
        assert "warn alerts" in doctor(port, 0)
        done = calls(port, 2)
    assert done.gate("raised")["status"] == "unmeasured"
    assert "rules" in done.gate("raised")["summary"]


@pytest.mark.slow
def test_nor_does_a_soak_blame_it(ruled, port):
    with ruled(None):
        done = rig("soak", "--hours", 0.001, "--path", "inject", "--port", port, code=2)
    assert "Missed calls: 0 of 1" in done.out
    assert "rules" in done.out


def test_a_missing_alert_is_the_firmwares_where_reception_is_proven(ruled, port):
    with ruled("readwrite"):
        assert calls(port, 1).gate("raised")["status"] == "fail"


def answer_calls(monkeypatch, product, answered):
    """The product raises its alert for those of the first calls that `answered` says, and all later ones."""
    capture, answers = InjectionPath.capture, list(answered)

    def alerting(path, stimulus):
        if stimulus.calls_for_help and (not answers or answers.pop(0)):
            product.publish(TOPIC, json.dumps({"event": "help"}), 1).wait_for_publish()
        return capture(path, stimulus)

    monkeypatch.setattr(InjectionPath, "capture", alerting)


@pytest.mark.slow
def test_a_soak_counts_an_early_miss_once_a_later_alert_proves_reception(ruled, port, monkeypatch):
    words = ["--hours", 0.005, "--call-every", 1, "--path", "inject", "--port", port]
    with ruled("read") as broker, broker.client() as (product, _):
        answer_calls(monkeypatch, product, [False])
        assert "Missed calls: 1 of" in rig("soak", *words, code=1).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "status"), [("severity: warn", "warn"), ("slices: [non_speech]", "(pass|skipped)")]
)
def test_a_soak_heeds_an_alert_gates_severity_and_slices(ruled, port, keys, status):
    edit("gates.yaml", "kind: alert", f"kind: alert, {keys}")
    with ruled("readwrite"):
        done = rig("soak", "--hours", 0.001, "--path", "inject", "--port", port, code=0)
    assert re.search(f'Gate "raised", {status}', done.out)
    assert "Missed calls: 0 of 1" in done.out


@pytest.mark.parametrize(("answered", "code"), [((True, True), 0), ((False, True), 1)])
def test_on_a_read_only_account_the_products_own_alerts_prove_reception(
    ruled, port, monkeypatch, answered, code
):
    with ruled("read") as broker, broker.client() as (product, _):
        answer_calls(monkeypatch, product, answered)
        assert "warn alerts" in doctor(port, 0)
        gate = calls(port, code, "--help-runs", 2).gate("raised")
    assert gate["figures"]["missed"] == answered.count(False)


def test_by_default_nothing_is_sent_and_a_retained_message_is_proof(ruled, port):
    with ruled("readwrite", "") as broker, broker.client(TOPIC) as (client, seen):
        assert "warn alerts" in doctor(port, 0)
        calls(port, 2)
        client.publish(TOPIC, "online", 1, retain=True).wait_for_publish()
        assert "pass alerts" in doctor(port, 0)
        assert [each.payload for each in wait_until(lambda: seen)] == [b"online"]


def test_a_broker_without_mqtt_5_is_probed_all_the_same(ruled, port, monkeypatch):
    connect = probe.connect

    def older(*arguments, protocol):
        if protocol == mqtt.MQTTv5:
            raise BrokerError("Unsupported protocol version")
        return connect(*arguments, protocol=protocol)

    monkeypatch.setattr(probe, "connect", older)
    with ruled("readwrite"):
        assert "pass alerts" in doctor(port, 0)
    with ruled("read"):  # it acknowledges the probe, and drops it
        assert "warn alerts" in doctor(port, 0)


def test_access_that_is_taken_away_in_mid_run_makes_the_trial_invalid(ruled):
    with ruled("readwrite") as broker, closing(AlertPath(DirectPath(), load_bench(Path()), 0.1)) as path:
        assert path.capture(CALL).alert.reception_proven
        ruled.write_rules(None)
        broker._process.send_signal(signal.SIGHUP)
        assert wait_until(lambda: path.capture(CALL).problem) == "the MQTT broker stopped delivering alerts"


def test_a_broker_that_is_down_fails_the_doctor_only_where_a_gate_needs_it(plain_suite, port):
    write_bench(free_port())
    assert "warn alerts" in doctor(port, 0)
    append("gates.yaml", GATE)
    assert "fail alerts" in doctor(port, 2)


@pytest.mark.parametrize("broker_notices", [True, False])
def test_after_a_reconnection_the_bench_is_running_again_and_then_idle(plain_suite, tmp_path, broker_notices):
    def states():
        return [json.loads(each.payload)["state"] for each in seen]

    with Broker(tmp_path) as broker, broker.client("cores3-rig/ward/state") as (client, seen):
        write_bench(broker.port)
        with Publisher(load_bench(Path()), Options(), Progress()) as publisher:
            publisher.start(1, 0)
            with publisher._client.socket().dup() as old:  # which keeps the broker's end open
                old.shutdown(socket.SHUT_RDWR if broker_notices else socket.SHUT_RD)
                wait_until(lambda: states().count("running") == 2, 20)
        wait_until(lambda: "idle" in states())
        client.publish("cores3-rig/ward/state", json.dumps({"state": "end"}), 1)
        wait_until(lambda: "end" in states())
    assert states()[-3:] == ["running", "idle", "end"]


def test_a_run_that_ends_while_the_broker_is_away_still_leaves_idle(plain_suite, tmp_path):
    with Broker(tmp_path) as broker, broker.client("cores3-rig/ward/state") as (_, seen):
        write_bench(broker.port)
        with Publisher(load_bench(Path()), Options(), Progress()) as publisher:
            publisher.start(1, 0)
            publisher._client.socket().shutdown(socket.SHUT_RDWR)
            wait_until(lambda: len(seen) >= 2)
        wait_until(lambda: json.loads(seen[-1].payload)["state"] == "idle", 20)
