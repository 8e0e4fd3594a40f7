"""The ESP-IDF component and the app's audio task, built for this machine on a stand-in for the SDK."""

from support.native import DEVICE
from support.peer import C_DIR, compile_with_core

COMPONENT, APP = DEVICE / "rig_bridge" / "esp_idf", DEVICE / "cores3" / "main"
SDK_HEADERS = (
    *("sdkconfig", "esp_app_desc", "esp_attr", "esp_check", "esp_err", "esp_mac", "esp_random", "esp_system"),
    *("esp_timer", "driver/usb_serial_jtag", "freertos/FreeRTOS", "freertos/semphr", "freertos/task"),
)


def build_app(out_dir, *, bridge=True, main=APP / "main.c"):
    for name in SDK_HEADERS:
        header = out_dir / f"{name}.h"
        header.parent.mkdir(exist_ok=True)
        header.write_text('#include "fake_esp_idf.h"\n')
    flags = ["-pthread", "-D_POSIX_C_SOURCE=200809L", *(f"-I{d}" for d in (out_dir, C_DIR, COMPONENT, APP))]
    if bridge:
        flags += ["-DCONFIG_RIG_BRIDGE=1", COMPONENT / "rig_bridge_esp.c"]
    return compile_with_core(out_dir / "app", *flags, main, C_DIR / "fake_esp_idf.c")
