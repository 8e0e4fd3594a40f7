"""An OpenAI-compatible transcription endpoint as the recogniser. Retries follow that API's own client."""

import json
import os
import random
import re
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import httpx2

from rig.asr.own import OwnRecogniser
from rig.asr.recogniser import Transcript
from rig.asr.settings import DEFAULT_KEY_ENV, RecogniserIdentity, RecogniserSettings, is_loopback
from rig.errors import RigError
from rig.scoring.language import ENGLISH

_PARALLEL = 4
_MAX_ANSWER_BYTES = 1 << 20
_POLL_S = 0.05
FIRST_WAIT_S, _LONGEST_BACKOFF_S, _LONGEST_ASKED_WAIT_S = 0.5, 8, 120
PATIENCE_S = 150  # with a rate limit that lets nothing through. Services count requests by the minute
_RECOVERY = 0.9  # of the gap between requests, after each that succeeds
_AZURE = re.compile(
    r".*\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)"
    r"|azure-api\.net|api\.cognitive\.microsoft\.com)"
)
_PASSING = (408, 409, 429)  # and every error of the server's


class _TryAgain(Exception):
    def __init__(
        self, what: str, saying: str = "", after_s: float | None = None, *, is_limit: bool = False
    ) -> None:
        self.what, self.saying, self.after_s, self.is_limit = what, saying, after_s, is_limit


class _Pace:
    """When the next request may go. A failure holds back every thread, and a rate limit spaces them out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._not_before = self._gap_s = self._slowed_at = 0.0
        self._limited_since: float | None = None

    def take_turn(self) -> float:
        """0 if the caller may go now, and otherwise how long to wait before asking again."""
        with self._lock:
            if (wait_s := self._not_before - time.monotonic()) <= 0:
                self._not_before = time.monotonic() + self._gap_s
            return max(wait_s, 0)

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def slow_down(self, sent_at: float) -> float:
        """Returns for how long nothing has got through. Requests that were out together count once."""
        with self._lock:
            now = time.monotonic()
            if sent_at >= self._slowed_at:
                self._gap_s = min(max(2 * self._gap_s, FIRST_WAIT_S), _LONGEST_BACKOFF_S)
                self._slowed_at = now
            self._limited_since = self._limited_since or now
            return now - self._limited_since

    def succeeded(self) -> None:
        with self._lock:
            self._gap_s, self._limited_since = self._gap_s * _RECOVERY, None


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: httpx2.Headers
    body: bytes

    @property
    def fields(self) -> dict[str, object]:
        with suppress(ValueError, RecursionError):
            if isinstance(found := json.loads(self.body), dict):
                return found
        return {}

    @property
    def complaint(self) -> str:
        error = self.fields.get("error")
        return str(
            (error.get("message") if isinstance(error, dict) else error) or self.body.decode(errors="replace")
        )

    @property
    def asked_wait_s(self) -> float | None:
        for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
            with suppress(KeyError, ValueError):
                return float(self.headers[name]) / per_second
        with suppress(KeyError, ValueError):
            return parsedate_to_datetime(self.headers["retry-after"]).timestamp() - time.time()
        return None


def endpoint_of(url: str) -> str:
    """
    >>> endpoint_of("http://host"), endpoint_of("http://host/v1/")
    ('http://host/v1/audio/transcriptions', 'http://host/v1/audio/transcriptions')
    >>> endpoint_of("http://host/inference")
    'http://host/inference'
    """
    parts = urlsplit(url)
    path = parts.path.rstrip("/") or "/v1"
    return parts._replace(
        path=f"{path}/audio/transcriptions" if path.endswith("/v1") else parts.path
    ).geturl()


def _joined(text: str) -> str:
    r"""whisper.cpp's server ends each segment with a line break, and from 1.8.4 to 1.9.3 some inside a word.

    One that begins a word begins with its space. In any other text, a line break parts two words.

    >>> _joined(" Please he\nlp me\n up.\n"), _joined("Help\nme, I can\n't")
    (' Please help me up.', "Help\nme, I can't")
    """
    keeps_spaces = text.startswith(" ") or "\n " in text
    return text.replace("\n", "") if keeps_spaces else re.sub("\n(?=['\u2019]\\w)", "", text)


def _key_header(url: str, key: str) -> dict[str, str]:
    """Azure takes only its short-lived tokens, which are JWTs, as a bearer's.

    >>> _key_header("https://a.openai.azure.com/openai/v1", "k"), _key_header("https://host/v1", "k")
    ({'api-key': 'k'}, {'Authorization': 'Bearer k'})
    >>> _key_header("https://own-server.uksouth.cloudapp.azure.com/v1", "k")
    {'Authorization': 'Bearer k'}
    """
    parts = urlsplit(url)
    is_azure = _AZURE.fullmatch(parts.hostname or "") or "/openai/deployments/" in parts.path
    return {"api-key": key} if is_azure and key.count(".") != 2 else {"Authorization": f"Bearer {key}"}


class Endpoint(OwnRecogniser):
    def __init__(self, settings: RecogniserSettings) -> None:
        assert settings.url
        self._settings, self._url = settings, endpoint_of(settings.url)
        parts = urlsplit(self._url)
        facts = self._url, settings.model, settings.version, sorted(settings.parameters.items())
        identity = RecogniserIdentity.of_own(f"{settings.model} at {parts.netloc}", "an endpoint", facts)
        super().__init__(identity, settings.parallel or _PARALLEL)
        here, self._key = is_loopback(parts.hostname or ""), self._read_key()
        if self._key and parts.scheme == "http" and not here:
            raise RigError(f"{settings.key_env} is set, and http would send it unencrypted", "Use https.")
        if self._key:  # however short, and whatever its variable is called
            self._secrets.insert(0, self._key)
        try:
            self._client = httpx2.Client(
                headers=_key_header(self._url, self._key) if self._key else None,
                timeout=settings.timeout_s,
                follow_redirects=False,  # one could take the audio to a host that nobody allowed
                transport=httpx2.HTTPTransport() if here else None,  # never by way of a proxy
            )
        except (ValueError, httpx2.InvalidURL):  # its text could quote the proxy's password
            raise RigError(
                "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names a proxy that the rig cannot use",
                "Give it an address that starts with http://, https://, socks5:// or socks5h://.",
            ) from None
        self._pace = _Pace()

    def _read_key(self) -> str:
        name = self._settings.key_env
        key = os.environ.get(name, "").strip()
        if not key and name != DEFAULT_KEY_ENV:
            raise RigError(f"{name} is not set, and recogniser.key_env names it", "Put the key in it.")
        if not (key.isascii() and key.isprintable()):
            raise RigError(f"{name} holds characters that no key has", "Set it again.")
        return key

    def _ask(self, wav: bytes, language: str) -> Transcript:
        retries, failures, began = 0, 0, None
        while True:
            while wait_s := self._pace.take_turn():
                self._pause(wait_s)
            sent_at = time.monotonic()
            began = began or sent_at  # a resident would wait through the failed tries too
            try:
                text = self._text(self._in_time(wav, language))
            except _TryAgain as failure:
                self._hold_back(failure, failures, sent_at)
                retries, failures = retries + 1, failures + (not failure.is_limit)
            else:
                self._pace.succeeded()
                return Transcript(_joined(text), 0, time.monotonic() - began, retries=retries)

    def _hold_back(self, failure: _TryAgain, failures: int, sent_at: float) -> None:
        """A rate limit is the rig's own doing, and so uses up no retry."""
        asked_s, why_stop = max(failure.after_s or 0, 0), None
        if asked_s > _LONGEST_ASKED_WAIT_S:
            why_stop = f", and asks for a wait of {asked_s:.0f} s"
        elif failure.is_limit and self._pace.slow_down(sent_at) > PATIENCE_S:
            why_stop = f" to every request for {PATIENCE_S:g} s"
        elif not failure.is_limit and failures == self._settings.retries:
            why_stop = f" on the last of {failures + 1} tries" * bool(failures)
        if why_stop is not None:
            raise self._broken(failure.what + why_stop, failure.saying) from None
        backoff_s = min(FIRST_WAIT_S * 2**failures, _LONGEST_BACKOFF_S) * random.uniform(0.75, 1)
        self._pace.hold(asked_s or backoff_s)

    def _in_time(self, wav: bytes, language: str) -> _Answer:
        """The library's timeout is on each read alone, and Ctrl-C should not have to wait for it."""
        answer, deadline = Future[_Answer](), time.monotonic() + self._settings.timeout_s

        def post() -> None:
            try:
                answer.set_result(self._post(wav, language, deadline))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=post, daemon=True).start()
        while not wait([answer], _POLL_S).done and time.monotonic() < deadline:
            self._pause(0)
        try:
            return answer.result(0)
        except (TimeoutError, httpx2.TimeoutException):
            raise _TryAgain(
                f"gave no answer in {self._settings.timeout_s:g} s (recogniser.timeout_s)"
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise _TryAgain("could not be reached", str(error)) from None

    def _post(self, wav: bytes, language: str, deadline: float) -> _Answer:
        fields = {**self._settings.parameters, "model": self._settings.model, "response_format": "json"}
        # The team's own spelling of it, such as de-CH, stands.
        if language != ENGLISH and not fields.get("language", "").lower().startswith(language):
            fields["language"] = language
        file, body = {"file": ("audio.wav", wav, "audio/wav")}, b""
        with self._client.stream("POST", self._url, data=fields, files=file) as response:
            for piece in response.iter_bytes():
                body += piece
                if len(body) > _MAX_ANSWER_BYTES:
                    raise self._broken("flooded its answer")
                if time.monotonic() > deadline:
                    raise TimeoutError
        return _Answer(response.status_code, response.headers, body)

    def _text(self, answer: _Answer) -> str:
        status, text = answer.status, answer.fields.get("text")
        if status == 200 and isinstance(text, str) and not answer.fields.get("error"):
            return text
        if status == 401 or (status == 403 and not self._key):  # such an answer may repeat a part of the key
            problem = "refused the key in" if self._key else "needs a key in"
            raise self._broken(f"{problem} {self._settings.key_env} (HTTP {status})")
        if status == 403:
            what = f'forbids this request (HTTP 403), as when a key has no access to "{self._settings.model}"'
            raise self._broken(what, "" if "key" in answer.complaint.lower() else answer.complaint)
        if (status in _PASSING or status >= 500) and b"insufficient_quota" not in answer.body:
            raise _TryAgain(
                f"answered HTTP {status}", answer.complaint, answer.asked_wait_s, is_limit=status == 429
            )
        if 300 <= status < 400:
            raise self._broken(f"redirects (HTTP {status}), so its url has to be the final address")
        raise self._broken(
            'answered without a "text"' if status == 200 else f"answered HTTP {status}", answer.complaint
        )

    def close(self) -> None:
        super().close()
        self._client.close()
