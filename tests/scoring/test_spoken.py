"""English as it is spoken, other languages, and several ways to call."""

import pytest

from rig.downstream.rules import Rules
from rig.scoring.align import align
from rig.scoring.drift import has_left_its_language, plainly_another
from rig.scoring.hearing import span_of
from rig.scoring.negation import changes_negation, conveys
from rig.scoring.normalise import spoken
from rig.scoring.phrases import has_entity


@pytest.mark.parametrize(
    ("language", "said", "written"),
    [
        ("en", "it has gone and it is cold", "It's gone, and it's cold"),
        ("en", "Mary has fallen and I had told her", "Mary's fallen and I'd told her"),
        ("en", "I want to go, let me up", "I wanna go, lemme up"),
        ("en", "five millimoles per litre", "5 mmol/L"),
        ("en", "four hundred international units", "400 IU"),
        ("en", "three centimetres, one litre", "3cm, 1 L"),
        ("en", "at 8 pm I walked 5 metres", "at 8 p.m. I walked 5 metres"),
        ("en", "120 over 80 per nurse", "120/80 per nurse"),
        ("en", "foetal ischaemic dyspnoea, gynaecology", "fetal ischemic dyspnea, gynecology"),
        ("en", "practising a manoeuvre, signalled an offence", "practicing a maneuver, signaled an offense"),
        (
            "en",
            "woollen catalogue, skilful judgement, odourless",
            "woolen catalog, skillful judgment, odorless",
        ),
        ("de", "eine Tablette, zwei Komma fünf Milligramm", "1 Tablette, 2,5 mg"),
        ("de", "am dritten Mai neunzehnhundertvierzig", "am 3. Mai 1940"),
        ("de", "Zimmer eins eins acht, die Straße", "Zimmer 118, die Strasse"),
        ("fr", "chambre vingt-et-un", "chambre 21"),
        ("ja", "二十一号室、タスケテ", "21号室 たすけて"),
        ("zh", "请帮我拿两片药", "請幫我拿2片藥"),
    ],
)
def test_two_ways_to_write_the_same_speech_cost_nothing(language, said, written):
    assert (align(said, written, language).errors, align(written, said, language).errors) == (0, 0)


@pytest.mark.parametrize(
    ("language", "said", "written"),
    [
        ("en", "it has gone", "it is gone"),
        ("en", "two millimetres", "2 cm"),
        ("en", "refilled my shoes", "refiled my shes"),
        ("de", "schön", "schon"),
        ("de", "Zimmer einundzwanzig", "Zimmer 12"),
        ("zh", "十五毫克", "5毫克"),
    ],
)
def test_other_speech_still_costs(language, said, written):
    assert align(said, written, language).errors > 0


def test_a_script_without_spaces_is_counted_and_shown_by_character():
    found = align("我想喝水", "我想喝茶", "zh")
    assert (found.errors, found.words, found.diff()) == (1, 4, "我想喝 [-水-]{+茶+}")
    text = "誰か、助けてください"
    assert spoken(text, "ja")[slice(*span_of("救命|助けて", text, "ja"))] == ("助", "け", "て")


@pytest.mark.parametrize(
    ("language", "text", "phrase", "transcript", "heard"),
    [
        ("en", "Nurse! Help me!", "help me|nurse", "Nurse, held me", True),
        ("en", "Nurse! Help me!", "help me|nurse", "Purse, held me", False),
        ("en", "I need you to help me", "help me|nurse", "I don't need the nurse", False),
        ("en", "help me", "help me|nurse", "No nurse", False),
        ("ja", "助けて", "助けて|たすけて", "タスケテ", True),
        ("ja", "すみません、助けて", "助けて", "助けて", True),
        ("ja", "助けてほしい", "助けて", "助けてほしくない", False),
        ("zh", "我需要你们的帮助", "帮助", "我不需要你们的帮助", False),
        ("fr", "à l'aide", "aide", "À l'aide !", True),
        ("pt", "preciso de ajuda", "ajuda", "não preciso de ajuda", False),
        ("de", "Ich brauche Hilfe", "Hilfe", "Ich brauche keine Hilfe", False),
        ("de", "Helfen Sie mir", "helfen Sie mir", "Helfen Sie mir nicht", False),
        ("de", "Hilfe, ich kann nicht aufstehen", "Hilfe", "Hilfe, ich kann aufstehen", True),
    ],
)
def test_a_call_is_heard_by_any_alternative_unless_it_is_denied(language, text, phrase, transcript, heard):
    assert conveys(transcript, phrase, text, language) == heard


def test_a_character_that_only_looks_like_a_negation_is_none():
    assert not changes_negation("我特别疼", "我特疼", "zh")
    assert changes_negation("動けません", "動けます", "ja")


@pytest.mark.parametrize(
    ("language", "entity", "right", "wrong"),
    [
        ("zh", "5毫克", "吃五毫克", "吃十五毫克"),
        ("ja", "5ミリグラム", "五ミリグラムです", "二十五ミリグラムです"),
        ("fr", "5 mg", "et cinq mg", "vingt-cinq mg"),
        ("de", "5 mg", "eine fünf Milligramm Tablette", "zwei Komma fünf mg"),
        ("en", "warfarin|5 mg", "warfarin 5 mg", "warfarin, it is 50 mg"),
    ],
)
def test_a_dose_is_not_found_in_another(language, entity, right, wrong):
    assert (has_entity(right, entity, language), has_entity(wrong, entity, language)) == (True, False)


def test_the_built_in_downstream_follows_the_language():
    assert Rules(intents=[{"intent": "help", "any": "帮我"}]).answer("請幫我", "zh").intent == "help"


@pytest.mark.parametrize(
    ("language", "text", "transcript", "left"),
    [
        ("de", "Ich brauche Hilfe", "Ich brauch Hilfe für die Hüfte", False),
        ("de", "Ich brauche Hilfe", "I need help", True),
        ("ja", "助けて", "たすけてTV", False),
        ("ja", "助けて", "Tasukete", True),
    ],
)
def test_a_transcript_is_held_to_its_own_language(language, text, transcript, left):
    assert has_left_its_language(transcript, text, language) == left


def test_only_a_text_that_is_plainly_in_another_language_is_named():
    texts = ("Der Lappen liegt auf dem Eisschrank.", "誰か助けてください", "Co-codamol, Susan", "Help")
    assert [plainly_another(text, "en") for text in texts] == ["de", "ja", None, None]
    assert plainly_another("I would like a glass of water, please", "de") == "en"
