"""Why a device gives no answer to hello, from what it printed meanwhile."""

import re

from firmware_bridge.complaints import BROWNOUT, ERROR_LOG
from firmware_bridge.console import Console
from firmware_bridge.transport import Obstacle

# From the ROM and the bootloader. They reboot too, with no application to blame.
_NO_IMAGE = re.compile(r"(?m)^.*(?:invalid header: |flash read err|No bootable app|load partition table).*")
# By software or a watchdog. Power, the RST button, a brownout and USB have other codes.
_OWN_RESET = re.compile(r"rst:0x(?:3|7|8|9|b|c|d|10|11|12) .*")
_LOOP_BOOTS = 2


def diagnose(fresh: Console) -> tuple[str, Obstacle, str] | None:
    """With the device's own words, or None if it does not say. `fresh` holds nothing from before."""
    text = fresh.text
    if fresh.in_download_mode:
        return None
    if complaint := fresh.complaint:
        if BROWNOUT in complaint.words:
            return "its power fails as it starts", "brownout", complaint.words
        return "the firmware crashes as it starts", "crashing", complaint.words
    if no_image := _NO_IMAGE.search(text):
        return "the chip finds no firmware to boot", "no_firmware", no_image[0][:120]
    if len(resets := _OWN_RESET.findall(text)) >= _LOOP_BOOTS:
        errors = [line[:120] for line in text.split("\n")[:-1] if ERROR_LOG.match(line)]
        return "the firmware keeps rebooting", "crashing", " ".join([*errors[-1:], resets[0][:80]])
    return None
