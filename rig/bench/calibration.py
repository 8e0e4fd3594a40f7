"""The loudspeaker's level, from a sound meter. The device's microphone would cancel a gain regression."""

import re
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from rig.audio.effects import band_pass
from rig.audio.noise import pink
from rig.audio.samples import RATE_HZ, Wave, gain, level_dbfs
from rig.bench.bench import Bench
from rig.bench.cards import Card
from rig.bench.soundcard import Speaker
from rig.errors import RigError
from rig.files import refuse_git_leftovers, write_atomically
from rig.records import UNCALIBRATED
from rig.schema import Record
from rig.text import Say

SPEECH_DBFS = -26.0  # ordinary speech in a fixture, and the level of the calibration noise
NOISE_S = 90
_HEADROOM_DB = 2.5  # of a fixture that peaks at -4 dBFS, once a trial has varied its gain


class Calibration(Record):
    format: Literal[1] = 1
    db_spl: float  # the meter's reading of the calibration noise
    weighting: Literal["A", "C", "Z"]
    distance_m: float
    device: str
    channel: int
    measured: date
    expires: date
    hardware: str | None = None  # of the card, where the system says
    rate_hz: int | None = None  # at which the card played


@dataclass(frozen=True)
class PlaybackLevel:
    gain_db: float | None  # for every stimulus; None when none is known
    description: str  # what reports say of it
    calibrated: bool = False
    doubt: str = ""  # of a calibration that is used all the same


def calibration_noise(seconds: float) -> Wave:
    """Pink noise within the band that small loudspeakers and speech share."""
    noise = band_pass(pink(round(seconds * RATE_HZ), np.random.default_rng(0)), 200, 6_000)
    return noise * gain(SPEECH_DBFS - level_dbfs(noise))


def calibration_path(bench: Bench) -> Path:
    return bench.folder / f"calibration-{bench.settings.name}.json"


def playback_level(bench: Bench, card: Card, today: date) -> PlaybackLevel:
    """One gain serves all fixtures, so a quiet call for help stays quiet."""
    try:
        stored = Calibration.model_validate_json(calibration_path(bench).read_bytes())
    except FileNotFoundError:
        return PlaybackLevel(None, UNCALIBRATED)
    except ValidationError:
        refuse_git_leftovers(calibration_path(bench), calibration_path(bench).read_bytes())
        raise RigError(
            f"{calibration_path(bench)} is not a calibration that this rig reads", "Run `rig calibrate`."
        ) from None
    speaker = bench.settings.speaker
    if stored.channel != speaker.channel or not card.is_the_one(stored.device, stored.hardware):
        other = ", ".join(filter(None, (f'"{stored.device}"', stored.hardware, f"channel {stored.channel}")))
        return PlaybackLevel(None, f"{UNCALIBRATED} (the calibration is of {other})")
    gain_db = speaker.speech_db_spl - stored.db_spl
    if today > stored.expires:  # the gain stays, so that the level still matches the baseline's
        return PlaybackLevel(gain_db, f"{UNCALIBRATED} (the calibration expired on {stored.expires})")
    level = f"{speaker.speech_db_spl:g} dB({stored.weighting}) SPL at {stored.distance_m:g} m"
    return PlaybackLevel(
        gain_db, f"{level}, calibrated on {stored.measured}", True, doubt=_doubt(stored, card)
    )


def _doubt(stored: Calibration, card: Card) -> str:
    if card.has_namesake and not (stored.hardware and card.hardware):
        return "another card has the same name, and only their numbers tell the two apart"
    if stored.rate_hz and card.rate_hz and stored.rate_hz != card.rate_hz:
        return f"the card played at {stored.rate_hz:,} Hz when it was calibrated"
    return ""


def _ask(weighting: str) -> str:
    try:
        return input(f"Hold the meter beside the device, on slow. It reads, in dB({weighting}): ")
    except EOFError:
        raise RigError("No reading was typed. Give one with --reading.") from None


def _reading(typed: str) -> float:
    found = re.fullmatch(r"(?i)\s*(\d+(?:[.,]\d+)?)\s*(?:db.*)?", typed)
    if not found or not 20 <= (db_spl := float(found[1].replace(",", "."))) <= 120:
        raise RigError(
            f'The reading is "{typed}". Give a level from 20 to 120 dB, such as 64.5. Nothing was stored.'
        )
    return db_spl


def calibrate(
    bench: Bench,
    reading: str | None,
    weighting: Literal["A", "C", "Z"],
    distance_m: float,
    days: int,
    say: Say,
) -> list[str]:
    """With no `reading` of the meter, asks for one while the noise plays. Returns what to tell the user."""
    with bench.lock("rig calibrate", say), closing(Speaker(bench.settings.speaker)) as speaker:
        speaker.play(calibration_noise(NOISE_S))
        say(
            f'Pink noise is playing on "{speaker.name}", for up to {NOISE_S} s. '
            f"Leave the volume as it is from now on."
        )
        db_spl, today = _reading(reading or _ask(weighting)), date.today()
        card = speaker.card
    stored = Calibration(
        db_spl=db_spl, weighting=weighting, distance_m=distance_m, device=card.name,
        channel=bench.settings.speaker.channel, measured=today, expires=today + timedelta(days),
        hardware=card.hardware, rate_hz=card.rate_hz,
    )  # fmt: skip
    if (short_db := bench.settings.speaker.speech_db_spl - db_spl) > _HEADROOM_DB:
        raise RigError(
            f"{db_spl:g} dB is {short_db:.1f} dB under speech_db_spl, "
            f"and fixtures would clip on the way there. "
            "Turn the amplifier up, and calibrate again. Nothing was stored."
        )
    write_atomically(calibration_path(bench), stored.model_dump_json(indent=2).encode() + b"\n")
    level = playback_level(bench, card, today)
    return [
        f"Speech will play at {level.description} (a gain of {level.gain_db or 0:+.1f} dB).",
        f"The card played at {card.rate_hz:,} Hz."
        + (f" It is known as {card.hardware}, so leave it there." if card.hardware else ""),
        f"Wrote {calibration_path(bench)}, good until {stored.expires}.",
    ]
