"""`rig device`: the virtual device on a port, and the help alerts that it can raise as a product does."""

import json
import re
import sys
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

import numpy as np

from firmware_bridge import serve
from firmware_bridge.pipeline import PipelineNotFound
from firmware_bridge.relay import Relay
from firmware_bridge.rom_loader import Flashable
from firmware_bridge.stage import NO_SAMPLES, Stage
from rig.audio.samples import Samples
from rig.bench.bench import AlertSettings
from rig.bench.broker import connect, deliver
from rig.bench.devices import connect_software, read_faults, virtual_device
from rig.bench.soundcard import Microphone
from rig.errors import RigError
from rig.gates.suite import load_suite
from rig.privacy.quotes import message_of
from rig.runs.job import Job
from rig.scoring.phrases import has_phrase
from rig.text import Say


class _Listening:
    def __init__(self, heard: Callable[[Samples], None]) -> None:
        self._heard, self._pieces = heard, [NO_SAMPLES]

    def push(self, samples: Samples) -> Samples:
        self._pieces.append(samples)
        return samples

    def finish(self) -> Samples:
        threading.Thread(target=self._heard, args=(np.concatenate(self._pieces),), daemon=True).start()
        return NO_SAMPLES


def _payload(settings: AlertSettings) -> str:
    if whole := [wanted for wanted in settings.match if "=" not in wanted]:
        return whole[0]
    fields = {
        key.strip(): value.strip() for key, _, value in (each.partition("=") for each in settings.match)
    }
    return json.dumps(fields | {settings.id_key or "id": uuid.uuid4().hex})


def _alerting_stage(job: Job) -> Callable[[int], Stage]:
    """It transcribes the device's own output."""
    suite, bench = load_suite(job.root), job.load_bench()
    if not (settings := bench.settings.mqtt and bench.settings.mqtt.alert):
        raise RigError("--alert needs mqtt.host and mqtt.alert in bench.yaml.")
    whisper, language = suite.recogniser.whisper_for(suite.languages), suite.config.language
    client, recogniser = connect(bench), job.make_recogniser(whisper, 1, job.progress.say)
    recogniser.load()  # or the first alert would be late

    def heard(samples: Samples) -> None:
        text = recogniser.transcribe(samples, (), language).text
        if any(has_phrase(text, phrase, language) for phrase in suite.help_phrases):
            deliver(client, settings.topic, _payload(settings))

    return lambda _: _Listening(heard)


def _relay(job: Job, command: str, *, has_extras: bool) -> Relay:
    if has_extras or job.options.pipeline or read_faults(job.options):
        raise RigError(
            "--device serves the program as it is, so it takes no --pipeline, --fault, --mic or --alert",
            "To give it a fault, use `rig run --device` with --fault.",
        )
    connect_software(job.options).close()  # so that one that does not answer is refused now
    return Relay(command)


def serve_device(job: Job, listen: str, mic: str | None, *, alert: bool, announce: Say) -> None:
    """Until Ctrl-C. `announce` is given the port."""
    address = re.fullmatch(r"socket://(.+):(\d{1,5})", listen)
    if not (int(address[2]) < 65_536 if address else listen == "pty" and sys.platform != "win32"):
        raise RigError(f'--listen is "{listen}". Write socket://127.0.0.1:PORT, or pty (not on Windows).')
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        device: serve.Served
        if command := job.options.device:
            device = _relay(job, command, has_extras=bool(mic or alert))
        else:
            heard = (
                stack.enter_context(closing(Microphone(None if mic == "default" else mic))) if mic else None
            )
            listener = _alerting_stage(job) if alert else None
            device = virtual_device(job.options, heard.take if heard else None, listener)
        stack.callback((device := Flashable(device)).close)
        try:
            if address:
                serve.serve_socket(device, address[1], int(address[2]), announce)
            elif sys.platform != "win32":
                serve.serve_pty(device, announce)
        except OSError as error:
            raise RigError(f"Cannot listen on {listen}: {error.strerror}. Choose another port.") from None
        except PipelineNotFound as error:
            raise RigError(message_of(error)) from None
