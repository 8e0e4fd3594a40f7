"""What a release is made to do when it is pinned, and what the tests make today's rig do again."""

import json
from contextlib import contextmanager
from pathlib import Path

from support.running import wait_until

# Each stored run: its options, and the exit that it gave.
RUNS = {
    "passed": ("", 0),
    "lost-frames": ("--fault lost --only light", 1),
    "missed-call": ("--fault mute --only call", 1),
    "crashed": ("--fault crash --only light", 1),
    "conditions": ("--tier full --only light --seed 3", 0),
    "shard-1": ("--shard 1/2", 0),
    "shard-2": ("--shard 2/2", 0),
}

# Each JSON output: the command, and the file that it writes, or None if it prints.
OUTPUTS = {
    "report": ("run --tier full --out new", "new/report.json"),
    "report-failed": ("run --fault mute --only call --out new", "new/report.json"),
    "locate": ("locate call --runs 1 --fault mute --port no-board --out new", "new/locate.json"),
    "sweep": ("sweep call --runs 1 --values 0,-70 --out new", "new/sweep.json"),
    "soak": ("soak --hours 0.003 --call-every 5 --out new", "new/soak.json"),
    "proof": ("prove --repeats 1 --runs 1 --out new", "new/proof.json"),
    "compare": ("compare runs/passed runs/lost-frames --out new", "new/compare.json"),
    "trend": ("trend --json", None),
    "audit": ("audit runs/passed --json", None),
    "score": ("score pairs.csv --json", None),
}


@contextmanager
def published(broker):
    """Yields the last payload of each topic of the bench, which is whole once the block has ended."""
    payloads = {}
    with broker.client("care/ward/#") as (_, messages):
        yield payloads
        wait_until(lambda: any(b"idle" in message.payload for message in messages))
    payloads |= {message.topic: json.loads(message.payload) for message in messages}


def write_bench(port, broker_port):
    """Uses every key that needs no hardware."""
    Path("bench.yaml").write_text(
        f"""\
format: 1
name: ward
port: {port}
serial_number: 48:27:E2:00:0A:FF
power_cycle: "true"
timeout_s: 5
reconnect_s: 15
lag_s: 0.2
lock_wait_s: 60
speaker: {{device: room_speaker, channel: 1, noise_channel: 2, speech_db_spl: 60}}
reference_microphone: room_microphone
mqtt:
  host: 127.0.0.1
  port: {broker_port}
  tls: false
  prefix: care
  alert: {{topic: home/118/alert, match: [event=help], id_key: id, settle_s: 0.2}}
"""
    )
