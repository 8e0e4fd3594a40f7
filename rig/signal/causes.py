"""From the measures that moved to the faults that moved them.

One fault moves many measures. The causes are tried from the most specific to the least, and each
takes with it the symptoms that it explains, so that what is left over is a second fault.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rig.audio.samples import RATE_HZ
from rig.signal.measures import BANDS
from rig.signal.shifts import Flags, Shift, TrialColumns

_TONE = tuple(BANDS)
_CUTS = ("cut_start_ms", "cut_end_ms")
_HOLES = ("gated_percent", "silenced_percent", "dropout_ms", "stuck_ms")
_STRAY = 0.25  # of the clips that the widest finding covers
_WIDESPREAD = 0.7  # of the trials: a symptom comes and goes with the audio, a second fault does not


@dataclass(frozen=True)
class Finding:
    fault: str
    detail: str
    clips: tuple[str, ...]


def finding(trials: TrialColumns, fault: str, detail: str, which: Flags) -> Finding:
    if not which.all():
        detail += f", in {np.count_nonzero(which)} of {len(which)} trials"
    return Finding(fault, detail, trials.clips_of(which))


class _Case:
    """The evidence that no cause has explained yet."""

    def __init__(self, trials: TrialColumns, shifts: Mapping[str, Shift]) -> None:
        self.trials, self.shifts = trials, shifts
        self.open = {name for name, shift in shifts.items() if shift.exceeded}
        self.findings: list[Finding] = []

    def moved(self, *names: str) -> bool:
        return not self.open.isdisjoint(names)

    def share(self, *names: str) -> float:
        """The share of the measured trials in which any of these is beyond its tolerance."""
        measured = np.logical_or.reduce([~np.isnan(self.shifts[name].changes) for name in names])
        return float(np.count_nonzero(self.where(*names)) / max(int(np.count_nonzero(measured)), 1))

    def where(self, *names: str) -> Flags:
        which: Flags = np.logical_or.reduce([self.shifts[n].beyond & (n in self.open) for n in names])
        return which

    def change(self, name: str) -> float:
        return self.shifts[name].change or 0.0

    def usual(self, name: str, where: str) -> float:
        """The median of a measure over the trials in which `where` moved; NaN unless most have it."""
        values = self.trials.now(name)[self.shifts[where].beyond]
        taken = np.sort(values[~np.isnan(values)])
        return float(taken[len(taken) // 2]) if len(taken) > 0.4 * len(values) else np.nan

    def name(self, fault: str, detail: str, *evidence: str) -> None:
        self.findings.append(finding(self.trials, fault, detail, self.where(*evidence)))
        self.explains(*evidence, "distortion_db")

    def explains(self, *symptoms: str) -> None:
        self.open.difference_update(symptoms)

    def may_explain(self, *symptoms: str) -> None:
        self.explains(*(name for name in symptoms if self.share(name) < _WIDESPREAD))

    def events(self, kind: str, what: str) -> str:
        total = f"{kind}_ms"
        each, every = self.usual(f"{kind}_each_ms", total), self.usual(f"{kind}_every_ms", total)
        if not np.isnan(every):
            return f"{_ms(each)} {what} every {_ms(float(f'{every:.2g}'))}"
        if self.change(total) > 1.5 * each:
            return f"{_ms(each)} {what} at a time, {_ms(self.change(total))} in a trial"
        return f"{_ms(self.change(total))} {what}"


def explain_shifts(trials: TrialColumns, shifts: Mapping[str, Shift]) -> list[Finding]:
    case = _Case(trials, shifts)
    for cause in _CAUSES:
        cause(case)
    # Any fault upsets an odd clip in odd ways. A real second fault shows once the first is mended.
    widest = max((len(found.clips) for found in case.findings), default=0)
    kept = [found for found in case.findings if len(found.clips) > widest * _STRAY]
    return sorted(kept, key=lambda found: len(found.clips) <= widest / 2)


def _ms(value: float) -> str:
    return f"{value:.0f} ms" if value >= 10 else f"{value:.2g} ms"


def _up_or_down(change_db: float) -> str:
    return f"{'up' if change_db > 0 else 'down'} {abs(change_db):.1f} dB"


def _bit_depth(case: _Case) -> None:
    if case.moved("unused_bits") and not (case.share("level_db") > 0.5 and case.change("level_db") > 12):
        bits = 16 - case.usual("unused_bits", "unused_bits")
        case.name("bit_depth", f"only the top {bits:.0f} bits of each sample are used", "unused_bits")
        case.explains(
            "noise_dbfs", "hum_dbfs", "dc_percent", "repeated_ms", "replayed_ms", *_HOLES, *_CUTS, *_TONE
        )
        case.may_explain("level_db", "clipped_percent", "lost_ms")


def _sample_rate(case: _Case) -> None:
    if case.moved("rate_ppm") and case.share("rate_ppm") >= case.share("lost_ms", "repeated_ms") / 2:
        ppm = case.change("rate_ppm")
        size = f"{abs(ppm):.0f} ppm" if abs(ppm) < 5000 else f"{abs(ppm) / 1e4:.1f}%"
        rate = f"{RATE_HZ * (1 + ppm / 1e6):.0f} Hz for {RATE_HZ}"
        case.name("sample_rate", f"sample rate {size} {'high' if ppm > 0 else 'low'} ({rate})", "rate_ppm")
        case.may_explain(
            "lost_ms", "repeated_ms", "delay_ms", "level_db", "gated_percent", "hum_dbfs", *_CUTS
        )
        case.explains(*_TONE)


def _slips(case: _Case) -> None:
    if case.share("hum_dbfs") > _WIDESPREAD:
        case.explains("replayed_ms")  # hum on digital silence repeats exactly
    if case.share("replayed_ms") > case.share("lost_ms", "repeated_ms", "stuck_ms", "dropout_ms") / 2:
        case.name("repeated", case.events("replayed", "repeated"), "replayed_ms")
        case.explains("repeated_ms")
        case.may_explain("lost_ms")
        _explain_slips(case)
    shares = {kind: case.share(f"{kind}_ms") for kind in ("lost", "repeated")}
    named = False
    for kind in sorted(shares, key=shares.__getitem__, reverse=True):
        if not shares[kind] or shares[kind] < max(shares.values()) / 3:
            continue
        if shares[kind] <= _STRAY * case.share(*case.open):
            continue  # with part of it missing, a clip that repeats itself can be matched in the wrong place
        if kind == "repeated" and case.share("dropout_ms") >= shares[kind]:
            continue  # what was added is silence
        case.name(kind, case.events(kind, kind), f"{kind}_ms")
        named = True
    if named:
        if not case.moved("dropout_ms") or not shares["repeated"]:
            case.explains("lost_ms", "repeated_ms")
        _explain_slips(case)


def _explain_slips(case: _Case) -> None:
    case.explains("rate_ppm", "replayed_ms")
    if case.change("delay_ms") < 0 and case.shifts["lost_ms"].exceeded:
        case.explains("delay_ms")  # what is lost before the first clear sound brings that sound forward
    case.may_explain("delay_ms", "level_db", "gated_percent", "noise_dbfs", "hum_dbfs", *_CUTS, *_TONE)


def _gate(case: _Case) -> None:
    silenced = case.share("silenced_percent")
    holes = case.share("dropout_ms", "stuck_ms")
    if silenced and (silenced >= holes / 2 or case.share("gated_percent", "silenced_percent") > 2 * holes):
        _name_gate(case)


def _name_gate(case: _Case) -> None:
    if case.moved("gated_percent"):
        detail = f"quiet audio is gated away: {case.change('gated_percent'):.0f}% of the sound is missing"
    else:
        detail = f"quiet audio is gated to silence for {case.change('silenced_percent'):.0f}% of the time"
    case.name("gated", detail, "gated_percent", "silenced_percent")
    case.explains("dropout_ms", *_CUTS)
    case.may_explain("level_db", "stuck_ms", "noise_dbfs", "hum_dbfs", *_TONE)


def _holes(case: _Case) -> None:
    for kind, what in (("stuck", "stuck on one value"), ("dropout", "of zeros")):
        if case.moved(f"{kind}_ms"):
            other = "dropout_ms" if kind == "stuck" else "stuck_ms"
            if case.share(f"{kind}_ms") < case.share(other) / 3:
                case.explains(f"{kind}_ms")
                continue
            share = case.share(f"{kind}_ms")
            case.name(kind, case.events(kind, what), f"{kind}_ms")
            if case.share(other) < share / 3 or (
                kind == "stuck" and case.change(other) < case.change("stuck_ms") / 3
            ):
                case.explains(other)
            case.explains("gated_percent", "silenced_percent", "repeated_ms", "replayed_ms", "lost_ms")
            case.may_explain("clipped_percent")  # a value held at a peak
            case.may_explain("level_db", "dc_percent", "hum_dbfs", "noise_dbfs", "delay_ms", *_CUTS, *_TONE)


def _level(case: _Case) -> None:
    change = case.change("level_db")
    if not case.moved("level_db"):
        return
    others = case.share("clipped_percent", "gated_percent", "noise_dbfs", *_CUTS, *_TONE)
    if case.share("level_db") < min(_WIDESPREAD, others):
        return  # more likely a symptom; if nothing claims it, it is named at the end
    if change < 0 and case.moved("clipped_percent") and case.usual("distortion_db", "level_db") > -15:
        return
    if change > 0 and case.share("clipped_percent") >= 0.5:
        return  # the clipping is what harms the speech, and its finding gives the gain
    if change < 0 and case.share("bass_db") >= 0.5 and case.change("bass_db") < 0:
        return  # a high-pass filter takes power with it
    _name_level(case)


def _name_level(case: _Case) -> None:
    if not case.moved("level_db"):
        return
    change = case.change("level_db")
    case.name("level", f"level {_up_or_down(change)}", "level_db")
    case.explains("unused_bits")
    case.may_explain("gated_percent", *_TONE)
    if change < -20:
        case.explains(*_HOLES, *_CUTS, *_TONE)  # the quiet parts round to zero
    case.explains(*(name for name in ("noise_dbfs", "hum_dbfs") if case.change(name) < change + 6))


def _clipping(case: _Case) -> None:
    if case.moved("clipped_percent"):
        share, ceiling = case.change("clipped_percent"), case.usual("peak_dbfs", "clipped_percent")
        where = "full scale" if ceiling > -0.1 else f"{ceiling:.1f} dBFS"
        detail = f"{share:.1f}% of samples clipped at {where}"
        if case.moved("level_db") and (change := case.change("level_db")) > 0:
            detail = f"level {_up_or_down(change)}, and {detail}"
            case.explains("noise_dbfs", "hum_dbfs", "dc_percent", "unused_bits")
        case.name("clipping", detail, "clipped_percent")
        case.explains("level_db", *(name for name in _TONE if case.change(name) > 0))
        case.may_explain("gated_percent", "dc_percent", "noise_dbfs", "hum_dbfs", *_TONE)


def _cuts(case: _Case) -> None:
    for fault, end in (("cut_start", "first"), ("cut_end", "last")):
        name = f"{fault}_ms"
        if case.moved(name) and case.share(name) > _STRAY * case.share(*case.open):
            case.name(fault, f"the {end} {_ms(case.change(name))} are missing", name)
            case.explains("gated_percent")
            case.may_explain("level_db", "dc_percent", *_TONE)
            if fault == "cut_start" and case.change("delay_ms") < 0:
                case.explains("delay_ms")
            case.may_explain("noise_dbfs", "hum_dbfs")


def _delay(case: _Case) -> None:
    if case.moved("delay_ms"):
        change = case.change("delay_ms")
        case.name("delay", f"{_ms(abs(change))} {'more' if change > 0 else 'less'} delay", "delay_ms")


def _dc(case: _Case) -> None:
    if case.moved("dc_percent"):
        case.name(
            "dc", f"DC offset of {case.usual('dc_percent', 'dc_percent'):.1f}% of full scale", "dc_percent"
        )


def _hum(case: _Case) -> None:
    if not case.moved("hum_dbfs"):
        return
    level = case.usual("hum_dbfs", "hum_dbfs")
    if case.moved("noise_dbfs") and case.share("hum_dbfs") < case.share("noise_dbfs") / 2:
        return
    if case.moved("noise_dbfs") and level < case.usual("noise_dbfs", "noise_dbfs") - 12:
        return  # broadband noise has some power at the mains frequency too
    case.name("hum", f"{case.usual('hum_hz', 'hum_dbfs'):.0f} Hz hum at {level:.0f} dBFS", "hum_dbfs")
    if case.moved("noise_dbfs") and case.usual("noise_dbfs", "noise_dbfs") < level:
        case.explains("noise_dbfs")
    if case.change("bass_db") > 0:
        case.explains("bass_db")
    case.may_explain("level_db", *_TONE)


def _noise(case: _Case) -> None:
    if case.moved("noise_dbfs"):
        change, level = case.change("noise_dbfs"), case.usual("noise_dbfs", "noise_dbfs")
        case.name("noise", f"noise floor {_up_or_down(change)}, to {level:.0f} dBFS", "noise_dbfs")
        case.explains("hum_dbfs", *(name for name in _TONE if case.change(name) > 0))
        case.may_explain("level_db", "gated_percent", *_TONE)


def _tone(case: _Case) -> None:
    if case.moved(*_TONE) and case.share(*_TONE) >= case.share("gated_percent"):
        moved = [name for name in _TONE if case.share(name) >= case.share(*_TONE) / 3]
        detail = " and ".join(f"{BANDS[name]} {_up_or_down(case.change(name))}" for name in moved)
        case.name("bandwidth", detail, *_TONE)
        case.explains("level_db", "gated_percent")


def _soft_gate(case: _Case) -> None:
    if case.moved("gated_percent", "silenced_percent"):
        _name_gate(case)


def _leftovers(case: _Case) -> None:
    """Whatever moved and fitted no cause is still reported."""
    _name_level(case)
    if case.moved("distortion_db"):
        share = 100 * 10 ** (case.usual("distortion_db", "distortion_db") / 10)
        detail = f"{share:.2g}% of the capture's power is not in the stimulus: clicks, noise or distortion"
        case.name("distortion", detail, "distortion_db")
    rest = sorted(case.open - {"swapped_percent"})
    if rest and not case.findings:
        case.name("garbled", ", ".join(f"{name} moved by {case.change(name):+g}" for name in rest), *rest)


_CAUSES: tuple[Callable[[_Case], None], ...] = (
    _bit_depth,
    _sample_rate,
    _slips,
    _gate,
    _holes,
    _level,
    _clipping,
    _cuts,
    _delay,
    _dc,
    _hum,
    _noise,
    _tone,
    _soft_gate,
    _leftovers,
)
