"""The languages that a suite may be in, and how their text divides into words."""

import re
import unicodedata
from typing import Annotated

from pydantic import BeforeValidator

ENGLISH = "en"
# Those that Whisper knows, by its codes.
NAMES = dict(
    each.split(":")
    for each in """af:Afrikaans am:Amharic ar:Arabic as:Assamese az:Azerbaijani ba:Bashkir be:Belarusian
    bg:Bulgarian bn:Bengali bo:Tibetan br:Breton bs:Bosnian ca:Catalan cs:Czech cy:Welsh da:Danish de:German
    el:Greek en:English es:Spanish et:Estonian eu:Basque fa:Persian fi:Finnish fo:Faroese fr:French
    gl:Galician gu:Gujarati ha:Hausa haw:Hawaiian he:Hebrew hi:Hindi hr:Croatian ht:Haitian hu:Hungarian
    hy:Armenian id:Indonesian is:Icelandic it:Italian ja:Japanese jw:Javanese ka:Georgian kk:Kazakh km:Khmer
    kn:Kannada ko:Korean la:Latin lb:Luxembourgish ln:Lingala lo:Lao lt:Lithuanian lv:Latvian mg:Malagasy
    mi:Maori mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay mt:Maltese my:Burmese ne:Nepali
    nl:Dutch nn:Nynorsk no:Norwegian oc:Occitan pa:Punjabi pl:Polish ps:Pashto pt:Portuguese ro:Romanian
    ru:Russian sa:Sanskrit sd:Sindhi si:Sinhala sk:Slovak sl:Slovenian sn:Shona so:Somali sq:Albanian
    sr:Serbian su:Sundanese sv:Swedish sw:Swahili ta:Tamil te:Telugu tg:Tajik th:Thai tk:Turkmen tl:Tagalog
    tr:Turkish tt:Tatar uk:Ukrainian ur:Urdu uz:Uzbek vi:Vietnamese yi:Yiddish yo:Yoruba zh:Chinese""".split()  # noqa: SIM905
)
_CODES = (
    {code: code for code in NAMES}
    | {name.lower(): code for code, name in NAMES.items()}
    | {"nb": "no", "fil": "tl", "jv": "jw", "mandarin": "zh", "deutsch": "de", "日本語": "ja", "中文": "zh"}
)

# Vowel signs, tones and the like. Python's \w leaves them out, but they tell one word from another.
MARKS = "".join(char for char in map(chr, range(0x300, 0xAC00)) if unicodedata.category(char)[0] == "M")
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han. Each of their letters counts as a word.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u9fff"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af"
)
CHARACTER = rf"(?=[^\W\d])[{_UNSPACED}][{MARKS}]*"
LETTERS = rf"(?:[^\W\d_{_UNSPACED}][{MARKS}]*)+"
WORD = re.compile(rf"{CHARACTER}|\d+(?:[.,]\d+)*|{LETTERS}")  # of any language but English


def code_of(given: object) -> str:
    """
    >>> [code_of(each) for each in ("DE", "zh-CN", "en_GB", "Japanese")]
    ['de', 'zh', 'en', 'ja']
    """
    if code := _CODES.get(re.split(r"[-_ (]", str(given).strip().lower())[0]):
        return code
    raise ValueError("write the code of a language that Whisper knows, such as en, de or ja")


Language = Annotated[str, BeforeValidator(code_of)]
