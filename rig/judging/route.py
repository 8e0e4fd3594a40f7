"""Whose problem a change from the baseline is."""

from rig.gates.asr_ifr import AsrIfrGate, task_change
from rig.gates.gate import Evidence
from rig.gates.quorum import status_of
from rig.gates.relative import RelativeGate
from rig.gates.suite import GatedSuite
from rig.judging.report import Route
from rig.trial import by_clip


def _is_confirmed(evidence: Evidence) -> bool:
    """Whether a clip that loses more tasks has been shown to be worse by itself."""
    pairs, clips = evidence.words.pairs("tasks"), by_clip(evidence.unwaived)
    return any(
        pairs[c].change > 0 and status_of(own, evidence) == "fail" for c, own in clips.items() if c in pairs
    )


def route(suite: GatedSuite, evidence: Evidence) -> Route | None:
    if not (evidence.baseline and (change := task_change(evidence))):
        return None
    ifr_limit, wer_limit = (
        min((g.tolerance for g in suite.config.gates if isinstance(g, kind)), default=default)
        for kind, default in ((AsrIfrGate, 0.02), (RelativeGate, 0.01))
    )
    ifr, control, wer = (
        f"{abs(100 * each):.3g}" for each in (change.asr_ifr.value, change.control, change.wer)
    )
    if change.control < 0:
        detail = (
            f"Of every 100 requests, {control} more fail even as written text. "
            "Look at the downstream or the test."
        )
        return Route("downstream_or_test", detail)
    if (suspect := change.suspect(ifr_limit)) and (suspect.result == "worse" or _is_confirmed(evidence)):
        detail = (
            f"Of every 100 requests, {ifr} more fail when spoken, and they still work as written text. "
            "Look at the speech path."
        )
        return Route("speech_path", detail)
    if change.wer > wer_limit:
        cost = f"Of every 100 requests, {ifr} more fail, which is within tolerance or chance."
        cost = cost if change.asr_ifr.value > 0 else "No more requests fail than before."
        detail = f"Of every 100 words in requests, {wer} more are misheard. {cost}"
        return Route("wording", detail)
    return Route("none", "Requests work as often as in the baseline, within tolerance.")
