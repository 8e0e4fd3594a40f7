"""A device program, such as a native build, made fit to be served on a port."""

from firmware_bridge.child import Child
from firmware_bridge.exits import describe_exit


class Relay:
    """The program keeps running between hosts, and starts again after a crash, as a board does."""

    def __init__(self, command: str) -> None:
        self._command = f"{command} 2>&1"  # on one pipe, its log cannot land inside a frame
        self._child: Child | None = None

    def receive(self, data: bytes) -> None:
        self._child = self._child or Child(self._command)
        self._child.write(data)

    def transmit(self) -> bytes:
        sent, data = b"", None
        while self._child and (data := self._child.read(0)):
            sent += data
        if self._child and data is None:
            sent += f"\0Rebooting... the device program {describe_exit(self._child.wait(2))}\r\n".encode()
            self.close()
        return sent

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None
