"""Many tests make the same captures, and measuring those is a third of their time. So each is measured once.

This is apart from the rig's own cache, which every test has to itself.
"""

import json
import os
from pathlib import Path

from rig.audio.samples import sample_hash
from rig.files import write_atomically
from rig.runs import analyser
from rig.signal.examination import measure

FOLDER_VARIABLE = "RIG_TEST_MEASURES"


def _remembered(stimulus, capture):
    file = Path(os.environ[FOLDER_VARIABLE], f"{sample_hash(stimulus)[:32]}-{sample_hash(capture)[:32]}")
    if not file.exists():
        write_atomically(file, json.dumps(measure(stimulus, capture)).encode(), durable=False)
    return json.loads(file.read_bytes())


def share_measures():
    if FOLDER_VARIABLE in os.environ:
        analyser.measure = _remembered
