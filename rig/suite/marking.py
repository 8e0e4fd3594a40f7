"""A transcript against what its fixture expects."""

from dataclasses import replace
from functools import partial

from rig.scoring.align import align
from rig.scoring.drift import has_left_its_language
from rig.scoring.negation import changes_negation
from rig.scoring.phrases import has_phrase
from rig.suite.suite import Suite
from rig.trial import Trial


def with_transcript(trial: Trial, transcript: str, suite: Suite) -> Trial:
    fixture = suite.fixtures[trial.fixture]
    text, language = fixture.text, fixture.language
    holds = partial(has_phrase, transcript, language=language)
    judged = "" if fixture.is_cry else transcript  # a scream has no right spelling
    alignment = align(text, judged, language)
    missed = [each for each in fixture.required if not each.is_in(transcript, text)]
    heard = not any(each.what == "help phrase" for each in missed) if fixture.help_phrase else None
    unsaid = (phrase for phrase in suite.help_phrases if not fixture.says(phrase))
    false_help = None if fixture.is_call else next(filter(holds, unsaid), None)
    lost = tuple(each.words for each in missed if each.what == "entity")
    reasons = []
    if heard is False:
        reasons.append(f'missed the help phrase "{fixture.help_phrase}"')
    if false_help:
        reasons.append(f'heard "{false_help}", which nobody said')
    if lost:
        reasons.append("lost " + ", ".join(f'"{entity}"' for entity in lost))
    if negation_changed := bool(alignment.words) and changes_negation(text, transcript, language):
        reasons.append("a negation was added or lost")
    if invented_text := not alignment.words and alignment.errors > 0:
        reasons.append("invented text")
    elif round(alignment.wer, 9) > fixture.max_wer:
        reasons.append(f"WER {alignment.wer:.0%}, over {fixture.max_wer:.0%}")
    return replace(
        trial,
        outcome="fail" if reasons else "pass",
        reasons=tuple(reasons),
        transcript=transcript,
        errors=alignment.errors,
        words=alignment.words,
        help_heard=heard,
        false_help=false_help,
        private_phrase=not fixture.restricted and suite.holds_private_phrase(transcript),
        entities_missing=lost,
        negation_changed=negation_changed,
        invented_text=invented_text,
        non_english=has_left_its_language(judged, text, language),
    )
