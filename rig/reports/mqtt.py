"""Bench state, progress and verdicts over MQTT. Only counts and names leave: no transcript and no audio."""

import json
import threading
import time
from datetime import UTC, datetime
from typing import Self

from paho.mqtt.client import Client

from rig.bench.bench import Bench
from rig.bench.broker import BrokerError, connect, deliver, disconnect
from rig.judging.report import Report
from rig.options import Options
from rig.runs.job import Progress

_PROGRESS_EVERY_S = 1.0


def _payload(**fields: object) -> str:
    return json.dumps({"format": 1, "time": datetime.now(UTC).isoformat(timespec="seconds"), **fields})


class Publisher(Progress):
    """Passes progress on to `inner`, and to the bench's broker if it has one.

    It connects only once the bench is held, so a job that is waiting never speaks for the bench.
    """

    def __init__(self, bench: Bench, options: Options, inner: Progress) -> None:
        self._bench, self._options, self._inner, self._published = bench, options, inner, False
        self._topic = bench.settings.mqtt and f"{bench.settings.mqtt.prefix}/{bench.settings.name}"
        self._partial = bool(options.only or options.shard or options.fault)
        self._job = {"path": options.path, "tier": options.tier, "purpose": options.purpose}
        self._client: Client | None = None
        self._trouble: str | None = None
        self._started, self._total, self._done, self._told_at = False, 0, 0, 0.0
        self._lock = threading.Lock()
        self._running = False

    def _connected(self) -> Client | None:
        def leave_will(client: Client) -> None:
            if self._started:
                will = json.dumps({"format": 1, "state": "lost", **self._job})
                client.will_set(f"{self._topic}/state", will, qos=1, retain=True)

        if self._topic and not self._client and not self._trouble:
            try:
                self._client = connect(self._bench, leave_will, on_reconnect=self._restate)
            except BrokerError as error:
                self._trouble = f"{error} Nothing was published."
        return self._client

    def _restate(self, client: Client) -> None:
        """The broker has published the last will, and retains it. This thread may not wait for an answer."""
        with self._lock:
            if self._running:
                client.publish(f"{self._topic}/state", _payload(state="running", **self._job), 1, retain=True)

    def say(self, line: str) -> None:
        self._inner.say(line)

    def finish(self) -> None:
        self._inner.finish()

    def start(self, total: int, done: int) -> None:
        self._inner.start(total, done)
        has_grown, self._started, self._running = self._started, True, True
        self._total, self._done = total, done
        if not has_grown and (client := self._connected()):
            deliver(client, f"{self._topic}/state", _payload(state="running", **self._job), retain=True)

    def advance(self) -> None:
        self._inner.advance()
        with self._lock:
            self._done += 1
            due = self._done == self._total or time.monotonic() > self._told_at + _PROGRESS_EVERY_S
            if self._client and due:
                self._told_at = time.monotonic()
                self._client.publish(f"{self._topic}/progress", _payload(done=self._done, total=self._total))

    def publish(self, report: Report) -> Report:
        """Returns the report, with a warning if the broker could not be told."""
        self._published, firmware = True, report.system and report.system.firmware
        payload = _payload(
            verdict=report.verdict,
            **self._job,
            partial=self._partial,
            firmware=firmware
            and firmware.model_dump(include={"project", "version", "elf_sha256", "virtual"}),
            **report.metrics.model_dump(include={"trials", "passed", "failed", "invalid", "wer", "hearing"}),
            hears=report.comparison and report.comparison.result,
            waived_calls=len(report.waived_calls),
            accepted_calls=len(report.accepted_calls),
            repeated_attempts=report.repeated_attempts,
            gates={gate.name: gate.status for gate in report.gates},
            findings=[finding.fault for finding in report.findings],
        )
        client = self._connected()
        if client and not deliver(client, f"{self._topic}/verdict", payload, retain=not self._partial):
            self._trouble = "The MQTT broker was lost, so the verdict was not published."
        return report.replaced(warnings=(*report.warnings, self._trouble)) if self._trouble else report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error and not self._published:
            self.publish(Report.stopped_by(self._options, error))
        with self._lock:
            self._running = False
        if self._client:
            if self._started:
                deliver(self._client, f"{self._topic}/state", _payload(state="idle"), retain=True)
            disconnect(self._client)
