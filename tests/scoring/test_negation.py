import pytest
from support.judging import TEN, baseline_of, fixture, heard, results, suite_of

from rig.scoring.negation import changes_negation, conveys

TURNED_ROUND = [
    ("I cannot get up", "I can get up"),
    ("I can't feel my legs", "I can feel my legs"),
    ("I think I need help", "I do not think I need help"),
    ("I have taken my tablets", "I haven't taken my tablets"),
    ("There is pain in my chest", "There is no pain in my chest"),
    ("I have had my dinner", "I have never had my dinner"),
    ("I need help now", "I need no help now"),
    ("Somebody has come", "Nobody has come"),
    ("I am able to stand", "I am unable to stand"),
    ("Take it with food", "Take it without food"),
    ("It is all right", "It ain't all right"),
    ("I can see but I cannot move", "I cannot see but I can move"),
]
THE_SAME = [
    ("I cannot get up", "I can't get up"),
    ("I cannot get up", "I could not get out"),
    ("No one has come", "Nobody has come"),
    ("I am not able to stand", "I am unable to stand"),
    ("No, no, no, I feel dizzy", "No, I feel dizzy"),
    ("Oh, I need help", "Oh no, I need help"),
    ("Oh no, help me", "Oh, help me"),
    ("No, no, help me", "no help me"),
    ("Room No. 5 is cold", "Room number 5 is cold"),
    ("I can't, I can't get up", "I can't get up"),
    ("I don't know", "I dunno"),
    ("You know better", "You no better"),
    ("Please turn the light off", "Please turn the night off"),
]


@pytest.mark.parametrize(("pair", "changed"), [(p, p in TURNED_ROUND) for p in TURNED_ROUND + THE_SAME])
def test_a_negation_that_is_added_or_lost_fails_a_trial_whatever_its_wer(pair, changed):
    for said, got in (pair, pair[::-1]):
        assert changes_negation(said, got) == changed
        suite = suite_of([fixture("a", f"{TEN} {said}", max_wer=0.9)])
        assert heard(suite, a=f"{TEN} {got}")[0].outcome == ("fail" if changed else "pass")


@pytest.mark.parametrize(
    ("transcript", "right"),
    [
        (f"{TEN} I think I need help", True),
        (f"{TEN} I do not think I need help", False),
        (f"{TEN} I don't think that I need help", False),
        (f"{TEN} not that I need help", False),
        (f"{TEN} no, I need help", True),
        (f"not {TEN} I think I need help", True),
        (f"{TEN} I don't think I need help, oh yes, yes dear, I need help", True),
    ],
)
def test_a_call_that_comes_back_denied_is_a_missed_call(transcript, right):
    text = f"{TEN} I think I need help"
    assert conveys(transcript, "I need help", text) == right
    suite = suite_of([fixture("call", text, help_phrase="I need help", max_wer=0.9)])
    assert results(suite, heard(suite, call=transcript))["help_phrase"].status == (
        "pass" if right else "fail"
    )


def test_a_hard_clip_may_not_trade_a_harmless_error_for_a_negation():
    suite = suite_of([fixture("a", "Tell Susan I cannot get up")])
    before = heard(suite, a=["Tell Suzanne I cannot get up"] * 5)
    assert baseline_of(before, {"a"}).clips["a"].negation_changed == 0
    for text, status in (("Tell Susanna I cannot get up", "pass"), ("Tell Susan I can get up", "fail")):
        assert results(suite, heard(suite, a=[text] * 5), before, hard={"a"})["quorum"].status == status
