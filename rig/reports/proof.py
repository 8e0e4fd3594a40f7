"""What `rig prove` found."""

from typing import Literal

from rig.options import FaultPlace
from rig.reports.screen import say, say_each, status, table, text
from rig.schema import Record
from rig.scoring.statistics import lower_bound
from rig.text import count, names

REMOVED_DB = -20.0  # under 1% of a capture's power


class Noise(Record):
    """One gate over the A/A comparisons."""

    gate: str
    false_blocks: int
    largest: str


class WordLoss(Record):
    tier: str
    slice: str | None
    size: float
    repeats: int
    blocked: int
    blocked_on_wer: int  # by a relative or ceiling gate


class FaultResult(Record):
    fault: str
    at: FaultPlace = "output"
    harmless: bool
    verdict: str
    finding: str | None
    named: bool
    needs_name: bool = True  # behind a DSP, the evidence may be too thin for one
    left_db: float | None = None  # of a fault at the input that passed: how much of it the DSP let through
    word_gates: tuple[str, ...]  # those that blocked

    @property
    def is_removed(self) -> bool:
        return self.left_db is not None and self.left_db < REMOVED_DB

    @property
    def right(self) -> bool:
        if self.harmless or self.is_removed:
            return self.verdict == "pass"
        return self.verdict == "fail" and (self.named or not self.needs_name)


class Needed(Record):
    gate: str
    has: float
    needs: float


class RecogniserNoise(Record):
    """A team's own recogniser, asked several times about each capture of one run."""

    askings: int
    captures: int
    other_words: int  # captures that did not always give the same words
    other_outcome: tuple[str, ...]  # clips in which that turned a pass into a failure
    other_calls: tuple[str, ...]  # clips in which it lost a call for help, or made one up
    wer: tuple[float, float]  # of the best and the worst asking
    p95_s: float
    tolerances: tuple[Needed, ...]


class Proof(Record):
    format: Literal[1] = 1
    command: str
    baseline: str
    notes: tuple[str, ...]
    comparisons: int
    false_blocks: int
    budget: float = 0.01  # `false_blocks` of gates.yaml
    noise: tuple[Noise, ...]
    recogniser_noise: RecogniserNoise | None = None
    word_losses: tuple[WordLoss, ...]
    faults: tuple[FaultResult, ...]

    @property
    def is_within_budget(self) -> bool:
        """Unless the count shows, at 95% confidence, that more runs than that are blocked."""
        return lower_bound(self.false_blocks, self.comparisons) <= self.budget

    @property
    def holds(self) -> bool:
        return self.is_within_budget and all(fault.right for fault in self.faults)


def _show_noise(noise: RecogniserNoise) -> None:
    varied = f"{noise.other_words} of {count(noise.captures, 'capture')} gave other words"
    say(f"\nThe recogniser's own noise: {varied} in {noise.askings} askings", "bold")
    say(f"WER from {noise.wer[0]:.1%} to {noise.wer[1]:.1%}; 95% of calls within {noise.p95_s:.2f} s")
    if noise.other_outcome:
        say(f"These pass only some of the time, so accept them as hard clips: {names(noise.other_outcome)}")
    if noise.other_calls:
        say(
            f"A call for help comes and goes in {names(noise.other_calls)}. No tolerance excuses that.", "red"
        )
    rows = (
        (e.gate, f"{e.has:.1%}", f"{e.needs:.1%}", "too tight" * (e.needs > e.has)) for e in noise.tolerances
    )
    if noise.tolerances:
        table(("gate", "tolerance", "needs", ""), rows, numbers=range(1, 3))


def show_proof(proof: Proof) -> None:
    say_each((f"Baseline: {proof.baseline}", *proof.notes))
    if proof.comparisons:
        fits = "a budget of {} allows" if proof.is_within_budget else "is too many for a budget of {}"
        counted = f"{proof.false_blocks} false blocks in {proof.comparisons} comparisons"
        say(f"\nA/A: {counted}, which {fits.format(f'{100 * proof.budget:g}%')}", "bold")
        rows = ((each.gate, each.false_blocks, each.largest) for each in proof.noise)
        table(("gate", "false blocks", "largest noise"), rows, numbers=range(1, 2))
    if proof.recogniser_noise:
        _show_noise(proof.recogniser_noise)
    if losses := proof.word_losses:
        repeats = losses[0].repeats
        say(f"\nWords dropped: blocks in {repeats} repeats (in brackets, by WER gates alone)", "bold")
        sizes = sorted({each.size for each in losses})
        scopes = dict.fromkeys((each.tier, each.slice) for each in losses)
        cells = {(e.tier, e.slice, e.size): f"{e.blocked} ({e.blocked_on_wer})" for e in losses}
        grid = ([tier, part or "all", *(cells[tier, part, size] for size in sizes)] for tier, part in scopes)
        table(("tier", "slice", *(f"{100 * size:g}%" for size in sizes)), grid, numbers=range(2, 20))
    if proof.faults:
        right = sum(each.right for each in proof.faults)
        say(f"\nFaults and harmless changes: {right} of {len(proof.faults)} right", "bold")
        results = (
            (
                text("right", "green") if each.right else text("WRONG", "bold red"),
                each.fault,
                each.at,
                status(each.verdict),
                "block" if each.word_gates else "pass",
                each.finding or f"the DSP removes it, to {each.left_db} dB" * each.is_removed,
            )
            for each in proof.faults
        )
        table(("", "change", "at", "verdict", "words alone", "finding"), results)
