"""How commands are declared, and the flags that several of them share, each declared once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

if TYPE_CHECKING:
    from rig.asr.recogniser import MakeRecogniser
    from rig.baseline.acceptance import Approval
    from rig.runs.job import Job
    from rig.workflows.add import Part

HERE = Path()
FLAGS: dict[str, Parameter] = {}


def option(help_text: str, metavar: str | None = None, *names: str, default: Any = None, **more: Any) -> Any:
    """A `default` of ... makes it required."""
    return typer.Option(default, *names, help=help_text, metavar=metavar, show_default=False, **more)


def switch(help_text: str, name: str) -> Any:
    return option(help_text, None, name, default=False)


def _flag(name: str, kind: Any, *described: str, default: object = None) -> str:
    """`described` is what `option` takes."""
    declared = option(*described, default=default)
    FLAGS[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=declared, annotation=kind)
    return name


def _switch(name: str, help_text: str) -> str:
    return _flag(name, bool, help_text, "", f"--{name.replace('_', '-')}", default=False)


PATH = _flag(
    "path", Literal["direct", "loopback", "inject", "acoustic"], "Where the audio goes. Default: loopback."
)
RUNS = _flag("runs", int, "Repetitions of each clip, in place of those in gates.yaml.", "N")
SEED = _flag("seed", int, "Seeds each repetition's offset, gain and noise floor. Default: 0.", "N")
PIPELINE = _flag("pipeline", str, "A program as the virtual device's DSP (s16le in and out).", "CMD")
FAULT = (
    _flag(
        "fault",
        str,
        "Give a software device a fault, or several with commas. `rig device --faults` lists them.",
        "NAME[:SIZE]",
    ),
    _flag("fault_at", Literal["input", "output"], "Which side of the DSP has the fault. Default: output."),
)
DEVICE = _flag("device", str, "A program that speaks the protocol, in place of the virtual device.", "CMD")
PORT = _flag("port", str, "Serial port or pyserial URL. Default: bench.yaml, else by USB id.", "URL")
BENCH = _flag("bench", Path, "The bench's file. Default: RIG_BENCH, else bench.yaml.", "FILE")
OUT = _flag("out", Path, "Where to write. Default: a new directory in runs/.", "DIR")
NO_CACHE = _switch("no_cache", "Transcribe and measure everything again.")
SCHEDULER = _flag("scheduler", str, "Transcribe on the Dask cluster at this address.", "ADDRESS")
DECISION = _flag("decision", str, "What the result will decide. A locked suite needs it.", "TEXT")
SHOW_RESTRICTED = _switch("show_restricted", "Let restricted fixtures' words into shared output.")
PLAYING = (PIPELINE, DEVICE, PORT, BENCH, DECISION, OUT)  # what every command that plays fixtures takes
PLANNING = (PATH, RUNS, SEED)

ACCEPTING = (
    _flag("reason", str, "Why these results are accepted.", "TEXT", default=...),
    _flag("by", str, "Who accepts them. Default: git's user.name, or else the login.", "NAME"),
    _switch("accept_hard", "Accept clips that do not always pass, and hold each to no worse than this."),
    _flag(
        "accept_call",
        list[str],
        "Accept one call that is sometimes missed, at that rate. May be repeated.",
        "CLIP",
    ),
    _flag("accept_defect", list[str], "Accept a new defect, such as lost. May be repeated.", "NAME"),
)

CONSENT = _flag("consent", str, "The consent form or licence that covers it.", "REF", default=...)
SHARING = (
    _switch("public", "Its consent or licence lets its audio and words into git and shared output."),
    _switch("restricted", "Keep them out, even if it is synthetic. For a person, this is the default."),
)
MEANING = (
    _flag(
        "help_phrase", str, "Words that must be heard verbatim, in every trial. A | parts alternatives.", "P"
    ),
    _flag("language", str, "Such as de or ja. Default: the suite's.", "CODE"),
    _flag("entities", list[str], "A medicine, name, room or dose. May be repeated.", "E", "--entity"),
    _flag("intent", str, "What the downstream should make of it.", "NAME"),
    _flag("expected_event", list[str], "An event that the device has to raise. May be repeated.", "LABEL"),
)
EXPECTATION = (
    _flag("id", str, "A name for it, such as room-118-night.", "ID", "--id", default=...),
    _flag("speaker", str, "Who speaks, as a code and not a name.", "S", default=...),
    CONSENT,
    _flag("text", str, 'What is said; "" for no speech. Leave it out to correct a transcript.', "TEXT"),
    _flag(
        "slice", str, "The group that gates and reports put it in. Default: general.", "S", default="general"
    ),
    *MEANING,
    _flag("help_phrase_s", str, "Where the help phrase is, if it is quieter than the rest.", "START-END"),
    _flag("tags", list[str], "Such as age=84 or frail, to rank margins by. May be repeated.", "TAG", "--tag"),
    _flag("max_wer", str, "Its own tolerance. Default: 0.10.", "FRACTION"),
    _flag("impact", str, "The cost of losing it.", "L0..L4"),
    _flag("consent_expires", str, "The last day on which it may be played.", "YYYY-MM-DD"),
    _switch("near_miss", "Its text holds a help phrase, and yet it is no call."),
    *SHARING,
)
PART = (
    _flag("channel", int, "The channel to take, from 1. Default: a mix of all.", "N"),
    _flag("start", str, "Where to begin, in seconds or as H:MM:SS.", "TIME", default="0"),
    _flag("end", str, "Where to end.", "TIME"),
    _flag("raw_rate", int, "The file is headerless PCM at this rate.", "HZ", "--raw-rate", "--rate"),
    _flag("raw_channels", int, "How many channels that raw file interleaves. Default: 1.", "N"),
    _flag("raw_format", str, "Its samples: s16le (default), s16be, s24le, s32le or f32le.", "FORMAT"),
    _flag("track", int, "The audio track to take, from 1, if it has several.", "N"),
)

FirmwareFile = Annotated[Path, typer.Argument(metavar="FIRMWARE", help="A build directory, or an image.")]


class AsTyped(TyperGroup):
    """On Windows, Typer would expand *, ~ and $NAME even between quotes, as in `--only "call*"`."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        settings["windows_expand_args"] = False
        return super().main(*arguments, **settings)


def group(help_text: str | None = None, *, add_completion: bool = False) -> typer.Typer:
    return typer.Typer(
        cls=AsTyped,
        help=help_text,
        add_completion=add_completion,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


@dataclass(frozen=True)
class Given:
    """The shared flags of one command, by their names in FLAGS."""

    flags: dict[str, Any]
    make_recogniser: "MakeRecogniser | None"

    def pick(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.flags[name] for name in names if name in self.flags}

    def part(self) -> "Part":
        from rig.workflows.add import Part

        return Part(**self.pick(PART))

    def approval(self) -> "Approval":
        from rig.baseline.acceptance import Approval

        reason, by, hard, calls, defects = self.pick(ACCEPTING).values()
        return Approval.given(reason, by or "", defects or (), calls or (), hard=hard)

    def job(self, *, with_options: bool = True, **more: object) -> "Job":
        """Only the options that were typed are set, so that `--resume` can tell them from defaults."""
        from rig.asr.whisper import Whisper
        from rig.options import Options
        from rig.reports.screen import Screen
        from rig.runs.job import Job
        from rig.schema import validated

        typed = (self.pick(tuple(Options.model_fields)) | more) if with_options else {}
        if with_options and self.flags.get("no_cache"):
            typed["cache"] = False
        options = validated(Options, **{name: value for name, value in typed.items() if value is not None})
        own = self.pick(("out", "show_restricted"))
        return Job(HERE, options, progress=Screen(), make_recogniser=self.make_recogniser or Whisper, **own)


def taking(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds these shared flags to a command's own. Its first parameter gets them, as a `Given`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def parsed(context: typer.Context, **values: Any) -> None:
            command(Given({name: values.pop(name) for name in names}, context.obj), **values)

        context = Parameter("context", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
        _, *own = signature(command).parameters.values()
        parameters = [context, *own, *(FLAGS[name] for name in names)]
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        parsed.__dict__["__signature__"] = Signature(parameters)
        return parsed

    return decorate
