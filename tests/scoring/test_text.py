import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.needs import need_data
from support.running import rig

from rig.scoring.align import align
from rig.scoring.drift import has_left_its_language
from rig.scoring.normalise import normalise
from rig.scoring.phrases import has_entity, has_phrase
from rig.scoring.statistics import lower_bound, poisson_rate, pooled_ratio, proportion


def score(path, *flags):
    return json.loads(rig("score", path, "--json", *flags, code=0).out)


@pytest.mark.parametrize("name", ["text.csv", "forms.csv", "spoken.csv"])
def test_every_shared_text_case_is_right(name):
    if not (path := need_data().parent / "cases" / name).exists():
        pytest.skip(f"RIG_TEST_DATA has no cases/{name} beside it")
    with path.open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file))
    for case, row in zip(cases, score(path)["rows"], strict=True):
        errors = case["expect_errors"]
        assert not errors or (
            row["errors"] > 0 if errors in ("some", ">0") else row["errors"] == int(errors)
        ), case
        assert not case["expect_help_heard"] or row["help_heard"] == (case["expect_help_heard"] == "yes"), (
            case
        )
        assert not case.get("expect_entities_kept") or bool(row["entities_missing"]) == (
            case["expect_entities_kept"] == "no"
        ), case


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("room two oh four", "Room 204."),
        ("seventy five milligrams", "75mg"),
        ("two point five milligrams", "2.5 mg"),
        ("I am cold", "I'm cold!"),
        ("I can not get up", "I can't get up."),
        ("is anybody there", "Is any body there?"),
        ("six o'clock", "6 o'clock"),
        ("at six o'clock", "at 6:00"),
        ("one and a half tablets", "1½ tablets"),
        ("three and a quarter miles", "3 1/4 miles"),
        ("half a milligram", "0.5 mg"),
        ("three quarters of an hour", "3/4 of an hour"),
        ("seven point five millilitres", "7,5 ml"),
        ("twelve euros and five cents", "€12.05"),
        ("twenty pence", "£0.20"),
        ("three pounds ninety nine in the shop", "£3.99 in the shop"),
        ("one dollar", "$1.00"),
        ("three point five million dollars", "$3.5 million"),
        ("the twenty first of october", "21 October"),
        ("on march the second", "on March 2"),
        ("the fourth of may nineteen thirty eight", "4 May 1938"),
        ("in his nineties", "in his 90's"),
        ("oh two oh seven nine four six oh nine five eight", "020 7946 0958"),
        ("two one two five five five oh one nine nine", "(212) 555-0199"),
        ("five hundred to one thousand milligrams", "500-1000 mg"),
        ("750 to 1250 mg", "750-1250 mg"),
        ("one and one half milligrams", "1.5 mg"),
        ("double five milligram dose", "double 5 mg dose"),
        ("paracetamol 500 mg", "paracetamol -500 mg"),
        ("sinemet 100 25", "sinemet 100/25"),
        ("rooms 1, 2 and 3", "rooms 1,2 and 3"),
        ("double oh seven", "007"),
        ("dial treble nine", "dial 999"),
        ("ten to fifteen minutes", "10-15 minutes"),
        ("negative two degrees centigrade", "\u22122 °C"),
        ("one twenty over eighty", "120/80"),
        ("go to saint thomas on park road", "go to St Thomas on Park Rd."),
        ("come in", "[door slams] Come in. *clears throat* <unk>"),
        ("café", "cafe"),
    ],
)
def test_another_spelling_is_no_error(said, written):
    assert align(said, written).errors == 0


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("fifteen milligrams", "50 mg"),
        ("two five milligram tablets", "25 mg tablets"),
        ("2.5 mg", "25 mg"),
        ("five milligrams", "five micrograms"),
        ("I can get up", "I can't get up"),
        ("I am not able", "I am notable"),
        ("two and a half milligrams", "2 mg"),
        ("two milligrams", "1/2 mg"),
        ("2½ mg", "21/2 mg"),
        ("twelve tablets", "1-2 tablets"),
        ("two pounds fifty", "£250"),
        ("fifty pence", "£50"),
        ("the third of june", "3 July"),
        ("three degrees", "-3°"),
        ("thirty eight degrees celsius", "38°F"),
        ("a year and a half", "a year and half"),
        ("125-1000 mg", "1251000 mg"),
        ("1-1-1 tablets", "111 tablets"),
        ("give June two tablets", "give June second tablets"),
        ("the test was negative, 2 tablets", "the test was minus 2 tablets"),
        ("a saint", "a street"),
        ("I need the toilet", "I need the toilet (help)"),
        ("come in", "come in [nurse please]"),
        ("мой", "мои"),
        ("कल", "काल"),
    ],
)
def test_another_meaning_is_an_error(said, written):
    assert align(said, written).errors > 0


@pytest.mark.parametrize(
    "text", ["that was helpful", "I need helping", "I need health", "I need no help", "help I need", ""]
)
def test_a_near_miss_is_not_the_help_phrase(text):
    assert not has_phrase(text, "I need help")


@pytest.mark.parametrize("text", ["I need (help)", "Oh, I NEED HELP!", "I... need... help", "[I need help]"])
def test_punctuation_and_case_do_not_hide_the_help_phrase(text):
    assert has_phrase(text, "I need help")


def test_an_entity_is_whole():
    assert has_entity("take co codamol", "cocodamol")
    assert not has_entity("room 1180", "118")
    assert not any(has_entity(text, "5 mg") for text in ("0.5 mg", "2,5 mg"))
    assert not has_entity("1/2 mg", "2 mg")
    assert not has_entity("two and one half milligrams", "0.5 mg")


@pytest.mark.parametrize(
    ("text", "entity"),
    [
        ("two and a half tablets", "half"),
        ("June 3", "3"),
        ("£2.50", "50"),
        ("2 pounds", "£2"),
        ("£2.50", "2.50"),
        ("Ring 01632 960441", "960441"),
        ("(555) 555-0142", "555-0142"),
        ("5 thousand", "5"),
    ],
)
def test_part_of_an_amount_or_a_date_is_still_an_entity(text, entity):
    assert has_entity(text, entity)


def test_a_sound_between_its_words_does_not_hide_the_help_phrase():
    assert has_phrase("I need [coughs] <help>", "I need help")


def test_plain_scoring_keeps_the_vowels_of_other_scripts():
    assert align("दिल", "दाल", plain_text=True).errors == 1


@pytest.mark.parametrize(
    ("text", "foreign"),
    [
        ("Necesito ayuda por favor", True),
        ("ありがとう", True),
        ("A café, please", False),
        ("Call Zoë", False),
        ("", False),
    ],
)
def test_output_that_has_left_english(text, foreign):
    assert has_left_its_language(text, "call Zoë") == foreign


WORDS = "one two twenty hundred oh point and mg a I'm can't o'clock 5 118 2.5 to day help , . - ( ) £ %"
WORDS += " 1/2 half june third double ° [noise] st 0"
TEXTS = st.one_of(st.text(max_size=30), st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))


@given(TEXTS, TEXTS)
@settings(derandomize=True, max_examples=300, deadline=None, database=None)
def test_any_text_matches_itself_and_errors_are_bounded(first, second):
    assert align(first, first).errors == 0
    assert align(first, "").errors == len(normalise(first))
    assert 0 <= align(first, second).errors <= max(len(normalise(first)), len(normalise(second)))


@pytest.mark.parametrize(
    ("name", "errors", "words"),
    [
        ("sclite_csrnab", 169, 1_406),
        ("librispeech_test-clean_rnnt", 1_921, 52_576),
        ("librispeech_test-other_rnnt", 5_029, 52_343),
    ],
)
def test_plain_scoring_reproduces_the_published_totals(name, errors, words):
    totals = score(need_data() / "scoring" / f"{name}.csv", "--plain")
    assert (totals["errors"], totals["words"]) == (errors, words)


def test_the_cafa_pilot_is_reproduced():
    folder = need_data() / "scoring" / "cafa"
    ours = score(folder / "conformer_360_cafa_input.csv", "--plain")
    with (folder / "cafa_reproduced_summary_360.csv").open() as file:
        for row in csv.DictReader(file):
            group = ours if row["condition"] == "OVERALL" else ours["conditions"][row["condition"]]
            assert group["speech_attributable"] == int(row["speech_attributable_count"])
            for mine, theirs in (("mean_wer", "wer"), ("asr_ifr",) * 2, ("text_control_accuracy",) * 2):
                assert group[mine] == pytest.approx(float(row[theirs]))
    demo = score(folder / "demo_results.csv", "--plain")
    assert (demo["ceer"], round(demo["cier"], 4)) == (2.0, 0.3458)


def test_the_table_on_the_terminal_puts_a_missed_call_first(tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "id,reference,hypothesis,help_phrase\na,tea,sea,\nb,I need help,I need kelp,need help\n"
    )
    lines = rig("score", path, code=0).out.splitlines()
    assert lines[0] == "b: i need [-help-]{+kelp+}  (lost the help phrase)"
    assert lines[-1].split() == ["all", "2", "4", "50.0%", "66.7%"]


def test_bad_rows_are_each_named(tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "id,reference,hypothesis\na,x,x\na,y,y\n,z,z\nb,hello, there,hello\n```\n"
    )
    lines = rig("score", path, code=2).err.splitlines()
    assert [line.removeprefix(str(path)).split(":")[1] for line in lines[:4]] == list("3456")


def test_bounds_match_their_textbook_values():
    assert lower_bound(58, 58) < 0.95 <= lower_bound(59, 59)
    assert lower_bound(0, 10) == 0
    assert (round(proportion(5, 10).low, 3), round(proportion(5, 10).high, 3)) == (0.187, 0.813)
    assert (poisson_rate(0, 2).low, round(poisson_rate(0, 2).high, 3)) == (0, 1.844)
    assert (round(poisson_rate(4, 1).low, 2), round(poisson_rate(4, 1).high, 2)) == (1.09, 10.24)


def test_rates_are_per_trial_and_per_hour():
    assert (proportion(1, 4).value, poisson_rate(4, 2).value, round(poisson_rate(4, 2).low, 3)) == (
        0.25,
        2,
        0.545,
    )


def test_the_bootstrap_interval_is_the_normal_one_for_many_groups():
    interval = pooled_ratio([0, 2] * 200, [10] * 400)  # 0.1, with a standard error of 0.005
    assert (interval.low, interval.value, interval.high) == pytest.approx((0.0902, 0.1, 0.1098), abs=0.0006)


def test_words_are_joined_only_where_that_removes_errors():
    assert (
        align("some times it is sometimes", "some times it is sometimes").diff()
        == "some times it is sometimes"
    )
    assert align("to day is fine", "today is fine").errors == 0
    assert align("is she coming to day or not", "is she coming today or not").errors == 0
