import re
import zlib
from pathlib import Path

from support.probe import Probe

from firmware_bridge import protocol as wire

PAGE = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text()


def test_the_worked_frame_is_what_both_ends_speak(probe_library):
    body, crc, frame = (bytes.fromhex(row) for row in re.findall(r"(?m)^(?:body|crc|frame)  +(.+)$", PAGE))
    poll = wire.Poll(7, 0x12345678)
    assert body == bytes([wire.VERSION, poll.TYPE, 7, 0]) + poll.payload()
    assert int.from_bytes(crc, "little") == zlib.crc32(body)
    assert frame == wire.encode(poll)
    assert [status.token for status in Probe(probe_library).receive(frame)] == [poll.token]


def test_the_table_of_messages_gives_each_its_type():
    rows = re.findall(r"(?m)^\| `(\w\w)` \| (\w+) \|", PAGE)
    assert len(rows) == 11
    assert [int(number, 16) for number, _ in rows] == [getattr(wire, name).TYPE for _, name in rows]
