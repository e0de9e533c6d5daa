"""Energy rules that cut a recording into clips and find the audible part of each."""

from collections.abc import Iterable, Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from streamlaugh.detection.features import SAMPLE_RATE

FRAMES_PER_S = 100
FRAME = SAMPLE_RATE // FRAMES_PER_S
MARGIN = 20  # frames kept on each side of an audible part
SILENCE_DB = -60
PEAK = 0.7


class Span(NamedTuple):
    start: int  # in frames
    end: int
    cue: str


class Piece(NamedTuple):
    audio: np.ndarray
    onset: int  # in frames
    offset: int
    spans: tuple[Span, ...] = ()


def trimmed(audio: np.ndarray) -> Iterator[Piece]:
    """One clip at a standard level: what stands out from the recording's own noise, with margins."""
    audio = audio * (PEAK / np.abs(audio).max(initial=1e-4))
    if len(_audible(audio)):
        levels = _levels_db(audio)
        loudest, noise = levels.max(), np.percentile(levels, 10)
        loud = np.flatnonzero(levels >= np.clip(noise + 10, loudest - 30, loudest - 15))
        first = max(0, loud[0] - MARGIN)
        yield Piece(audio[first * FRAME : (loud[-1] + 1 + MARGIN) * FRAME], loud[0] - first, loud[-1] + 1 - first)


def phrases(audio: np.ndarray, pause_s: float = 1, longest_s: float = 10) -> Iterator[Piece]:
    """The audible stretches with margins, parted at longer pauses and to length."""
    audible = _audible(audio)
    for run in np.split(audible, np.flatnonzero(np.diff(audible) > pause_s * FRAMES_PER_S) + 1):
        if len(run) >= 8:
            yield from even_parts(audio[max(0, run[0] - MARGIN) * FRAME : (run[-1] + 1 + MARGIN) * FRAME], longest_s)


def even_parts(audio: np.ndarray, longest_s: float) -> Iterator[Piece]:
    return as_they_are(np.array_split(audio, ceil(len(audio) / SAMPLE_RATE / longest_s)))


def as_they_are(parts: Iterable[np.ndarray], range_db: float = 30) -> Iterator[Piece]:
    """Each part that is not silent."""
    for part in parts:
        if len(audible := _audible(part, range_db)):
            yield Piece(part, audible[0], audible[-1] + 1)


def runs(chosen: np.ndarray, gap: int) -> list[np.ndarray]:
    """The chosen frames, parted where more than `gap` lie between."""
    frames = np.flatnonzero(chosen)
    return np.split(frames, np.flatnonzero(np.diff(frames) > gap) + 1)


def word(audio: np.ndarray) -> Iterator[Piece]:
    """As `trimmed`, but clicks and rustle apart from the loudest sound are not taken for a part of it."""
    for piece in trimmed(audio):
        levels = _levels_db(piece.audio)
        for run in runs(levels >= levels.max() - 22, gap=10):
            if levels.argmax() in run and len(run) >= 15:
                yield Piece(piece.audio, run[0], run[-1] + 1)


def _audible(audio: np.ndarray, range_db: float = 30) -> np.ndarray:
    """The frames within `range_db` of the loudest."""
    levels = _levels_db(audio)
    return np.flatnonzero(levels > max(levels.max(initial=SILENCE_DB) - range_db, SILENCE_DB))


def _levels_db(audio: np.ndarray) -> np.ndarray:
    return 10 * np.log10(audio[: len(audio) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1) + 1e-12)
