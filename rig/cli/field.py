"""Commands that explain a failure from the field."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from rig.cli import flags
from rig.cli.flags import Given, group, option, switch, taking
from rig.errors import FirmwareCrash, RigError
from rig.invocation import from_here

app = group()


@app.command()
@taking(*flags.MEANING, *flags.PART, flags.RUNS, *flags.FAULT, *flags.PLAYING, flags.SHOW_RESTRICTED)
def locate(
    given: Given,
    what: Annotated[str, typer.Argument(metavar="FIXTURE_OR_FILE")],
    text: str | None = option("For a file: what is said.", "TEXT"),
) -> None:
    """Find the stage at which a recording stops being heard. Exits 1 if there is one.

    Given a file of any length and no --text, it looks for the call in it, and lists the candidates.

    \b
    Examples:
      rig locate night.flac --help-phrase 'help|nurse'
      rig locate room-118 --pipeline ./my_dsp
      rig locate night.m4a --text 'I think I need help' --help-phrase 'I need help'
    """
    from rig.audio.decode import TooLong
    from rig.privacy.text import terminal_is_private
    from rig.reports.locate import show_location
    from rig.reports.search import show_search
    from rig.workflows.add import language_for
    from rig.workflows.locate import choose, locate
    from rig.workflows.search import Wanted, search

    job, meaning, suite = given.job(), given.pick(flags.MEANING), None
    if text is None and meaning["expected_event"] and Path(what).is_file():
        raise RigError(f'Say what is said in {what} with --text. For a cry with no words, that is --text "".')
    if text is not None or not Path(what).is_file():
        with suppress(TooLong):
            suite = choose(job, what, given.part(), meaning | {"text": text})
    if not suite:
        language = meaning["language"] and language_for(job.root, meaning["language"])
        found, page = search(job, Wanted(Path(what), given.part(), meaning["help_phrase"] or text, language))
        show_search(found, from_here(page), hide_words=not terminal_is_private(job.show_restricted))
        raise typer.Exit(found.exit_code)
    location, file = locate(job, suite)
    hidden = suite.fixtures[location.fixture].restricted and not terminal_is_private(job.show_restricted)
    show_location(location, from_here(file), hide_words=hidden)
    raise typer.Exit(location.exit_code(port_given=bool(job.options.port)))


@app.command()
@taking(*flags.PLANNING, *flags.FAULT, *flags.PLAYING)
def sweep(
    given: Given,
    fixtures: Annotated[
        list[str], typer.Argument(metavar="FIXTURE...", help="Ids or globs. Each has to survive.")
    ],
    vary: Literal["level", "snr", "room", "speed", "telephone", "history", "pause", "playback"] = option(
        "Default: level. history is the level of what is heard first, and playback that of the device's own.",
        default="level",
    ),
    values: str = option(
        "Points, with commas between. For room: RT60s or impulse responses.", "LIST", default=""
    ),
    nominal: float | None = option(
        "What the margin is from. Default: 0 dB, 15 dB SNR, 0.4 s, 1, -26 dBFS, 0 s, -20 dBFS.", "X"
    ),
    level: float | None = option("Hold the level at this gain.", "DB"),
    noise: str | None = option(
        "pink (default), white, room_tone, clatter, music, television, day_room, or a file.", "NOISE"
    ),
    snr: float | None = option("Hold the noise at this SNR.", "DB"),
    room: str | None = option("Hold the room: an RT60 in seconds, or an impulse response.", "ROOM"),
    speed: float | None = option("Hold the speed at this factor.", "X"),
    telephone: bool = switch("Hold the band to a telephone's.", "--telephone"),
    after: str | None = option("What is heard first: television, speech, a noise, or a file.", "SOUND"),
    after_level: float | None = option("Hold that sound at this level. Default: -16.", "DBFS"),
    pause: float | None = option("Hold the silence before the clip at this length.", "SECONDS"),
    playback: str | None = option(
        "What the device plays meanwhile: prompt, music, speech, or a file.", "SOUND"
    ),
    playback_level: float | None = option("Hold that playback at this level. Default: -20.", "DBFS"),
    compare: list[Path] | None = option("An earlier sweep to plot beside this one.", "DIR"),
    label: str | None = option("This sweep's name in the plot. Default: its firmware.", "TEXT"),
    save_as: str | None = option("Keep the first failing point as a new fixture.", "ID"),
) -> None:
    """Find how quiet or noisy a recording can get and be heard.

    \b
    Examples:
      rig sweep quiet_help-04 --vary snr --noise clatter --out old
      rig sweep quiet_help-04 --vary snr --noise clatter --pipeline ./new_dsp --compare old
      rig sweep quiet_help-04 --vary history --device build/rig-device
      rig sweep quiet_help-04 --vary playback --playback music --device build/rig-device
    """
    from rig.reports.screen import say
    from rig.reports.sweep import read_sweep, show_sweep
    from rig.workflows.sweep import sweep_into, sweeper_for

    job, others = given.job(), [read_sweep(each, vary) for each in compare or []]
    held = {"level_db": level, "noise": noise, "snr_db": snr, "speed": speed, "telephone": telephone or None}
    history = {"after": after, "after_dbfs": after_level, "pause_s": pause}
    playing = {"playback": playback, "playback_dbfs": playback_level}
    sweeper = sweeper_for(job, fixtures, vary, room, **held, **history, **playing)
    if save_as and (what := sweeper.beyond_a_fixture):
        raise RigError(f"A fixture cannot hold {what}", "List the condition that the sweep prints.")
    result, folder = sweep_into(sweeper, values, nominal, label, others)
    show_sweep(result, others)
    say(f"Wrote {from_here(folder / 'sweep.png')} and sweep.json")
    if sweeper.crashes:
        raise FirmwareCrash(f"The device failed during the sweep: {sweeper.crashes[0]}", "Mend that first.")
    if save_as:
        added = sweeper.save_failure(result, save_as).fixture
        steps = ", ".join(added.provenance.steps)
        say(f"Added {added.id} ({steps}). It fails today: mend that, or accept it as a hard clip.")
