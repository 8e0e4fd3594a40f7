"""A message on the alert's topic that is no alert. A broker's rules go by topic, so no other would do."""

import json
import queue
import secrets
from contextlib import suppress
from typing import Literal

import paho.mqtt.client as mqtt

from rig.bench.bench import Bench
from rig.bench.broker import TIMEOUT_S, BrokerError, connect, disconnect

Answer = Literal["accepted", "refused", "unknown"]


def new_probe() -> str:
    """No `match` can hold its random value, and it has none of an alert's fields or words."""
    return json.dumps({"cores3_rig_probe": secrets.token_hex(8)})


def send_probe(bench: Bench, topic: str, payload: str) -> Answer:
    """On a connection of its own, since some brokers drop a client that publishes where it may not."""
    for protocol in (mqtt.MQTTv5, mqtt.MQTTv311):
        with suppress(BrokerError):
            answer = _send(connect(bench, protocol=protocol), topic, payload)
            # Before version 5, a broker acknowledges what it refuses too.
            return answer if protocol == mqtt.MQTTv5 else "unknown"
    return "unknown"


def _send(client: mqtt.Client, topic: str, payload: str) -> Answer:
    refusals = queue.SimpleQueue[bool]()
    client.on_publish = lambda _client, _data, _id, code, _properties: refusals.put(code.is_failure)
    try:
        client.publish(topic, payload, qos=1)
        return "refused" if refusals.get(timeout=TIMEOUT_S) else "accepted"
    except queue.Empty:
        return "unknown"
    finally:
        disconnect(client)
