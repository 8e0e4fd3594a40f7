"""Sound levels at the device, and how far away an ordinary voice is at each."""

from rig.audio.wordless import ORDINARY_DBFS

ORDINARY_DB = 60.0  # a normal voice from a metre away. A bench is calibrated to play ORDINARY_DBFS at this
# A scene plays its calls on these rungs. Each trial's own gain varies by half a step either way, so no level
# between two rungs is left out. The highest is a raised voice, which a fixture just reaches without clipping.
STEP_DB = 3
RUNGS_DB = range(6, 70, STEP_DB)


def dbfs_of(level_db: float) -> float:
    return ORDINARY_DBFS + level_db - ORDINARY_DB


def distance_m(level_db: float) -> float:
    """For a room whose walls give nothing back, where sound falls by 6 dB each time the distance doubles.

    >>> round(distance_m(54), 1)
    2.0
    """
    return float(10 ** ((ORDINARY_DB - level_db) / 20))
