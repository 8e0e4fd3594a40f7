"""Words that every view of a report shares."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

from rig.baseline.hearing import ALL, CALLS, Change, Group, Slide
from rig.gates.gate import Problem
from rig.gates.registry import traits_of
from rig.gates.verdict import UNDECIDED, GateResult
from rig.judging.report import AcceptedCall, ClipResult, Metrics, Report
from rig.scoring.chance import says_nothing
from rig.signal.defects import BROKEN
from rig.signal.findings import UNNAMED, Finding
from rig.text import all_of, count, names, was

HEADLINES = {"pass": "PASS", "fail": "FAIL", "could_not_measure": "COULD NOT MEASURE"}
HEARS = {
    "better": "hears better",
    "worse": "hears worse",
    "mixed": "hears better in one way and worse in another",
    "same": "hears the same",
    "cannot_tell": "is not shown to hear better or worse",
}
SHOWN_MISHEARD = 8
_BAD = ("worse", "mixed")
REHEARSAL = "REHEARSAL, qualifies nothing"
BY_REFERENCE = ", as the reference recogniser heard it"
COMMAND = re.compile(r"`([^`\n]+)`")  # as the rig's messages quote one


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.1%}"


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def passes(report: Report, clip: ClipResult) -> str:
    """To follow its name. A clip that lacks some of its trials has no tally worth reading."""
    lacking = any(trial.outcome == "invalid" and trial.clip == clip.clip for trial in report.trials)
    return "" if lacking else f" {clip.passed}/{clip.runs}"


def waived(report: Report) -> str:
    clips = [clip.clip + passes(report, clip) for clip in report.clips if clip.waiver]
    return f"Waived: {', '.join(clips)}" if clips else ""


def misheard(report: Report) -> str:
    """The names, medicines and doses that even the accepted build gets wrong."""
    found = [f'"{each.words}" ({each.clip}, {each.lost} in {each.trials})' for each in report.misheard]
    return f"The accepted build mishears {names(found, SHOWN_MISHEARD)}." if found else ""


def confirmation(report: Report) -> str:
    if not (clips := [f"{clip.clip} {clip.passed}/{clip.runs}" for clip in report.clips if clip.added]):
        return ""
    trials = count(sum(clip.added for clip in report.clips), "more trial")
    return f"Suspects had {trials}, on fresh seeds. In all they passed: {names(clips, 8)}."


def how_it_hears(report: Report) -> str | None:
    """Against the baseline, unless that would speak well of a run that has lost words, or is broken."""
    if not report.comparison or report.verdict == "could_not_measure":
        return None
    failed = {traits_of(gate.kind).reads for gate in report.gates if gate.status == "fail"}
    warned = {traits_of(gate.kind).reads for gate in report.gates if gate.failure} - {"time"}
    marred = (failed | warned) - {"signal"} or any(each.fault in BROKEN for each in report.findings)
    return HEARS[report.comparison.result] if report.comparison.result in _BAD or not marred else None


def _remark_on_hearing(report: Report) -> str | None:
    """`how_it_hears`, where that is news: it explains a failure or a change, or it is a gain."""
    if not (report.comparison and (hears := how_it_hears(report))):
        return None
    if report.comparison.result in _BAD:
        return hears if report.verdict == "fail" else None
    return f"changed, and {hears}" if report.findings else hears if hears == HEARS["better"] else None


def _remarks(report: Report) -> list[str]:
    """What has to stand beside the verdict wherever that is shown."""
    calls, suspects = report.waived_calls, (each for gate in report.gates for each in gate.suspects)
    clips = {clip.clip for clip in report.clips} if report.verdict == "pass" else set()
    undecided = list(dict.fromkeys(e.name for e in suspects if e.result == "undecided" and e.name in clips))
    said = [
        _remark_on_hearing(report),
        calls and f"{len(calls)} call{'s' * (len(calls) > 1)} for help waived: {names(calls, 3)}",
        AcceptedCall.listed(report.accepted_calls),
        undecided and f"undecided: {names(undecided, 3)}",
        report.not_run and f"{count(len(report.not_run), 'fixture')} could not be played here",
        report.options.shard and "one shard",
        report.stopped_early and "stopped early",
        report.options.purpose == "rehearsal" and REHEARSAL,
    ]
    return [str(each) for each in said if each]


def headline(report: Report) -> str:
    """With the names of the gates, for those who wrote them."""
    failed = [gate.name for gate in report.gates if gate.status == "fail" and report.verdict == "fail"]
    words = HEADLINES[report.verdict] + (f": {', '.join(failed)}" if failed else "")
    return words + (f" ({said})" if (said := "; ".join(_remarks(report))) else "")


def caveats(report: Report) -> str:
    """The headline's remarks as sentences, to follow `sentence`."""
    said = _remarks(report)
    if hears := _remark_on_hearing(report):
        said[0] = f"against the baseline, it {hears}"
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in said)


def meaning(gate: GateResult) -> str:
    """What its failure or warning means, in plain words."""
    if not gate.failure:  # it only has a doubt, or its report is from before gates said this
        return f'The gate "{gate.name}" {"failed" if gate.status == "fail" else "has a warning"}'
    return gate.failure + (BY_REFERENCE if gate.of_reference else "")


def gravest_first(gates: Iterable[GateResult]) -> list[GateResult]:
    """A dead device or a lost call is what a resident would suffer, and the signal is the likely reason."""

    def rank(gate: GateResult) -> tuple[bool, ...]:
        traits = traits_of(gate.kind)
        grave = (
            traits.reads == "device",
            traits.stands_alone,
            traits.judges_each_call,
            traits.reads == "signal",
        )
        return gate.status == "fail", not gate.of_reference, *grave

    return sorted(gates, key=rank, reverse=True)


def _of_a_pass(report: Report) -> str:
    """A recording is one call, under however many conditions it was played."""
    listened = any(
        gate.status == "pass" and traits_of(gate.kind).reads == "decisions" for gate in report.gates
    )
    calls = {c.fixture: c.waiver for c in report.clips if c.help_phrase or (c.by_event and listened)}
    counted = sum(not waiver for waiver in calls.values())
    warned = [meaning(gate) for gate in gravest_first(report.gates) if gate.failure]
    but = f"but {warned[0][0].lower()}{warned[0][1:]}" if warned else ""
    if not counted:
        unchecked = "every call for help is waived" if calls else "no call for help was checked"
        return f"No gate blocks, {but}, and {unchecked}" if but else f"No gate failed, but {unchecked}"
    heard = all_of(counted, "calls for help") if counted > 1 else "The one call for help"
    heard += f" that {'counts' if counted == 1 else 'count'}" if counted < len(calls) else ""
    played = [
        trial.help_heard is not False or trial.device_decides
        for trial in report.trials
        if trial.fixture in calls and not calls[trial.fixture]
    ]
    how = "" if all(played) else f" in {sum(map(bool, played))} of {len(played)} trials"
    return f"{heard} {was(counted)} heard{how}, {but or 'and no gate failed'}"


def sentence(report: Report) -> str:
    """The result, for someone who has never used the rig."""
    if report.verdict == "could_not_measure":
        return "There is no verdict on the firmware"
    if report.verdict == "fail":
        return meaning(gravest_first(report.gates)[0])
    return _of_a_pass(report) if report.trials else f"The {report.options.purpose} passed"


def decided(report: Report) -> tuple[list[GateResult], str]:
    """The gates worth a line each, and a sentence on those that an early stop left open."""
    gates = [gate for gate in report.gates if gate.summary != UNDECIDED]
    rest = len(report.gates) - len(gates)
    return gates, f"{count(rest, 'other gate')} had not decided when the run stopped." if rest else ""


def warning_of(gate: GateResult) -> str:
    return f"{f'{meaning(gate)}. ' if gate.failure else ''}Gate {gate.name}: {gate.summary}"


def of_calls(report: Report) -> str:
    """They are no slice, and can decide alone whether the run hears better or worse."""
    calls = report.comparison and report.comparison.group(CALLS)
    if not (calls and calls.hearing):
        return ""
    scores = f"{score(calls.hearing.before)} → {score(calls.hearing.after)}"
    result = calls.result.replace("_", " ")
    return f"Help phrases against the baseline: {result}, with a hearing score of {scores}."


def held_against(report: Report) -> dict[str, list[str]]:
    """By clip: the gates that it fails alone. Its trials may still pass, as when only an event is late."""
    held: dict[str, list[str]] = {}
    for gate in report.gates:
        if (gate.failure or gate.status == "fail") and not traits_of(gate.kind).pooled:
            for clip in dict.fromkeys(problem.clip for problem in gate.problems):
                held.setdefault(clip, []).append(gate.name)
    return held


def standing(report: Report, gate: GateResult) -> str:
    """Its status, which must not read as final while trials have no result."""
    return "pass so far" if gate.status == "pass" and report.metrics.invalid else gate.status


def other_notes(report: Report) -> list[str]:
    elsewhere = (*report.not_covered, report.options.fault_note)
    return [note for note in (confirmation(report), *report.notes) if note and note not in elsewhere]


def calls_on_page(report: Report) -> str:
    """Why a headline's count of calls is not the number of calls listed. Empty where the two agree."""
    clips = [clip for clip in report.clips if clip.help_phrase or clip.by_event]
    accepted, calls = {call.clip for call in report.accepted_calls}, {clip.fixture for clip in clips}
    apart = {
        "Waived, and not counted": [clip.clip for clip in clips if clip.waiver],
        "Counted apart, by the device's event": [c.clip for c in clips if c.by_event and not c.waiver],
        "Counted apart, against its misses in the baseline": [c.clip for c in clips if c.clip in accepted],
    }
    said = "".join(f" {how}: {names(own, 3)}." for how, own in apart.items() if own)
    played = f", played as {len(clips)} clips" * (len(clips) > len(calls))
    return f"This run has {count(len(calls), 'call')} for help{played}.{said}" if said or played else ""


def _moved_groups(report: Report, way: str) -> Iterator[str]:
    for group in report.comparison.groups if report.comparison else ():
        if group.result in (way, "mixed"):
            if group.wer and (group.wer.result == way or not group.failures):
                yield f"{group.name} (WER {percent(group.wer.before)} → {percent(group.wer.after)})"
            elif group.failures and (group.failures[1] > group.failures[0]) == (way == "worse"):
                yield f"{group.name} ({_failures(group)})"


def on_recognisers(report: Report) -> Iterator[str]:
    """What got better and worse with another recogniser, and what the reference recogniser says of a loss."""
    if report.verdict == "could_not_measure" and report.metrics.invalid:
        return
    if (moves := report.clip_moves) and report.recogniser:
        for way, clips in (("better", moves.better), ("worse", moves.worse)):
            parts = [
                *_moved_groups(report, way),
                *([f"{count(len(clips), 'clip')}: {names(clips)}"] * bool(clips)),
            ]
            yield f"{way.capitalize()} with this recogniser: {'; '.join(parts) or 'nothing'}."
    if reference := report.reference:
        metrics, hears = reference.metrics, reference.comparison and HEARS[reference.comparison.result]
        figures = f"WER {percent(metrics.wer)}, hearing {score(metrics.hearing)}"
        figures += f"; it {hears}" if hears else ""
        yield f"Reference recogniser, {reference.recogniser.model}: {figures}."
        yield from filter(None, [reference.detail])


def is_cause(report: Report, finding: Finding) -> bool:
    """A change that does no harm is the cause of nothing."""
    harmless = report.comparison is not None and report.comparison.result == "better"
    return finding.fault != UNNAMED and (finding.fault in BROKEN or not harmless)


def lead_of(report: Report, finding: Finding) -> str:
    return f"Likely cause ({finding.fault})" if is_cause(report, finding) else "What moved"


def how_it_slid(each: Slide) -> str:
    way = "fell" if each.after < each.before else "rose"
    return f'the {each.what} "{each.words}" {way} from {each.before:.2f} to {each.after:.2f}'


def slide(each: Slide) -> str:
    return f"{each.clip}: {how_it_slid(each)}"


def _change(change: Change | None, scale: float, form: str, unit: str = "") -> list[str]:
    if not change:
        return ["-", "-"]
    value, low, high = (f"{scale * each:+{form}}" for each in astuple(change.change))
    interval = "too few trials" if says_nothing(change.change) else f"{low} to {high}"
    return [
        f"{scale * change.before:{form}} → {scale * change.after:{form}}{unit}",
        f"{value} ({interval})",
    ]


def _failures(group: Group, otherwise: str = "invented text") -> str:
    what = {CALLS: "missed", ALL: "false calls"}.get(group.name, otherwise)
    return "{} {} → {}".format(what, *group.failures) if group.failures else ""


def comparison_rows(groups: Sequence[Group], counted: str = "invented text") -> Iterator[list[str]]:
    """`counted` is what their `failures` are."""
    for group in groups:
        shown = group.failures and (any(group.failures) or group.name != ALL)
        failures = _failures(group, counted) if shown else ""
        figures = *_change(group.hearing, 1, ".3f"), *_change(group.wer, 100, ".1f", "%")
        yield [group.name, group.result.replace("_", " "), str(group.clips), *figures, failures]


def what_ran(report: Report) -> str:
    options, system = report.options, report.system
    chosen = f"--only {' '.join(options.only)}" if options.only else f"{report.tier} tier"
    chosen = "soak" if options.purpose == "soak" else chosen
    bench = f' on bench "{system.bench}"' if system and system.bench else ""
    parts = [f"{chosen} over {report.path}{bench}"]
    parts += [f"shard {options.shard[0]} of {options.shard[1]}"] if options.shard else []
    parts += [count(len({clip.fixture for clip in report.clips}), "fixture")] if report.clips else []
    parts += [str(system.firmware)] if system and system.firmware else []
    return ", ".join(parts)


def failures(report: Report, *statuses: str) -> Iterator[tuple[GateResult, list[Problem], list[str]]]:
    """Each gate with the problems that are worth reading, and the clips that an earlier gate has shown."""
    shown: set[str] = set()
    for gate in gravest_first(report.gates):
        traits = traits_of(gate.kind)
        own = () if traits.reads == "signal" else gate.problems  # a signal gate's only repeat its findings
        fresh = [
            problem
            for problem in own
            if problem.clip not in shown or (traits.about_calls and not gate.of_reference)
        ]
        if gate.status in statuses and (gate.status == "fail" or fresh):
            yield gate, fresh, list(dict.fromkeys(p.clip for p in own if p not in fresh))
        shown |= {problem.clip for problem in own}


def groups(report: Report) -> list[tuple[str, Metrics]]:
    """Slices, conditions, then everything. One in which no trial has a result is left out."""
    parts = [*report.slices.items(), *((f"@{name}", each) for name, each in report.conditions.items())]
    parts = [*(parts if len(parts) > 1 else []), (ALL, report.metrics)]
    return [(name, each) for name, each in parts if each.passed or each.failed]


def against_baseline(report: Report, name: str, metrics: Metrics) -> str:
    """Of one of `groups`. Empty if it was not compared."""
    name = f"slice {name}" if name in (CALLS, ALL) and metrics is not report.metrics else name
    group = report.comparison and report.comparison.group(name)
    return group.result.replace("_", " ") if group else ""


def key_to_rates(report: Report) -> str:
    """In one line, for under the table of `figures`."""
    key = "Hearing: how sure the recogniser is of the expected text, 0 to 1. WER: words misheard."
    if report.metrics.asr_ifr is not None:
        key += (
            " ASR-IFR: requests that fail only when spoken. Control: requests that work as text."
            " CEER: names and doses wrong. CIER: failed requests, weighted by harm."
        )
    return key


def figures(report: Report) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the table of groups."""
    tasks = report.metrics.asr_ifr is not None
    compared = report.comparison is not None

    def row(name: str, metrics: Metrics) -> list[str]:
        rates = (metrics.asr_ifr, metrics.text_control_accuracy, metrics.ceer, metrics.cier) if tasks else ()
        then = metrics.baseline
        before = percent(then.wer if then else None), against_baseline(report, name, metrics)
        passed = f"{metrics.passed}/{metrics.passed + metrics.failed}"
        return [
            name,
            passed,
            score(metrics.hearing),
            *map(percent, (metrics.wer, *rates)),
            *(before if compared else ()),
        ]

    header = [
        "slice",
        "trials passed",
        "hearing",
        "WER",
        *(["ASR-IFR", "control", "CEER", "CIER"] if tasks else []),
    ]
    header += ["baseline WER", "against the baseline"] if compared else []
    return header, [row(*group) for group in groups(report)]
