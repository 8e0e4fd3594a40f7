"""Putting firmware on the bench's board, and making sure that it is what then runs."""

import re
import time
from contextlib import closing
from pathlib import Path

from firmware_bridge import flash as flasher
from firmware_bridge.image import BRIDGE_MARKER, BRIDGE_WARNING
from firmware_bridge.transport import PortLost
from rig.bench import ports
from rig.bench.bench import Bench
from rig.bench.devices import connect_board, firmware_of
from rig.errors import FirmwareCrash, RigError
from rig.records import Firmware
from rig.text import Say

_BY_HAND = "If you entered download mode by hand, press RST once, then run `rig doctor`."
_NO_BRIDGE = "The image seems to have no bridge, which is off by default. Build it for the bench."


def read_image(path: Path) -> flasher.FirmwareImage:
    try:
        return flasher.read_firmware(path)
    except flasher.FlashError as error:
        raise RigError(str(error)) from None


def require_pair(tested: flasher.FirmwareImage, ships: flasher.FirmwareImage) -> None:
    """They are to be two builds of one release, and only the first has a bridge."""
    if ships.holds(BRIDGE_WARNING) or ships.elf_sha256 == tested.elf_sha256:
        raise RigError(
            "The image given to --ships has the bridge, so anyone with a cable could listen to the room",
            "Build it with the bridge off.",
        )
    if not tested.holds(BRIDGE_MARKER):  # and so its absence from the other would show nothing
        raise RigError(
            "The image to test lacks the bridge's marker",
            "Build it with the bridge on, from the sources that `rig export firmware` now gives.",
        )
    bench, residents = (f"{each.project} {each.version}" for each in (tested, ships))
    if re.sub(r"(?i)[-+_]bench\b", "", bench) != residents:
        raise RigError(
            f"The image to test is {bench}, and the one that ships is {residents}",
            "Build both from one commit. The bench's name or version may add -bench.",
        )


def flash_and_confirm(image: flasher.FirmwareImage, bench: Bench, port: str | None, say: Say) -> Firmware:
    with bench.lock("rig flash", say):
        try:
            flasher.flash(image, found := ports.find_port(port, bench.settings), say)
        except PortLost as lost:
            remedy = ports.remedy(lost.obstacle, port, bench.settings)
            raise RigError(f"Nothing was flashed: {lost}", remedy) from None
        except flasher.FlashError as error:
            raise RigError(f"{error}\n{_port_advice(found)}".strip()) from None
        running = _once_booted(bench, port, _BY_HAND if image.holds(BRIDGE_WARNING) else _NO_BRIDGE)
    if running.elf_sha256 != image.elf_sha256:
        raise RigError(
            f"{image.project} {image.version} ({image.elf_sha256[:9]}) was written and verified, "
            f"but the device runs "
            f"{running}. It may have booted another partition: flash the whole build directory."
        )
    return running


def _port_advice(port: str) -> str:
    """What esptool cannot know."""
    return ports.tinyusb_advice(port) if ports.may_use(port) else ports.REMEDIES["no_permission"]


def _once_booted(bench: Bench, port: str | None, advice: str) -> Firmware:
    """The reset can take the port away for a while."""
    deadline = time.monotonic() + bench.settings.reconnect_s
    while True:
        try:
            with closing(connect_board(port, bench.settings, just_booted=True)) as board:
                return firmware_of(board.hello)
        except FirmwareCrash as crash:
            raise FirmwareCrash("The image was written and verified. " + crash.cause, crash.remedy) from None
        except RigError as error:
            if time.monotonic() > deadline:
                raise RigError(
                    "The image was written and verified, but its identity is unconfirmed. "
                    + error.message
                    + f" {advice}"
                ) from None
            time.sleep(0.2)
