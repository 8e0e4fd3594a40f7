"""The ESP-IDF component and the app's audio task, built for this machine on a stand-in for the SDK."""

import re

from support.native import DEVICE
from support.peer import C_DIR, PATIENCE_S, compile_with_core

COMPONENT, APP = DEVICE / "rig_bridge" / "esp_idf", DEVICE / "cores3" / "main"
SDK_HEADERS = (
    *("sdkconfig", "esp_app_desc", "esp_attr", "esp_check", "esp_err", "esp_mac", "esp_random", "esp_system"),
    *("esp_timer", "driver/uart", "driver/usb_serial_jtag"),
    *("freertos/FreeRTOS", "freertos/queue", "freertos/semphr", "freertos/task"),
)


def sdk_flags(out_dir):
    """Writes the SDK's headers in `out_dir`, and returns the flags that compile against them."""
    for name in SDK_HEADERS:
        header = out_dir / f"{name}.h"
        header.parent.mkdir(exist_ok=True)
        header.write_text('#include "fake_esp_idf.h"\n')
    return ["-pthread", "-D_POSIX_C_SOURCE=200809L", f"-I{out_dir}", f"-I{C_DIR}"]


def build_app(out_dir, *extra, bridge=True, main=APP / "main.c"):
    """`extra` is more flags and C files."""
    flags = [*sdk_flags(out_dir), f"-I{COMPONENT}", f"-I{APP}", *extra]
    if bridge:
        wrapped = re.search(r"foreach\(call (.*)\)", (COMPONENT.parent / "CMakeLists.txt").read_text())[1]
        flags += [f"-Wl,--wrap=usb_serial_jtag_{call}" for call in wrapped.split()]
        flags += ["-DCONFIG_RIG_BRIDGE=1", *COMPONENT.glob("*.c")]
    fakes = C_DIR / "fake_esp_idf.c", C_DIR / "fake_drivers.c"
    return compile_with_core(out_dir / "app", *flags, main, *fakes)


def build_shared_app(out_dir, *, before="    microphone_start();", layout="MM"):
    """The app, with a console that starts `before` that line of it and uses the USB driver too."""
    source = (APP / "main.c").read_text().replace('"MM"', f'"{layout}"')
    assert before in source
    (main := out_dir / "main.c").write_text(
        "void console_start(void);\n" + source.replace(before, f"console_start();\n{before}")
    )
    return build_app(out_dir, C_DIR / "fake_console.c", main=main)


def once_started(program):
    """Until the bridge starts, the console would take a hello, and a Peer sends only one."""
    said = b""
    while b"for the bench only" not in said:
        said += (more := program.read(PATIENCE_S))
        assert more, said
    return program


def build_uart_app(out_dir):
    return build_app(out_dir, "-DCONFIG_CORES3_BRIDGE_UART=1", APP / "uart_transport.c")
