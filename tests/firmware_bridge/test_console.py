"""The reason that is quoted for each way in which ESP-IDF firmware dies."""

import pytest
from support.panics import ABORT, BOOT, ENDING, ERROR_CHECK, REGISTERS, aborting, panicking

from firmware_bridge.console import Console
from rig.privacy.quotes import quoting, without_quote
from rig.privacy.text import shown

ASSERT = "assert failed: feed audio.c:12 (count > 0)"
OVERFLOW = "***ERROR*** A stack overflow in task afe has been detected."
CANARY = "Debug exception reason: Stack canary watchpoint triggered (afe)"
WATCHDOG = "E (5310) task_wdt: Task watchdog got triggered. The following tasks/users did not reset in time:"
REASONS = {
    "own words": (aborting("no codec at 0x40"), "no codec at 0x40"),
    "smashed stack": (aborting("Stack smashing protect failure!"), "Stack smashing protect failure!"),
    "assert": (aborting(ASSERT), ASSERT),
    "overflow": (aborting(OVERFLOW), OVERFLOW),
    "abort": (ABORT, "abort() was called at PC 0x4200b1c7 on core 0"),
    "logged abort": (
        "\x1b[0;31mE (412) mic: no ES7210\x1b[0m\r\n" + ABORT,
        "E (412) mic: no ES7210 abort() was called at PC 0x4200b1c7 on core 0",
    ),
    "error check": (
        ERROR_CHECK,
        "ESP_ERROR_CHECK failed: esp_err_t 0x105 (ESP_ERR_NOT_FOUND) at 0x4200b1c4 "
        'file: "./main/microphone.c" line 88 func: open_codec expression: probe(bus, 0x40)',
    ),
    "exception": (
        panicking("LoadProhibited", "Exception was unhandled."),
        "Guru Meditation Error: Core  1 panic'ed (LoadProhibited). Exception was unhandled.",
    ),
    "canary": (
        panicking("Unhandled debug exception", details=CANARY + " \r\n"),
        f"Guru Meditation Error: Core  1 panic'ed (Unhandled debug exception). {CANARY}",
    ),
    "task watchdog": (
        f"{WATCHDOG}\r\nE (5310) task_wdt:  - IDLE0 (CPU 0)\r\n"
        "E (5310) task_wdt: Tasks currently running:\r\n"
        f"E (5310) task_wdt: CPU 0: afe\r\nE (5310) task_wdt: Print CPU 0 backtrace\r\n{ENDING}",
        f"{WATCHDOG} - IDLE0 (CPU 0) Tasks currently running: CPU 0: afe",
    ),
}


def complaint(text, piece=10_000):
    console, data = Console(), text.encode()
    for start in range(0, len(data), piece):
        console.add(data[start : start + piece])
    return console.complaint


@pytest.mark.parametrize("piece", [1, 64, 10_000])
@pytest.mark.parametrize(("printed", "reason"), REASONS.values(), ids=REASONS)
def test_the_reason_is_quoted_however_the_text_arrives(printed, reason, piece):
    assert complaint(BOOT + printed + BOOT, piece).words == reason


def test_a_boot_loop_that_is_joined_at_any_point_gives_its_whole_reason():
    loop = BOOT + aborting("no codec at 0x40")
    assert {complaint(loop[start:] + loop).words for start in range(len(loop))} == {"no codec at 0x40"}


@pytest.mark.parametrize("before", [REGISTERS, "I (900) wifi: connected"])
def test_a_line_that_merely_comes_before_a_backtrace_is_no_reason(before):
    assert complaint(BOOT + before + ENDING).words.startswith("Backtrace: 0x")


def test_an_error_check_that_does_not_abort_is_no_crash():
    assert not complaint("ESP_ERROR_CHECK_WITHOUT_ABORT failed: esp_err_t 0x107 at 0x4200b1c4\r\n")


@pytest.mark.parametrize(
    "printed",
    [
        aborting('heard "Ashby", saying "Ashby"'),
        "E (9) asr: heard Ashby\r\n" + ABORT,
        ERROR_CHECK.replace("probe(bus, 0x40)", 'heard("Ashby")'),
        aborting("assert failed: heard Ashby"),
    ],
)
def test_nothing_that_is_quoted_is_public(printed):
    message = quoting("it rebooted", complaint(BOOT + printed).words)
    assert "Ashby" in (whole := shown(message, allowed=True))
    assert "Ashby" not in str(message)
    assert "Ashby" not in (cut := without_quote(whole))
    assert without_quote(cut) == cut
