"""Watching the broker for the product's own help alert."""

import json
import threading
import time
from collections import deque

import paho.mqtt.client as mqtt

from rig.bench.bench import AlertSettings, Bench
from rig.bench.broker import TIMEOUT_S, BrokerError, connect, disconnect
from rig.bench.probe import new_probe, send_probe

PROBE_WAIT_S = 5
_REMEMBERED = 10_000


def _fields(payload: str) -> dict[str, str]:
    try:
        return {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in json.loads(payload).items()
        }
    except (ValueError, AttributeError, RecursionError):
        return {}


def matches(payload: str, settings: AlertSettings) -> bool:
    """Each `key=value` is a field of a JSON payload. Anything else is the whole payload."""
    fields, pairs = _fields(payload), [wanted.partition("=") for wanted in settings.match]
    return payload.strip() in settings.match or all(
        equals and fields.get(key.strip()) == value.strip() for key, equals, value in pairs
    )


class Watcher:
    def __init__(self, bench: Bench) -> None:
        assert bench.settings.mqtt
        assert bench.settings.mqtt.alert
        self.settings = bench.settings.mqtt.alert
        self.arrivals: deque[float] = deque(maxlen=_REMEMBERED)
        self.losses = 0
        self.has_received = False  # anything at all on the topic
        self.probe_came_back = False
        self._bench, self._may_probe = bench, self.settings.probe
        self._probe, self._probe_arrived = b"", threading.Event()
        self._ids: deque[str] = deque(maxlen=_REMEMBERED)
        self._granted = threading.Event()
        self._client = connect(bench, self._prepare)
        if not self.subscribed():
            self.close()
            raise BrokerError(
                f'The broker refuses a subscription to "{self.settings.topic}". Check its rules.'
            )

    def _prepare(self, client: mqtt.Client) -> None:
        client.on_message = lambda _client, _data, message: self._take(message)
        client.on_disconnect = lambda *_: setattr(self, "losses", self.losses + 1)
        client.on_subscribe = lambda _c, _d, _id, codes, _p: (
            None if codes[0].is_failure else self._granted.set()
        )

    def _take(self, message: mqtt.MQTTMessage) -> None:
        self.has_received = True
        if message.payload == self._probe:
            self._probe_arrived.set()
        payload = message.payload.decode(errors="replace")
        if message.retain or not matches(payload, self.settings):
            return
        if self.settings.id_key and (alert_id := _fields(payload).get(self.settings.id_key)) is not None:
            if alert_id in self._ids:
                return
            self._ids.append(alert_id)
        self.arrivals.append(time.monotonic())

    def subscribed(self) -> bool:
        """A round trip. Subscribing again is harmless, and mends a connection that was made anew."""
        self._granted.clear()
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            self._client.subscribe(self.settings.topic, qos=1)
            if self._granted.wait(1):
                return True
        return False

    def is_deaf(self) -> bool:
        """Whether a probe shows that nothing reaches the rig. Mosquitto grants what it then withholds."""
        if not self._may_probe:
            return False
        losses, probe = self.losses, new_probe()
        self._probe, self._probe_arrived = probe.encode(), threading.Event()
        answer = send_probe(self._bench, self.settings.topic, probe)
        if answer != "refused" and self._probe_arrived.wait(PROBE_WAIT_S):
            self.probe_came_back = True
            return False
        if self.probe_came_back or (answer == "accepted" and self.losses == losses):
            return True
        self._may_probe = False  # the account may be read-only, and then only the product can prove it
        return False

    def require_reception(self) -> None:
        self.subscribed()  # a retained message comes before the answer, and spares the topic a probe
        if not self.has_received and self.is_deaf():
            raise BrokerError(
                f'The broker grants a subscription to "{self.settings.topic}", and delivers nothing on it',
                "In its rules, let the account in RIG_MQTT_USERNAME read that topic.",
            )

    def close(self) -> None:
        disconnect(self._client)
