"""Asking a downstream, be it rules, a command or a Python function."""

import hashlib
import sys
import threading
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError

from firmware_bridge import shell
from firmware_bridge.child import Child, ChildFailed
from rig import yamlfile
from rig.downstream.contract import Answer, DownstreamSettings
from rig.downstream.rules import Rules
from rig.errors import RigError
from rig.files import command_sha256
from rig.privacy.keys import quotable
from rig.scoring.language import ENGLISH


class Downstream:
    """Each distinct text is asked once, so equal texts can never be attributed differently."""

    def __init__(self, settings: DownstreamSettings, root: Path) -> None:
        self._settings, self._root = settings, root
        self._answers: dict[tuple[str, str], Answer] = {}
        self._lock = threading.Lock()
        self._quotes = True
        self._rules: Rules | None = None
        self._host: Child | None = None
        self._name = settings.rules or settings.command or settings.callable or ""
        if settings.rules:
            self._rules = yamlfile.load(root / settings.rules, Rules)[0]
            content = self._rules.model_dump_json()
        elif settings.command:
            content = command_sha256(settings.command, root)
        else:
            words = [sys.executable, "-P", str(Path(__file__).with_name("host.py")), self._name]
            self._host = Child(shell.join(words), root)
            try:
                content = self._read(self._host).decode().strip()  # the hash of its module
            except BaseException:
                self.close()
                raise
        self.identity = (
            f"{self._name} ({hashlib.sha256((content + settings.version).encode()).hexdigest()[:12]})"
        )

    def answer(self, text: str, language: str = ENGLISH, *, private: bool) -> Answer:
        """An error quotes the downstream, unless that might repeat `private` text."""
        with self._lock:
            self._quotes = self._quotes and not private
            if (text, language) not in self._answers:
                self._answers[text, language] = self._ask(text, language)
            return self._answers[text, language]

    def close(self) -> None:
        if self._host:
            self._host.close()

    def _ask(self, text: str, language: str) -> Answer:
        if self._rules:
            return self._rules.answer(text, language)
        line = " ".join(text.split()).encode() + b"\n"
        if self._host:
            self._host.write(line)
            reply = self._read(self._host)
        else:
            with closing(Child(self._name, self._root, line)) as child:
                reply = self._read(child)
        try:
            answer = Answer.model_validate_json(reply)
        except ValidationError:
            answer = Answer()
        if not answer.model_fields_set:
            shape = '{"intent": "drink", "entities": ["118"]}'
            said = repr(quotable(reply)[:80]) if self._quotes else "something"
            raise self._broken(f"answered {said}, not JSON such as {shape}")
        return answer

    def _read(self, child: Child) -> bytes:
        try:
            return child.answer(self._settings.timeout_s, one_line=child is self._host)
        except ChildFailed as failure:
            last_words = quotable(failure.errors).strip().splitlines()[-1:]
            raise self._broken(": ".join([str(failure), *last_words * self._quotes])) from None

    def _broken(self, what: str) -> RigError:
        return RigError(f'The downstream "{self._name}" {what}. Mend it, or its entry in gates.yaml.')
