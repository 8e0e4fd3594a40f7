"""A batch never decides a close call. The model here comes out otherwise in one, wherever it is close."""

from types import SimpleNamespace

import numpy as np
import pytest

from rig.asr import greedy
from rig.asr.greedy import Greedy
from rig.asr.turns import Turns

DRIFT = greedy.CLOSE_CALL / 10


class Model:
    """An encoding holds the lead of token 1 over token 2, two scores and a length."""

    def __init__(self):
        self.sizes = []

    def generate(self, encodings, prompts, *, max_length, **_):
        self.sizes.append(len(prompts))
        drift = DRIFT * (len(prompts) > 1)
        return [self._result(*row[0], drift, max_length // 2) for row in np.array(encodings)]

    def _result(self, lead, logprob, no_speech, length, drift, most):
        logits, tokens = np.array([0, 5 + lead - drift, 5]), min(int(length), most)
        return SimpleNamespace(
            sequences_ids=[[int(logits.argmax())] * tokens],
            scores=[(logprob - drift) * (tokens + 1) / tokens],
            no_speech_prob=no_speech + drift,
            logits=[[logits] * (tokens + 1)],
        )


class Pairs(Turns):
    """Each capture shares its batch with an easy one that may run for longer."""

    def in_batch(self, kind, item, work, size):
        return work([item, item._replace(encoded=encoding(), most_tokens=50)])[0]


def encoding(lead=1, logprob=-0.1, no_speech=0, length=1):
    return np.array([[lead, logprob, no_speech, length]], np.float32)


@pytest.mark.parametrize(
    ("encoded", "text", "ended", "sizes"),
    [
        (encoding(), "you", True, [2]),
        (encoding(lead=DRIFT / 2), "you", True, [2, 1]),
        (encoding(logprob=-1 + DRIFT / 2, no_speech=0.9), "you", True, [2, 1]),
        (encoding(logprob=-0.5 + DRIFT / 2), "you", True, [2, 1]),
        (encoding(logprob=-2, no_speech=0.6 - DRIFT / 2), "you", True, [2, 1]),
        (encoding(logprob=-2, no_speech=0.3 - DRIFT / 2), "you", True, [2, 1]),
        (encoding(length=20), "you", False, [2]),
    ],
)
def test_a_capture_gets_in_a_batch_what_it_would_get_alone(monkeypatch, encoded, text, ended, sizes):
    monkeypatch.setattr("faster_whisper.transcribe.get_suppressed_tokens", lambda *_: ())
    tokenizer = SimpleNamespace(
        sot_sequence=[], no_timestamps=0, decode=lambda ids: ["_", "you", "help"][ids[0]]
    )
    decoder = Greedy(model := Model(), tokenizer, turns := Pairs(1))
    with turns.turn():
        alone, *_ = (decoder.decode(encoded, 10) for _ in range(greedy._GROWTH_CAPTURES))
        assert set(model.sizes) == {1}
        model.sizes.clear()
        shared = decoder.decode(encoded, 10)
    for each in (alone, shared):
        assert (each.text, each.ended) == (text, ended)
    assert (shared.is_filler, shared.may_be_noise) == (alone.is_filler, alone.may_be_noise)
    assert model.sizes == sizes
