"""Recording with the device's own microphone."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rig.audio.decode import Recording, read_recording
from rig.audio.samples import RATE_HZ, write_wav
from rig.bench.bench import Bench
from rig.bench.devices import capture_stream, connect_board, firmware_of
from rig.errors import FirmwareCrash, RigError
from rig.records import Firmware
from rig.text import Say


def record_microphone(
    bench: Bench, port: str | None, seconds: float, file: Path, say: Say
) -> tuple[Recording, Firmware]:
    """It is left in `file`."""
    wanted = round(seconds * RATE_HZ)
    with bench.lock("rig fixtures record", say), closing(connect_board(port, bench.settings)) as board:
        say(f"Recording for {seconds:g} s. Speak now.")
        capture = capture_stream(board, lambda link: link.listen(lambda received: received >= wanted))
    if capture.samples is None:
        kind = FirmwareCrash if capture.fault else RigError
        raise kind("Nothing was recorded: " + (capture.problem or ""), "`rig doctor` checks the device.")
    firmware = firmware_of(board.hello)
    write_wav(file, capture.samples[:wanted])
    recording = read_recording(file)  # read back as any recording is, for the same warnings
    return replace(
        recording, steps=(f"recorded at {firmware.mic_gain_db:g} dB of microphone gain",)
    ), firmware
