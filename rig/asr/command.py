"""Any program as the recogniser: a WAV in, and its words out."""

import time
import uuid
from contextlib import closing
from pathlib import Path

from firmware_bridge import shell
from firmware_bridge.child import Child, ChildFailed
from rig.asr.machine import cores
from rig.asr.own import OwnRecogniser
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity, RecogniserSettings
from rig.files import command_sha256


class Command(OwnRecogniser):
    """It runs in `root`. A file that it is given lies in `scratch` for as long as it runs."""

    def __init__(self, settings: RecogniserSettings, root: Path, scratch: Path) -> None:
        assert settings.command
        self._command, self._timeout_s = settings.command, settings.timeout_s
        self._root, self._scratch = root, scratch.resolve()
        facts = command_sha256(self._command, root), settings.version
        super().__init__(
            RecogniserIdentity.of_own(self._command, "a command", facts), settings.parallel or cores()
        )

    def _ask(self, wav: bytes, language: str) -> Transcript:
        command = self._command.replace("{language}", language)  # only ever letters
        if "{audio}" not in command:
            return self._run(command, wav)
        self._scratch.mkdir(parents=True, exist_ok=True)
        file = self._scratch / f"{uuid.uuid4().hex}.wav"
        try:
            file.touch(0o600)
            file.write_bytes(wav)
            return self._run(shell.fill(command, {"audio": str(file)}), b"")
        finally:
            file.unlink(missing_ok=True)

    def _run(self, command: str, given: bytes) -> Transcript:
        began = time.monotonic()
        try:
            with closing(Child(command, self._root, given)) as child:
                reply = child.answer(self._timeout_s, meanwhile=lambda: self._pause(0))
                return Transcript(reply.decode("utf-8-sig"), 0, time.monotonic() - began)
        except ChildFailed as failure:
            last_line = failure.errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise self._broken(str(failure), last_line) from None
        except UnicodeDecodeError:
            raise self._broken("printed something that is not UTF-8 text") from None
