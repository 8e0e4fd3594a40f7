"""Telling one sound card from another. ALSA's number for a card can change at any boot."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SYSFS = Path("/sys")
# PortAudio's name for an ALSA card, as in "USB Audio Device: - (hw:1,0)". The second number is its output.
_CARD_NUMBER = re.compile(r"(?<=hw:)\d+(?=,\d+\)$)")


@dataclass(frozen=True)
class Card:
    name: str
    rate_hz: int | None = None  # at which it plays
    hardware: str | None = None  # what and where it is, if the system says
    has_namesake: bool = False  # among the attached cards

    def is_the_one(self, name: str, hardware: str | None) -> bool:
        """Whether it is the card that once had this name and hardware."""
        if _unnumbered(name) != _unnumbered(self.name):
            return False
        if hardware and self.hardware:
            return hardware == self.hardware
        return name == self.name or not self.has_namesake


def _unnumbered(name: str) -> str:
    return _CARD_NUMBER.sub("", name)


def identify(name: str, rate_hz: int, attached: Iterable[str]) -> Card:
    """`name` and `attached` are PortAudio's names."""
    number = _CARD_NUMBER.search(name)
    has_namesake = any(other != name and _unnumbered(other) == _unnumbered(name) for other in attached)
    return Card(name, rate_hz, _hardware(number[0]) if number else None, has_namesake)


def _hardware(number: str) -> str | None:
    """The socket counts too, since cheap cards of one model share a serial number or have none."""
    link = SYSFS / f"class/sound/card{number}/device"
    if not link.exists():
        return None
    device = link.resolve()
    if not (usb := next((each for each in (device, *device.parents) if (each / "idVendor").exists()), None)):
        return device.name
    vendor, product, serial, socket = (
        _attribute(usb / name) for name in ("idVendor", "idProduct", "serial", "devpath")
    )
    # By its controller, since the numbers of USB buses can change at a boot too.
    controller = next((each.parent.name for each in usb.parents if re.fullmatch(r"usb\d+", each.name)), "")
    return f"USB {vendor}:{product}{serial and f' serial {serial}'} in socket {socket} of {controller}"


def _attribute(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace").strip()
    except OSError:
        return ""
