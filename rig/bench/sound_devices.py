"""Finding a sound device by a part of its name, where the system may list each one several times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# Windows lists a card under each of these, and again under WDM-KS, which takes it from every other program.
# The first is preferred. WASAPI is last because PortAudio reports no underrun through it, and a gap in the
# loudspeaker's sound would then be held against the firmware.
_WINDOWS_HOST_APIS = ("MME", "Windows DirectSound", "Windows WASAPI")


@dataclass(frozen=True)
class SoundDevice:
    index: int  # PortAudio's
    name: str  # MME keeps only the first 31 characters
    host_api: str

    def __str__(self) -> str:
        return f"{self.name}, {self.host_api}"


def _matching(wanted: str, devices: Sequence[SoundDevice]) -> list[SoundDevice]:
    """Those that have its words in order, as sounddevice matches them. A whole name wins over a part."""
    words = re.compile(".*".join(map(re.escape, wanted.lower().split())), re.DOTALL)
    found = [each for each in devices if words.search(str(each).lower())]
    whole = [each for each in found if wanted.lower() in (each.name.lower(), str(each).lower())]
    return whole or found


def choose(wanted: str, devices: Sequence[SoundDevice]) -> SoundDevice:
    """Raises ValueError unless `wanted` means just one card. It may end with the name of a host API."""
    listings = [
        _matching(wanted, [each for each in devices if each.host_api == api]) for api in _WINDOWS_HOST_APIS
    ]
    # The longest, since a name that MME has cut short can hide a second card. Of equals, the first.
    found = max(listings, key=len) or _matching(wanted, devices)
    if not found:
        raise ValueError("no device has that name")
    if len(found) > 1:
        raise ValueError("it fits " + " and ".join(f'"{each}"' for each in found))
    return found[0]


def names_to_offer(devices: Sequence[SoundDevice]) -> list[str]:
    """Each card once, and by its whole name."""
    listed = [each for each in devices if each.host_api == "Windows WASAPI"] or devices
    return list(dict.fromkeys(each.name for each in listed))
