"""The `recogniser:` section of gates.yaml, and the recogniser that it comes to."""

import hashlib
import ipaddress
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from rig.schema import Section, Text, says_no
from rig.scoring.language import ENGLISH

DEFAULT_MODEL, DEFAULT_KEY_ENV = "openai/whisper-base.en", "RIG_RECOGNISER_KEY"
MULTILINGUAL_MODEL = "openai/whisper-small"
PINNED_REVISIONS = {
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-base.en": "911407f4214e0e1d82085af863093ec0b66f9cd6",
    "openai/whisper-tiny.en": "87c7102498dcde7456f24cfd30239ca606ed9063",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}


_OF_WHISPER = ("revision", "window", "instruction_set")
_OF_OWN = ("version", "timeout_s", "parallel")
_OF_URL = ("retries", "key_env", "parameters")
_SET_BY_THE_RIG = ("file", "model", "response_format", "stream")
_SECRET = re.compile(r"(?i)(^|&)[^=&]*(key|token|secret|sig|auth|password|code)[^=&]*=")
_SECRET_FIELD = re.compile(r"(?i)(.*[_-]|api)?(key|secret|token|password|authorization)")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class RecogniserSettings(Section):
    """The pinned Whisper, unless it has a `command` or a `url`: those are a team's own recogniser."""

    model: str = DEFAULT_MODEL
    revision: str | None = None
    window: Literal["short", "full"] = "short"
    instruction_set: Literal["auto", "generic", "avx", "avx2", "avx512"] = "auto"
    command: Text | None = None
    url: Text | None = None
    version: str = ""  # for what the rig cannot see, such as the build behind a service
    timeout_s: Annotated[float, Field(gt=0, le=600)] = 60
    parallel: Annotated[int, Field(ge=1, le=64)] | None = None
    retries: Annotated[int, Field(ge=0, le=10)] = 4
    key_env: str = DEFAULT_KEY_ENV
    parameters: dict[str, str] = Field(default_factory=dict)  # further fields of each request
    allow_restricted: bool = False
    reference: str | None = None  # a Whisper model that hears every capture too

    @field_validator("reference")
    @classmethod
    def _by_any_name(cls, name: str | None) -> str | None:
        if name is None or says_no(name):
            return None
        return DEFAULT_MODEL if name.casefold() in ("whisper", "true", "yes", "y", "on") else name

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        """These errors are about the section, so that none of them quotes a value, which may be a key."""
        if self.command and self.url:
            raise ValueError('the recogniser takes a "command" or a "url", not both.')
        unused = {
            'needs a "url"': () if self.url else _OF_URL,
            'needs a "command" or a "url"': _OF_OWN if self.is_whisper else (),
            "is for Whisper alone": () if self.is_whisper or self.reference else _OF_WHISPER,
            'has no meaning for a "command"': ("model",) if self.command else (),
        }  # fmt: skip
        for why, keys in unused.items():
            for key in keys:
                if getattr(self, key) != type(self).model_fields[key].get_default(call_default_factory=True):
                    raise ValueError(f'the recogniser\'s "{key}" {why}.')
        if self.url:
            self._check_endpoint(self.url)
        return self

    def _check_endpoint(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            whole = False
        if not whole or not url.isprintable() or " " in url:
            raise ValueError('the recogniser\'s "url" has to be a whole address, such as https://host/v1.')
        if "@" in parts.netloc or _SECRET.search(parts.query):
            raise ValueError(f"the recogniser's url seems to hold a key. Put that in {DEFAULT_KEY_ENV}.")
        if any(map(_SECRET_FIELD.fullmatch, self.parameters)):
            raise ValueError(
                f"the recogniser's parameters seem to hold a key. Put that in {DEFAULT_KEY_ENV}."
            )
        if "model" not in self.model_fields_set or not self.model:
            raise ValueError('a recogniser with a "url" needs the "model" to ask for.')
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_env):
            raise ValueError(
                '"key_env" is the name of an environment variable, in capitals, and not the key.'
            )
        if taken := [name for name in _SET_BY_THE_RIG if name in map(str.lower, self.parameters)]:
            raise ValueError(f'the rig sets "{taken[0]}" itself, so "parameters" cannot.')

    @property
    def is_whisper(self) -> bool:
        return not (self.command or self.url)

    def whisper_for(self, languages: Collection[str]) -> "RecogniserSettings":
        """The one to use where no verdict is at stake, and nothing may leave the machine."""
        own = (each for each in self.for_languages(languages).listeners if each.is_whisper)
        return next(own, RecogniserSettings().for_languages(languages))

    def for_languages(self, languages: Collection[str]) -> Self:
        """Where no model is named, one that knows them all."""
        if set(languages) <= {ENGLISH}:
            return self
        chosen = (
            {"model": MULTILINGUAL_MODEL} if self.is_whisper and "model" not in self.model_fields_set else {}
        )
        return self.replaced(
            **chosen | ({"reference": MULTILINGUAL_MODEL} if self.reference == DEFAULT_MODEL else {})
        )

    @property
    def listeners(self) -> list["RecogniserSettings"]:
        """Each recogniser that hears every capture: this one, and then any reference recogniser."""
        if not self.reference:
            return [self]
        shared = self.model_dump(include={"instruction_set"} if self.is_whisper else set(_OF_WHISPER))
        return [self, RecogniserSettings(model=self.reference, **shared)]


@dataclass(frozen=True)
class RecogniserIdentity:
    model: str
    weights_sha256: str
    window: str  # empty for a team's own recogniser
    decoder: int
    instruction_set: str
    libraries: str
    revision: str = ""  # the commit on the hub that the weights came from

    @classmethod
    def of_own(cls, name: str, reached_by: str, facts: object) -> Self:
        """All that the rig can know of it. It may still change behind them."""
        return cls(name, hashlib.sha256(repr(facts).encode()).hexdigest(), "", 0, "", reached_by)

    def __str__(self) -> str:
        return f"{self.model} ({f'{self.window} window' if self.is_pinned else self.libraries})"

    @property
    def is_pinned(self) -> bool:
        """Whether the same samples always give the same words, along with their probabilities."""
        return bool(self.window)

    @property
    def fingerprint(self) -> str:
        """With the samples, all that a transcript depends on. The model's name is only a label."""
        facts = [self.weights_sha256, self.window, self.decoder, self.instruction_set, self.libraries]
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def should_agree_with(self, other: "RecogniserIdentity") -> bool:
        """Whether it is the same recogniser. The canaries then show whether it does agree."""
        return (self.weights_sha256, self.window) == (other.weights_sha256, other.window)

    def has_name_of(self, other: "RecogniserIdentity") -> bool:
        """For two Whispers. A model's folder is named from wherever the rig was started."""
        return self.is_pinned and other.is_pinned and PurePath(self.model).name == PurePath(other.model).name
