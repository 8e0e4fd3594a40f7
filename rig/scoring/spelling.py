"""British and American spellings of a word become one, which need not be a real one."""

import re

from rig.scoring.forms import compiled, rewritten

_SAME_WORD = {
    "mr": "mister", "mrs": "missus", "dr": "doctor", "ok": "okay", "alright": "all right",
    "tyre": "tire", "tyres": "tires", "storey": "story", "storeys": "stories", "whisky": "whiskey",
    "axe": "ax", "disc": "disk", "discs": "disks", "tonne": "ton", "tonnes": "tons",
}  # fmt: skip
# Wherever they are in a word, so that all of its forms follow.
_SAME_PART = {
    "grey": "gray", "pyjama": "pajama", "gramme": "gram", "cheque": "check", "cosy": "cozy", "cosie": "cozie",
    "practis": "practic", "odour": "odor", "mould": "mold", "moult": "molt", "jewellery": "jewelry",
    "yoghurt": "yogurt", "moustach": "mustach", "draught": "draft", "sulph": "sulf", "aluminium": "aluminum",
    "plough": "plow", "kerb": "curb", "sceptic": "skeptic", "gaol": "jail", "aeroplane": "airplane",
    "doughnut": "donut", "omelette": "omelet", "chillies": "chilies", "liquorice": "licorice",
    "artefact": "artifact", "leuco": "leuko", "glycerine": "glycerin", "racquet": "racket",
    "enquir": "inquir", "focuss": "focus", "manoeuvr": "maneuvr", "speciality": "specialty",
    "calliper": "caliper", "bannister": "banister", "syphon": "siphon", "cypher": "cipher", "woolly": "wooly",
    "fibre": "fiber", "colour": "color", "behaviour": "behavior", "worshipp": "worship",
}  # fmt: skip
_PARTS = re.compile("|".join(_SAME_PART))
_AFTER_OUR = "s|e[dr]|ers|ings?|ites?|itism|abl[ey]|hoods?|ful|fully|l?y|less|al|ation"
_AFTER_LL = r"e[dnr]|ers|ing|ors?|ous|ously|ists?|ity|iz\w+"
# Stems are long enough that "four" stays apart from "for", and "filled" from "filed".
_RULES = compiled(
    (rf"^(\w{{3,}})our(?=({_AFTER_OUR})?$)", r"\1or"),
    (r"^(\w{3,}[iy])s(e|ed|es|er|ers|ing|ingly|able|ations?|ational)$", r"\1z\2"),
    (r"^(\w{2,}[tbvg])re(s?)$", r"\1er\2"),
    (r"^(\w*(?:cent|uv))r(ed|ing|able)$", r"\1er\2"),
    (rf"^(\w{{3,}}el|\w*[aeiouy]\w*[aeo]l|\w*(?:nc|qu|[ae]r)il)l(?=({_AFTER_LL})$)", r"\1"),
    (r"^(fulfil|enrol|instil|distil|appal|enthral)l(s?)$", r"\1\2"),
    (r"^chilli$", "chili"),
    (r"ll(?=ful|ment)", "l"),
    (r"^(def|off|pret|lic)enc(?=e|ing)", r"\1ens"),
    (r"(?<=\w{3})ogu(e(?=s?$)|(?=ed$|ing$))", "og"),
    (r"(?<=^ag)e(?=ing)|(?<=dg)e(?=ment)|(?<=lik|liv|lov|siz|mov)e(?=able)", ""),
    (r"ae(?=m|sth|d[io]|c|sar|tio|v|ol|on)", "e"),
    (r"oe(?=a\b|al\b|ic\b|dem|soph|str[ou]|lia|t(?:al|us|id)|b[ai]|op)", "e"),
)


def in_one_spelling(word: str) -> str:
    """
    >>> [in_one_spelling(word) for word in ("coeliac", "dialled", "fibres", "shoes")]
    ['celiac', 'dialed', 'fibers', 'shoes']
    """
    word = _PARTS.sub(lambda found: _SAME_PART[found[0]], _SAME_WORD.get(word, word))
    return rewritten(word, _RULES)
