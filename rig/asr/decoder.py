"""Whisper, decoded so that the text depends on the samples alone."""

import json
import math
import os
import re
import threading
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from rig.asr import coverage
from rig.asr.greedy import NO_SPEECH_LOGPROB, Greedy
from rig.asr.known_text import KnownText
from rig.asr.machine import holding_to
from rig.asr.recogniser import Transcript
from rig.asr.settings import RecogniserIdentity
from rig.asr.turns import Turns
from rig.asr.windows import FULL_WINDOW_S, Encoded, Windows, most_tokens
from rig.audio.samples import RATE_HZ, Samples
from rig.errors import RigError
from rig.scoring import hearing
from rig.scoring.language import ENGLISH, NAMES
from rig.scoring.normalise import Words, spoken

VERSION = 4  # raise it when a change here can alter a transcript, so that no cached one is used

_REPEAT = re.compile(r"(?:^| )((?:\S+ ){2,})\1|(?:^| )(\S+ )\2{2}")
_OTHER_TOKENS = 3  # a second of another language may take so many times the tokens of English


@dataclass(frozen=True)
class _Piece:
    text: str
    logprob: float
    encoded: Encoded | None = None  # None where there is no sound
    looped: bool = False  # and had to be made to go on


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Pieces of at most 30 s, each cut in the quietest half second of its last third."""
    longest, earliest, pause = FULL_WINDOW_S * RATE_HZ, 20 * RATE_HZ, RATE_HZ // 2
    cuts = [0]
    while len(samples) - cuts[-1] > longest:
        energy = np.cumsum(samples[cuts[-1] + earliest : cuts[-1] + longest].astype(np.int64) ** 2)
        cuts.append(cuts[-1] + earliest + int(np.argmin(energy[pause:] - energy[:-pause])) + pause // 2)
    return [samples[start:end] for start, end in pairwise([*cuts, len(samples)])]


def loops(text: str) -> bool:
    """Whether a phrase comes twice running, or a word three times."""
    return bool(_REPEAT.search(" ".join(re.findall(r"[\w']+", text.lower())) + " "))


class Decoder:
    """Any number of threads may call it. They share the weights, and take `turns` on its `cores`."""

    def __init__(self, folder: Path, identity: RecogniserIdentity, cores: int, turns: Turns) -> None:
        os.environ.update(holding_to(identity.instruction_set))  # the libraries read these once, on first use
        from faster_whisper import WhisperModel

        self._whisper = WhisperModel(
            str(folder), device="cpu", compute_type="float32", cpu_threads=1, num_workers=cores
        )
        self._identity, self._turns, self._windows = identity, turns, Windows(self._whisper)
        # CTranslate2 gives a known text's probabilities only along with its timing, which needs these heads.
        self._aligns = bool(json.loads((folder / "config.json").read_bytes()).get("alignment_heads"))
        self._by_language, self._adding = dict[str, _InLanguage](), threading.Lock()

    def warm_up(self) -> None:
        """The work that is done once."""
        if self._identity.window == "short":
            self._windows.empty_room()

    def _in(self, language: str) -> "_InLanguage":
        if language != ENGLISH and not self._whisper.model.is_multilingual:
            raise RigError(
                f"{self._identity.model} knows only English, and not {NAMES[language]}",
                "Take its name out of gates.yaml, and the rig chooses a multilingual model.",
            )
        with self._adding:
            if language not in self._by_language:
                short, shared = self._identity.window == "short", (self._windows, self._turns)
                own = _InLanguage(self._whisper, language, *shared, short=short, aligns=self._aligns)
                self._by_language[language] = own
            return self._by_language[language]

    def transcribe(self, samples: Samples, expected: Words = (), language: str = ENGLISH) -> Transcript:
        own = self._in(language)
        with self._turns.turn():
            self.warm_up()
            pieces = [own.covered(piece) for piece in split_at_pauses(samples)]
            dealt = hearing.deal_out(expected, [piece.text for piece in pieces], language)
            by_word = [
                each
                for piece, words in zip(pieces, dealt, strict=True)
                for each in (own.known.probabilities(words, piece.encoded) if own.known else ())
            ]
        text = " ".join(piece.text for piece in pieces if piece.text)
        logprob = sum(piece.logprob for piece in pieces) / len(pieces)
        return Transcript(text, round(logprob, 4), hearing=by_word)


class _InLanguage:
    """Decodes up to 30 s of speech in one language."""

    def __init__(
        self, whisper: Any, language: str, windows: Windows, turns: Turns, *, short: bool, aligns: bool
    ) -> None:
        from faster_whisper.tokenizer import Tokenizer

        tokenizer = Tokenizer(whisper.hf_tokenizer, whisper.model.is_multilingual, "transcribe", language)
        self._language, self._windows, self._short = language, windows, short
        self._greedy = Greedy(whisper.model, tokenizer, turns)
        self.known = KnownText(whisper.model, tokenizer, language) if aligns else None

    def covered(self, samples: Samples, *, is_side: bool = False) -> _Piece:
        """Where speech is left out, each side of the longest pause is decoded alone, and so on down.

        The same goes for a word that is said again and again, which can set Whisper looping without end.
        """
        whole = self._piece(samples, is_side=is_side)
        if whole.encoded is None:
            return whole
        said = coverage.utterances(samples)
        if len(said) < 2:
            return whole
        # With no timing, all of its pauses are tried.
        timed = self.known if not whole.looped else None
        starts_s = timed.word_starts_s(whole.text, whole.encoded, len(samples)) if timed else []
        covered = coverage.covers(starts_s, said)
        if covered and not coverage.is_thin(starts_s, said):
            return whole
        sides = [
            self.covered(side, is_side=True) for side in np.split(samples, [coverage.longest_pause(said)])
        ]
        # Given a cough alone, Whisper makes up words, and is unsure of them.
        sure = [side for side in sides if side.text and side.logprob > NO_SPEECH_LOGPROB]
        text = " ".join(side.text for side in sure)
        gained = len(spoken(text, self._language)) - len(spoken(whole.text, self._language))
        if gained < (2 if covered else 1):  # slow speech, cut into single words, often gains a wrong one
            return whole
        return replace(whole, text=text, logprob=fmean(side.logprob for side in sure))

    def _piece(self, samples: Samples, *, is_side: bool) -> _Piece:
        """From the shortest window that leaves no doubt. A doubtful side is dropped in any case."""
        if len(samples) < RATE_HZ // 20 or samples.min() == samples.max():  # no room for a word, or no sound
            return _Piece("", 0.0)
        features = self._windows.features(samples)
        duration_s = math.ceil(len(samples) / RATE_HZ)
        english = self._language == ENGLISH  # in other languages, a fitted window costs words
        times = 1 if english else _OTHER_TOKENS
        # The hearing score stays with the first window, so that it does not jump.
        first = None
        for window in self._windows.short(features, duration_s, fitted=english) if self._short else ():
            heard = self._greedy.decode(window.encoded, times * window.most_tokens)
            first = window.encoded if first is None else first
            if heard.is_filler:
                return _Piece("", heard.logprob, first)
            in_doubt = window.fitted and heard.may_be_noise and not is_side
            if not (heard.ran_away or loops(heard.text) or in_doubt):
                return _Piece(heard.text, heard.logprob, first)
        full, limit = self._windows.full(features), times * most_tokens(duration_s)
        if looped := (heard := self._greedy.decode(full, limit)).ran_away:
            heard = self._greedy.without_loops(full, limit)
        text = heard.text if heard.ended else ""  # more than anybody could have said
        return _Piece(text, heard.logprob, full if first is None else first, looped)
