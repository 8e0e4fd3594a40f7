import errno

import pytest
import serial

from rig.bench.bench import BenchSettings
from rig.bench.devices import connect_board
from rig.errors import RigError


@pytest.mark.parametrize(
    ("number", "remedy"),
    [(errno.EACCES, "dialout"), (errno.EBUSY, "serial monitor"), (errno.ENOENT, "Check the cable")],
)
def test_the_remedy_follows_what_is_in_the_way_whatever_the_port_is_called(monkeypatch, number, remedy):
    def refuse(*_, **__):
        raise serial.SerialException(number, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(RigError) as raised:
        connect_board("/dev/Permission denied. busy", BenchSettings(reconnect_s=0.1))
    assert remedy in raised.value.remedy
    assert "/dev/Permission denied. busy" in raised.value.cause
