import pytest
from support.judging import (
    CALL,
    HUNDRED,
    RELATIVE,
    TEN,
    baseline_of,
    fixture,
    heard,
    results,
    speakers,
    suite_of,
    without,
)

from rig.gates.verdict import EXIT_CODES, decide
from rig.judging.word_loss import smallest_word_loss


def test_a_gate_sees_only_its_slices_and_tiers():
    suite = suite_of(
        [fixture("a", TEN, slice="tv"), fixture("b", TEN)],
        {"kind": "ceiling", "slices": "TV", "tiers": "full"},
    )
    assert results(suite, heard(suite, b=""), tier="full")["it"].status == "pass"
    assert results(suite, heard(suite, a=""), tier="full")["it"].status == "fail"
    assert results(suite, heard(suite, a=""), tier="smoke")["it"].status == "skipped"


@pytest.mark.parametrize(
    ("runs", "gate", "unfit", "code"),
    [
        ([TEN], {"kind": "ceiling"}, False, 0),
        ([""], {"kind": "ceiling"}, False, 1),
        ([""], {"kind": "ceiling"}, True, 2),
        ([TEN], {"kind": "ceiling"}, True, 2),
        ([TEN] * 4 + [None], {"kind": "ceiling"}, False, 2),
        (["", "", None], {"kind": "ceiling"}, False, 2),
        ([], {"kind": "ceiling"}, False, 2),
        ([TEN], RELATIVE, False, 2),
        ([TEN], RELATIVE | {"severity": "warn"}, False, 0),
    ],
)
def test_the_three_results(runs, gate, unfit, code):
    suite = suite_of([fixture("a", TEN)], gate)
    trials = heard(suite, a=runs)
    assert EXIT_CODES[decide(list(results(suite, trials).values()), trials, unfit=unfit)] == code


def test_more_clips_and_tighter_gates_see_smaller_losses():
    def seen(number, *gates):
        suite = suite_of(speakers(number), *gates)
        asked = [gate for gate in suite.gates if not suite.is_optional(gate)]
        return smallest_word_loss(suite, heard(suite), asked, baseline_of(heard(suite)))

    assert (seen(40), seen(40, {"kind": "ceiling"}), seen(40, RELATIVE)) == (None, 0.2, 0.02)
    few, many = (
        suite_of([fixture(f"c{n}", "one word lost fails") for n in range(size)]) for size in (5, 200)
    )
    assert [smallest_word_loss(each, heard(each), each.gates[:4]) for each in (few, many)] == [
        0.1,
        0.005,
    ]


def test_a_rate_over_part_of_its_clips_does_not_block():
    suite = suite_of(speakers(2), {"kind": "ceiling"})
    assert results(suite, heard(suite, s0=without(30), s1=None))["it"].status == "unmeasured"
    trials = heard(suite, s0=without(30))
    assert results(suite, trials[:1], tier="full", only=["s0"])["it"].status == "warn"
    assert results(suite, trials, tier="full", only=["s*"])["it"].status == "fail"


def test_a_gate_with_nothing_to_judge_never_passes():
    suite = suite_of([CALL, fixture("a", TEN, slice="s")], {"kind": "ceiling", "slices": "s"})
    gates = results(suite, heard(suite, a=None))
    assert (gates["it"].status, gates["false_help"].status) == ("unmeasured", "skipped")
    waived = suite_of([fixture("a", TEN, waiver="known")], {"kind": "ceiling"})
    assert results(waived, heard(waived))["it"].status == "skipped"


def test_the_control_has_no_device_and_a_shard_no_pooled_gate():
    suite = suite_of([CALL], {"kind": "ceiling"})
    for options, skipped in (({"path": "direct"}, "device"), ({"shard": (1, 2)}, "it")):
        found = results(suite, heard(suite), **options)
        assert {name for name, gate in found.items() if gate.status == "skipped"} == {"false_help", skipped}


def test_a_selection_that_holds_all_of_a_gates_clips_can_block():
    suite = suite_of([fixture("a", TEN, slice="tv"), fixture("b", TEN)], {"kind": "ceiling", "slices": "tv"})
    assert results(suite, heard(suite, a="")[:1], tier="full", only=["a"])["it"].status == "fail"


def test_a_failure_shows_its_worst_run_and_only_the_clips_that_got_worse():
    suite = suite_of(speakers(9), RELATIVE, {"name": "limit", "kind": "ceiling"})
    trials = heard(suite, **{f"s{n}": [HUNDRED, without(95), HUNDRED] for n in range(8)})
    gates = results(suite, trials, heard(suite))
    for name in ("it", "limit"):
        assert [problem.diff.startswith("[-alpha") for problem in gates[name].problems] == [True] * 8
    assert (
        gates["quorum"].problems[0].detail.startswith("undecided: word errors 38.0 over 5 runs, against 0.0")
    )


def test_a_pooled_gate_is_reproduced_by_the_whole_run_and_any_other_by_one_fixture():
    suite = suite_of([fixture("a", TEN)], {"kind": "ceiling"})
    gates = results(suite, heard(suite, a=""), seed=3)
    assert (gates["it"].reproduce, gates["quorum"].reproduce) == (
        "rig run --seed 3",
        "rig run --only a --seed 3",
    )
