"""What transcribers and recognisers write for a sound, such as [noise] or (coughs). Nobody said it.

Only these known words count, so that a bracketed "help" stays a word.
"""

import re

_STEMS = (
    "applaus|audio|babbl|bark|beep|bell|breath|buzz|chatter|chim|chuckl|clap|clatter|clear|click|cough|"
    "crosstalk|cri|cry|exhal|gasp|giggl|groan|grunt|hum|inaudibl|indistinct|inhal|knock|laugh|laughter|moan|"
    "mumbl|music|nois|paus|ring|rustl|sigh|sil|silenc|slam|smack|sneez|sniff|snor|sob|sound|static|unclear|"
    "unintelligibl|unk|wheez|whistl|yawn|scream|shout|shriek|wail|whimper|yell"
)
_SOUND = re.compile(rf"(?:{_STEMS})(?:e|s|es|[bmp]?(?:ed|ing))?")
_SOURCES = (
    "background|birds?|blank|dog|door|doorbell|dramatic|faint|gentle|heavily|heavy|lip|loud|loudly|phone|"
    "playing|plays|soft|softly|television|throat|tv|upbeat|vocalized"
)
_BRACKETED = re.compile(r"\[[^\[\]]{1,40}\]|\([^()]{1,40}\)|<[^<>]{1,40}>|\{[^{}]{1,40}\}|\*[^*]{1,40}\*")
_MARKER = re.compile(r"<(?:#\w|/?s)>")  # where a corpus marks an utterance's ends


def _is_tag(bracketed: str) -> bool:
    words = [word for word in re.findall(r"[^\W_]+", bracketed.lower()) if not re.fullmatch(_SOURCES, word)]
    return bool(_MARKER.fullmatch(bracketed) or (words and all(map(_SOUND.fullmatch, words))))


def without_tags(text: str) -> str:
    """
    >>> without_tags("(coughs) i need [door slams] (help)").split()
    ['i', 'need', '(help)']
    """
    return _BRACKETED.sub(lambda found: " " if _is_tag(found[0]) else found[0], text)
