"""Audio as what a page can hold inline."""

import base64
import io

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from rig.audio.samples import RATE_HZ, Samples, to_wave

COLUMNS = 600
_WINDOW = 256
_RANGE_DB = (-100, -30)  # one scale for every picture, so that a change in level shows
_COLOURS = np.array([(10, 12, 30), (60, 30, 110), (180, 55, 110), (245, 140, 60), (255, 245, 190)])
_PALETTE = np.stack([np.interp(np.linspace(0, 4, 64), range(5), each) for each in _COLOURS.T], 1).astype(
    np.uint8
)


def _data_uri(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def audio_uri(samples: Samples, *, small: bool) -> str:
    """`small` is a fifth of the size, and good enough to hear the words by. MP3 needs a few frames."""
    form = "MP3" if small and len(samples) >= RATE_HZ else "FLAC" if len(samples) else "WAV"
    soundfile.write(content := io.BytesIO(), samples, RATE_HZ, format=form)
    return _data_uri(f"audio/{'mpeg' if form == 'MP3' else form.lower()}", content)


def spectrogram_uri(samples: Samples) -> str:
    """0 to 8 kHz, bottom to top."""
    wave, window = np.pad(to_wave(samples), _WINDOW // 2), np.hanning(_WINDOW)
    frames = sliding_window_view(wave, _WINDOW)[np.linspace(0, len(samples), COLUMNS).astype(int)]
    level_db = 20 * np.log10(np.abs(np.fft.rfft(frames * window)) * 2 / window.sum() + 1e-9)
    picture = Image.fromarray(np.interp(level_db.T[::-1], _RANGE_DB, (0, 63)).astype(np.uint8))
    picture.putpalette(_PALETTE.tobytes())
    picture.save(content := io.BytesIO(), "PNG")
    return _data_uri("image/png", content)


def waveform_points(samples: Samples, peak: int) -> str:
    """An SVG polygon, COLUMNS wide and from -50 to 50 high."""
    padded = np.pad(samples, (0, max(COLUMNS - len(samples), 0))).astype(np.float64) * -48 / max(peak, 1)
    starts = np.arange(COLUMNS) * len(padded) // COLUMNS
    top, bottom = np.minimum.reduceat(padded, starts) - 0.3, np.maximum.reduceat(padded, starts) + 0.3
    points = [*enumerate(top.tolist()), *reversed(list(enumerate(bottom.tolist())))]
    return " ".join(f"{x},{y:.1f}" for x, y in points)
