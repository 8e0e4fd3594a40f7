"""Consoles in the forms that ESP-IDF 5.5.5's source prints, and a board that prints one over and over."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

BOOT = "ESP-ROM:esp32s3-20210327\r\nrst:0xc (RTC_SW_CPU_RST),boot:0x8 (SPI_FAST_FLASH_BOOT)\r\nI (31) up\r\n"
ENDING = (
    "\r\n\r\nBacktrace: 0x40375a2d:0x3fc99f10 0x4037a9b5:0x3fc99f30\r\n\r\n\r\n"
    "\r\nELF file SHA256: 5d4c3b2a1\r\n\r\nRebooting...\r\n"
)
REGISTERS = "Core  1 register dump:\r\nPC      : 0x4200a3f6  \r\nEXCVADDR: 0x00000004  LBEG    : 0x400556d5  "


def aborting(details):
    """esp_system_abort(), which abort(), assert() and the stack checks all end in."""
    return f"\r\n{details}\r\n{ENDING}"


def panicking(reason, description="", details=""):
    heading = f"Guru Meditation Error: Core  1 panic'ed ({reason}). {description}"
    return f"{heading}\r\n{details}\r\n{REGISTERS}{ENDING}"


ABORT = aborting("abort() was called at PC 0x4200b1c7 on core 0")
ERROR_CHECK = (
    "ESP_ERROR_CHECK failed: esp_err_t 0x105 (ESP_ERR_NOT_FOUND) at 0x4200b1c4\r\n"
    'file: "./main/microphone.c" line 88\r\nfunc: open_codec\r\nexpression: probe(bus, 0x40)\r\n' + ABORT
)


def print_for_ever(connection, text, *, drops=False):
    """With `drops`, each reboot takes the port away."""
    with suppress(OSError):
        connection.recv(65_536)  # opening a port discards what has come so far
        while True:
            connection.sendall(text.encode())
            time.sleep(0.05)
            if drops:
                return


@contextmanager
def board_on_socket(behave):
    """Yields a port. Each connection to it goes to `behave`."""

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as connection, suppress(OSError):
                    behave(connection)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"socket://127.0.0.1:{server.getsockname()[1]}"
