"""What a suite lacks, and what would fill each gap."""

import re
from collections.abc import Iterator
from contextlib import suppress

from rig.audio.effects import active_level_dbfs
from rig.audio.samples import to_wave
from rig.errors import RigError
from rig.suite.fixtures import NEAR_MISS, Fixture
from rig.suite.suite import Suite
from rig.text import count

_ENOUGH_SPEAKERS, _ENOUGH_CALLERS = 5, 3
_QUIET_DBFS, _QUIETER_DB = -38, -10  # 12 dB under ordinary speech
_TELEVISION = re.compile(r"(?<![a-z])(tv|television|telly)(?![a-z])", re.IGNORECASE)
_CONDITION = "Under `conditions` in gates.yaml, list `{}`."
_ADD = "`rig fixtures add FILE --id ID --speaker CODE --consent FORM {}`"


def _is_quiet(suite: Suite, fixture: Fixture) -> bool:
    with suppress(RigError):  # it is not here, or `rig fixtures verify` reports it
        return active_level_dbfs(to_wave(suite.samples(fixture.id))) < _QUIET_DBFS
    return False


def gaps(suite: Suite) -> Iterator[str]:
    """A margin plays calls alone, so its scenes fill no gap. What an absent fixture says is unknown."""
    fixtures, conditions = suite.fixtures.values(), suite.config.conditions
    speech = [each for each in fixtures if each.is_speech or each.absent]
    if len(people := {each.speaker for each in speech if not each.synthetic}) < _ENOUGH_SPEAKERS:
        yield (
            f"Speakers: {count(len(people), 'real one')}. Add {_ENOUGH_SPEAKERS} or more, of residents' "
            "ages, with `rig fixtures import MANIFEST.csv --consent FORM`."
        )
    callers = {each.speaker for each in fixtures if each.may_be_call and not each.waiver}
    if len(callers) < _ENOUGH_CALLERS and suite.config.calls_for_help != "none":
        how = _ADD.format("--help-phrase WORDS")
        yield f"Calls for help: by {count(len(callers), 'speaker')}. Have {_ENOUGH_CALLERS} or more: {how}."
    if not any(each.level_db <= _QUIETER_DB for each in conditions) and not any(
        _is_quiet(suite, f) for f in speech
    ):
        yield "Quiet speech: none. " + _CONDITION.format("{name: faint, level_db: -20}")
    labels = [*(each.noise or "" for each in conditions), *(t for f in fixtures for t in (f.slice, *f.tags))]
    if not any(map(_TELEVISION.search, labels)):
        yield ("Television: none. " + _CONDITION.format("{name: tv, noise: television, snr_db: 15}"))
    if not any(each.near_miss or each.slice.casefold() == NEAR_MISS for each in fixtures):
        yield f'Near misses, such as "that was helpful": none. Add some with {_ADD.format("--near-miss")}.'
    if all(each.is_speech or each.is_cry for each in fixtures if not each.absent):
        yield "Silence and room noise: none. Add some with " + _ADD.format('--text ""') + "."
