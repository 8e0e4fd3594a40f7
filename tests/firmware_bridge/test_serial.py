import socket
from types import SimpleNamespace

import pytest
from serial.urlhandler import protocol_socket

from firmware_bridge import transport
from firmware_bridge.transport import PortLost, SerialTransport, find_board


def test_opening_never_has_dtr_low_with_rts_high(monkeypatch):
    from serial.urlhandler.protocol_loop import Serial

    states = []
    for line in ("rts", "dtr"):
        monkeypatch.setattr(Serial, f"_update_{line}_state", lambda port: states.append((port.dtr, port.rts)))
    port = SerialTransport("loop://")
    assert (False, True) not in states
    assert states[-1] == (False, False)
    states.clear()
    port.reset()
    assert states[0] == (False, True)
    assert states[-1] == (False, False)


def test_a_board_is_found_by_usb_id_and_serial_number(monkeypatch):
    ports = [
        SimpleNamespace(device=f"/dev/ttyACM{number}", vid=vid, pid=0x1001, serial_number=serial)
        for number, (vid, serial) in enumerate([(0x1234, "AA"), (0x303A, "AA"), (0x303A, "BB")])
    ]
    monkeypatch.setattr(transport.list_ports, "comports", lambda: ports)
    assert find_board("aa") == "/dev/ttyACM1"
    with pytest.raises(PortLost, match="several boards"):
        find_board()
    with pytest.raises(PortLost, match="found AA on /dev/ttyACM1"):
        find_board("CC")


def test_a_socket_is_read_in_blocks_and_its_last_words_come_before_its_loss(monkeypatch):
    reads, read = [], protocol_socket.Serial.read
    monkeypatch.setattr(
        protocol_socket.Serial, "read", lambda port, size: reads.append(size) or read(port, size)
    )
    sent = bytes(range(256)) * 16
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = SerialTransport(f"socket://127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as connection:
            assert port.read(0.01) == b""
            connection.sendall(sent)
    reads.clear()
    assert port.read(5) == sent
    assert len(reads) == 1
    with pytest.raises(PortLost, match="disconnected"):
        port.read(5)
    port.close()
