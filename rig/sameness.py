"""Whether two sets of results are of the same device. A resume, shards, `extend` and a proof all ask here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rig.options import PLAN_FLAGS
from rig.records import Canaries, Header, Setup, System
from rig.signal.outline import are_alike, distance_db

Facts = Mapping[str, object]  # by what a person would call each
_FAR_SLOWER, _SHORT_SHARE = 2, 0.05  # frame times scatter, and short ones most


def circumstances(system: System) -> dict[str, object]:
    """What has to be the same even for two builds to be compared."""
    start = system.start
    return {
        "path": system.path,
        "bench": system.bench,
        "device": "virtual" if system.virtual else "a board",
        "loudspeaker level": f"{system.speech_db_spl:g} dB" if system.speech_db_spl else "uncalibrated",
        # A reset and a restart give the same state.
        "start of each trial": start.replaced(method="reset") if start and start.afresh else start,
        **({"microphone spacing": f"{metres} m"} if (metres := system.microphone_spacing_m) else {}),
    }


def fingerprint(setup: Setup) -> dict[str, object]:
    """The same build in the same circumstances, on any board, heard by the same recognisers."""
    firmware = setup.system.firmware
    return circumstances(setup.system) | {
        "firmware": firmware and firmware.replaced(board=""),
        "recogniser": [(each.weights_sha256, each.window) for each in setup.listeners],
    }


def differing(ours: Facts, theirs: Facts) -> list[str]:
    """The names of the facts that both have, and that are not the same."""
    return [name for name, fact in ours.items() if theirs.get(name, fact) != fact]


def _of_a_run(header: Header) -> Facts:
    return fingerprint(header) | {
        # The version of the rig's decoder only renews the cache.
        "recogniser": [replace(each, decoder=0).fingerprint for each in header.listeners],
        "calibration": (header.system.calibration, header.system.reference_microphone),
        "suite": header.suite_fingerprint,
        "downstream": header.downstream,
        "version of the rig": header.versions,
        "options": header.options.model_dump(include={*PLAN_FLAGS, "only", "fault", "fault_at"}),
    }


def between_parts(one: Header, other: Header, canaries: Sequence[Canaries]) -> list[str]:
    """What stops the two from being parts of one run. `canaries` has a check of each, where they have one.

    A program may read any file, and a team's own recogniser may change behind its name. So those are also
    known by what they make of fixed audio.
    """
    found = differing(_of_a_run(one), _of_a_run(other))
    if one.probe and other.probe:
        distances = [distance_db(ours, theirs) for ours in one.probe for theirs in other.probe]
        scatter_db = max(distance_db(*one.probe), distance_db(*other.probe))
        found += [] if are_alike(distances, scatter_db) else ["effect of the device on audio"]
    found += ["device's events"] if differing(one.probe_events, other.probe_events) else []
    if len(canaries) == 2 and not one.recogniser.is_pinned:  # it may vary a little without having changed
        ours, theirs = (each.clips for each in canaries)
        if 2 * len(differing(ours, theirs)) > len(ours.keys() & theirs.keys()):
            found.append("recogniser's words for the canary clips")
    return found


def since(then: Header, now: Header, canaries: Sequence[Canaries]) -> list[str]:
    """For a resume. Shards have their own boards, processors and plans, and one journal has one of each."""
    of_one_journal = {
        "board": then.system.firmware != now.system.firmware,
        "device's frame times": then.probe
        and now.probe_share > _FAR_SLOWER * then.probe_share + _SHORT_SHARE,
        "plan": then.plan[: len(now.plan)] != now.plan  # it may have grown, but not by another fixture
        or (then.fixtures, then.late_calls) != (now.fixtures, now.late_calls)
        or differing(then.stimuli, now.stimuli),
    }
    return between_parts(then, now, canaries) or [name for name, changed in of_one_journal.items() if changed]
