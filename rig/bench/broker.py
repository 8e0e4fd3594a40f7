"""A connection to the bench's MQTT broker."""

import os
import secrets
import threading
import time
from collections.abc import Callable

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from rig.bench.bench import Bench
from rig.errors import RigError

TIMEOUT_S = 5
_KEEPALIVE_S = 10
_QUEUED_MESSAGES = 100


class BrokerError(RigError):
    pass


def connect(
    bench: Bench,
    prepare: Callable[[mqtt.Client], None] = lambda _: None,
    *,
    on_reconnect: Callable[[mqtt.Client], None] = lambda _: None,
    protocol: MQTTProtocolVersion = mqtt.MQTTv311,
) -> mqtt.Client:
    """A client that the broker has accepted, with its thread running. `prepare` comes before connecting."""
    settings = bench.settings.mqtt
    assert settings, "nothing connects unless bench.yaml names a broker"
    secure = settings.tls or settings.ca_file is not None
    port = settings.port or (8883 if secure else 1883)
    # With the same id, a new connection ends the old one. Or else the old one's last will could come later.
    client = mqtt.Client(CallbackAPIVersion.VERSION2, f"rig{secrets.token_hex(10)}", protocol=protocol)
    answered, refusals = threading.Event(), []

    def on_connect(_client: object, _data: object, _flags: object, code: ReasonCode, _: object) -> None:
        if code.is_failure:
            refusals.append(f"{code}. Check RIG_MQTT_USERNAME and RIG_MQTT_PASSWORD")
        elif answered.is_set():
            on_reconnect(client)
        answered.set()

    client.on_connect, client.connect_timeout = on_connect, TIMEOUT_S
    client.max_queued_messages_set(_QUEUED_MESSAGES)
    client.reconnect_delay_set(1, 2)
    if user := os.environ.get("RIG_MQTT_USERNAME"):
        client.username_pw_set(user, os.environ.get("RIG_MQTT_PASSWORD"))
    prepare(client)
    try:
        if secure:
            client.tls_set(str(bench.folder / settings.ca_file) if settings.ca_file else None)
        client.connect(settings.host, port, _KEEPALIVE_S)
    except (OSError, ValueError) as error:
        refusals.append(f"{error}. Check mqtt in bench.yaml")
    else:
        client.loop_start()
        if not answered.wait(TIMEOUT_S):
            refusals.append("it gave no answer. Check mqtt.port and mqtt.tls in bench.yaml")
    if refusals:
        disconnect(client)
        raise BrokerError(f"Could not use the MQTT broker at {settings.host}:{port}: {refusals[0]}.")
    return client


def deliver(client: mqtt.Client, topic: str, payload: str, *, retain: bool = False) -> bool:
    """Whether the broker acknowledged it. A connection that is being made anew is waited for."""
    deadline = time.monotonic() + TIMEOUT_S
    while not client.is_connected() and time.monotonic() < deadline:
        time.sleep(0.02)
    try:
        sent = client.publish(topic, payload, qos=1, retain=retain)
        sent.wait_for_publish(TIMEOUT_S)  # returns in silence when it times out
        return sent.is_published()
    except (RuntimeError, ValueError):
        return False


def disconnect(client: mqtt.Client) -> None:
    client.disconnect()
    client.loop_stop()
