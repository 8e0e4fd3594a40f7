"""Both frame parsers, against damaged input and against each other."""

import random

import pytest
from support.native import SANITIZERS, run_tool
from support.peer import C_DIR, compile_with_core, frame, noise
from support.probe import Probe

from firmware_bridge import protocol as wire
from firmware_bridge.protocol import Source


def damaged_traffic(rng):
    """Polls, other frames and text, with bytes flipped, dropped and inserted."""
    data = bytearray()
    for _ in range(20):
        size = rng.choice([rng.randrange(8), rng.randrange(240, 260), rng.randrange(1020, 1045)])
        payload = rng.choice([rng.randbytes(size), bytes(size), b"\xf5" * size])
        kind = rng.choice([wire.Poll.TYPE, wire.Poll.TYPE, wire.AudioIn.TYPE, wire.End.TYPE, 0x40])
        data += rng.choice([frame(kind, payload), frame(kind, payload), frame(kind, version=2), payload])
    for _ in range(rng.randrange(12)):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choice([b"", b"\0", b"\0\xf5", rng.randbytes(1)])
    return bytes(data) + b"\0"


def in_pieces(data, rng):
    cuts = sorted(rng.choices(range(len(data)), k=30))
    return [data[start:end] for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]


@pytest.mark.parametrize("seed", range(3))
def test_the_two_parsers_agree_on_damaged_traffic_however_it_is_split(probe_library, seed):
    rng, accepted, refused = random.Random(seed), 0, 0
    for _ in range(100):
        data, core, parser = damaged_traffic(rng), Probe(probe_library), wire.Parser()
        events = [event for piece in in_pieces(data, rng) for event in parser.feed(piece)]
        replies = [reply for piece in in_pieces(data, rng) for reply in core.receive(piece)]

        tokens = [event.token for event in events if isinstance(event, wire.Poll)]
        bad_frames = sum(isinstance(event, wire.Damaged) for event in events)
        assert [reply.token for reply in replies] == tokens
        assert core.status().bad_frames == bad_frames
        accepted, refused = accepted + len(tokens), refused + bad_frames
    assert min(accepted, refused) > 100


def sample_by_sample(events):
    for event in events:
        if isinstance(event, wire.AudioIn | wire.AudioOut):
            for at in range(len(event.pcm) // 2):
                yield event.TYPE, event.stream, event.first_sample + at, event.pcm[2 * at : 2 * at + 2]
        else:
            yield event


def test_joining_audio_frames_hides_no_gap_repeat_damage_or_other_stream():
    rng, longest = random.Random(0), 0
    for _ in range(30):
        data, position = bytearray(), 0
        for _ in range(12):
            kind, stream = rng.choice([(wire.AudioOut, 1)] * 10 + [(wire.AudioOut, 2), (wire.AudioIn, 1)])
            position = max(position + rng.choice([0] * 10 + [1, 512, -512]), 0)
            pcm = rng.randbytes(rng.choice([1024] * 10 + [2, 1022]))
            data += wire.encode(kind(stream, position, pcm), version=rng.choice([1] * 20 + [2]))
            data += rng.choice([b""] * 10 + [b"text", wire.encode(wire.Poll(1, 7))])
            position += len(pcm) // 2
        data[rng.randrange(len(data))] ^= 0x10
        apart, joined = wire.Parser().feed(bytes(data)), wire.Parser(joined_samples=2048).feed(bytes(data))
        assert list(sample_by_sample(joined)) == list(sample_by_sample(apart))
        longest = max(longest, *(len(getattr(event, "pcm", b"")) // 2 for event in joined))
    assert longest == 2048


def test_neither_parser_accepts_a_frame_with_any_one_bit_flipped(probe_library):
    core, sound = Probe(probe_library), wire.encode(wire.AudioIn(1, 0, noise(20)))
    core.receive(wire.Start(1, Source.ECHO))
    for bit in range(8, 8 * len(sound)):  # the first zero is spare when another frame came just before
        data = bytearray(sound + b"\0")
        data[bit // 8] ^= 1 << bit % 8
        assert core.receive(bytes(data)) == []
        assert not any(isinstance(event, wire.Message) for event in wire.Parser().feed(bytes(data)))


def test_the_c_writer_is_read_back_at_every_length(probe_library):
    core = Probe(probe_library)
    core.receive(wire.Start(0x0101, Source.MICROPHONE))
    for count in range(1, 513):
        for pcm in (b"\1\1" * count, b"\0\1" + b"\1\1" * (count - 1)):  # both parities of block boundary
            core.output(pcm)
            assert [message.pcm for message in core.sent()] == [pcm]


def test_random_scripts_of_calls_upset_no_sanitizer(tmp_path):
    program = compile_with_core(tmp_path / "fuzz", "-DSEEDED", "-O1", *SANITIZERS, C_DIR / "fuzz.c")
    mono_chunks, interleaved_chunks, raw_frames = map(int, run_tool(program).split())
    assert min(mono_chunks, interleaved_chunks, raw_frames) >= 10
