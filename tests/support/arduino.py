"""The Arduino library and its sketch, built here by Arduino's rules, on a stand-in for its core."""

from support.esp_idf import sdk_flags
from support.native import DEVICE, WARNINGS, run_tool
from support.peer import C_DIR

LIBRARY = DEVICE / "rig_bridge"
SKETCH = LIBRARY / "examples" / "CoreS3" / "CoreS3.ino"
BOARD = ["-DARDUINO=10819", "-DARDUINO_USB_MODE=1", "-DARDUINO_USB_CDC_ON_BOOT=1"]


def build_sketch(out_dir, *extra, sketch=SKETCH, library=LIBRARY, switch=("-DRIG_BRIDGE=1",)):
    """Only src/ is compiled or searched, as C99 and C++11, which are the oldest that arduino-esp32 uses."""
    flags = [*sdk_flags(out_dir), *BOARD, f"-I{library / 'src'}", "-ffunction-sections", "-fdata-sections"]
    flags += [*(each for each in WARNINGS if each != "-Wpedantic"), *switch, *extra]
    for name in ("Arduino.h", "M5Unified.h"):
        (out_dir / name).write_text('#include "fake_arduino.h"\n')
    objects = []
    for source in (sketch, *library.glob("src/*.c*"), C_DIR / "fake_esp_idf.c", C_DIR / "fake_arduino.cpp"):
        language = ["-xc", "-std=gnu99"] if source.suffix == ".c" else ["-xc++", "-std=gnu++11"]
        objects.append(out_dir / f"{source.name}.o")
        run_tool("c++", *language, *flags, "-c", source, "-o", objects[-1])
    run_tool("c++", "-pthread", "-Wl,--gc-sections", *objects, "-o", out_dir / "sketch")
    return out_dir / "sketch"
