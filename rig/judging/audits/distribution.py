"""Whether the suite is as hard as what devices hear in the field."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rig.audio.decode import read_recording
from rig.audio.difficulty import estimate_snr_db, speaking_rate_hz
from rig.audio.samples import RATE_HZ, Samples, to_wave
from rig.errors import RigError
from rig.judging.audits.material import files_at, is_audio, once_per_file
from rig.judging.report import Audit
from rig.store.cache import Cache
from rig.suite.suite import Suite
from rig.text import count

FEWEST_RECORDINGS = 5
LONGEST_S = 600
PERCENTILES = (10, 25, 50, 75, 90)
_VERSION = "difficulty 1"
# Each quantity, its unit, and the gap from the suite to the field that matters at each quartile.
_QUANTITIES = {
    "snr_db": ("SNR", "dB", {"p50": -3.0, "p25": -3.0}),
    "duration_s": ("duration", "s", {"p50": 2.0, "p75": 2.0}),
    "rate_hz": ("speaking rate", "syllables/s", {"p25": -0.5, "p75": 0.5}),
}

Facts = dict[str, float | None]


def _facts(samples: Samples) -> Facts:
    wave = to_wave(samples)
    return {
        "snr_db": estimate_snr_db(wave),
        "duration_s": len(wave) / RATE_HZ,
        "rate_hz": speaking_rate_hz(wave),
    }


def _of_file(path: Path) -> Facts:
    return _facts(read_recording(path, max_s=LONGEST_S).samples)


def _of_fixture(suite: Suite, name: str) -> Facts:
    return _facts(suite.samples(name))


def _spread(group: Sequence[Facts], name: str) -> dict[str, float] | None:
    if not (values := [value for facts in group if (value := facts[name]) is not None]):
        return None
    return {f"p{p}": round(float(np.percentile(values, p)), 2) for p in PERCENTILES}


def _easier(name: str, ours: dict[str, float], theirs: dict[str, float]) -> str | None:
    """The field is harder if it is noisier, longer, or reaches slower or faster speech."""
    label, unit, gaps = _QUANTITIES[name]
    for p, gap in gaps.items():
        if theirs[p] < ours[p] + gap if gap < 0 else theirs[p] > ours[p] + gap:
            return f"{label} {p} {ours[p]:.1f} {unit} against {theirs[p]:.1f}"
    return None


def distribution(suite: Suite) -> Audit:
    speech = [fixture for fixture in suite.fixtures.values() if fixture.is_speech and not fixture.unavailable]
    synthetic = sum(fixture.synthetic for fixture in speech)
    share = "All" if synthetic == len(speech) else f"{synthetic:,}"
    verb = "is" if share == "1" else "are"
    causes = [f"{share} of the whole suite's spoken fixtures {verb} synthetic"] if synthetic else []
    details: dict[str, Any] = {"synthetic": synthetic}
    field, unread = _field(suite)
    checked = len(field) >= FEWEST_RECORDINGS and speech
    if not suite.config.audit.field_audio:
        summary = "No field audio is named under audit.field_audio in gates.yaml."
    elif not checked:
        summary = (
            f"Only {count(len(field), 'field recording')} could be read, and {FEWEST_RECORDINGS} are needed."
        )
    else:
        cache = Cache("measures", enabled=True)
        ours = [cache.remember(f.sha256, _VERSION, partial(_of_fixture, suite, f.id)) for f in speech]
        details |= {
            name: {"suite": _spread(ours, name), "field": _spread(field, name)} for name in _QUANTITIES
        }
        gaps = [
            gap
            for name in _QUANTITIES
            if all(details[name].values()) and (gap := _easier(name, *details[name].values()))
        ]
        causes += [f"The suite is easier than the field ({'; '.join(gaps)})"] if gaps else []
        summary = f"Compared with {count(len(field), 'field recording')}."
    if unread:
        summary += f" {count(len(unread), 'file')} could not be read. {unread[0]}"
    if causes:
        details["upper_bound"] = f"{'. '.join(causes)}, so this score is an upper bound."
        summary += f" {details['upper_bound']}"
    if not checked:
        return Audit(status="not checked", summary=summary, details=details)
    return Audit(status="found" if causes else "clean", summary=summary, details=details)


def _field(suite: Suite) -> tuple[list[Facts], list[str]]:
    found, unread, name = [], [], suite.config.audit.field_audio
    try:
        paths = list(filter(is_audio, files_at(suite.root, name))) if name else []
    except RigError as error:
        return [], [str(error)]
    for path in paths:
        try:
            found.append(once_per_file(path, _VERSION, partial(_of_file, path)))
        except RigError as error:
            unread.append(str(error))
    return found, unread
