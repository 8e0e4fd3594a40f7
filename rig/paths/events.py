"""Placing each of the device's events against the speech of a trial."""

from dataclasses import replace

from rig.audio.samples import RATE_HZ
from rig.capture import Capture, Stimulus
from rig.records import Event, Events

_REPEAT_S = 0.5  # a spotter may report one word in each of several frames
_LOGGED = 20


def with_events(capture: Capture, stimulus: Stimulus, start: int, length: int) -> Capture:
    """The stimulus's `speech` begins at sample `start` of a stream that is `length` long."""
    if not stimulus.watch or capture.reported is None:
        return capture
    end = start + len(stimulus.speech) - stimulus.tail_samples

    def after_s(position: int) -> float:
        return round((position - end) / RATE_HZ, 3)

    events, last_s = list[Event](), dict[str, float]()
    for each in capture.reported:
        event = Event(label=each.label.strip().casefold(), after_s=after_s(each.position))
        if event.label not in last_s or event.after_s - last_s[event.label] > _REPEAT_S:
            events.append(event)
        last_s[event.label] = event.after_s
    labels = stimulus.watch.labels
    others = [event for event in events if event.label not in labels]
    found = Events(
        labels=labels,
        raised=tuple(event for event in events if event.label in labels),
        speech_s=-after_s(start + stimulus.head_samples),
        listened_s=after_s(length),
        others=len(others),
    )
    lines = (
        f'rig: event "{e.label}", {e.after_s:+.2f} s from the end of the speech\n' for e in events[:_LOGGED]
    )
    return replace(capture, events=found, log=capture.log + "".join(lines))
