"""Saying a voice's sounds again with another length and melody, through the WORLD vocoder."""

from collections.abc import Sequence

import numpy as np

from sources.cutting import FRAME, FRAMES_PER_S
from sources.downloads import SourceError
from streamlaugh.detection.features import SAMPLE_RATE

Rng = np.random.Generator

# A sound has one row for each frame: its pitch in Hz (0 if unvoiced), log power spectrum and aperiodicity.
PITCH, SPECTRUM, NOISE = 0, slice(1, 514), slice(514, None)
_FRAME_MS = 1000 / FRAMES_PER_S
_PER_DB = np.log(10) / 10


def analyse(audio: np.ndarray) -> np.ndarray:
    try:
        import pyworld
    except ImportError as error:
        raise SourceError("needs WORLD: pip install pyworld 'setuptools<81'") from error

    samples = audio.astype(np.float64)
    pitch, times = pyworld.dio(samples, SAMPLE_RATE, f0_ceil=450, frame_period=_FRAME_MS, speed=4)
    spectrum, noise = (part(samples, pitch, times, SAMPLE_RATE) for part in (pyworld.cheaptrick, pyworld.d4c))
    return np.column_stack([pitch, np.log(spectrum), noise])[: len(audio) // FRAME]


def synthesise(sound: np.ndarray) -> np.ndarray:
    import pyworld

    parts = sound[:, PITCH], np.exp(sound[:, SPECTRUM]), sound[:, NOISE]
    return pyworld.synthesize(*map(np.ascontiguousarray, parts), SAMPLE_RATE, _FRAME_MS)


def levels_db(sound: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.exp(sound[:, SPECTRUM]).mean(axis=1))


def voiced(sound: np.ndarray) -> np.ndarray:
    """For each frame, whether it has a pitch and is mostly periodic."""
    return (sound[:, PITCH] > 0) & (sound[:, NOISE][:, 20] < 0.5)


def stretched(sound: np.ndarray, frames: int) -> np.ndarray:
    return _at(sound, np.linspace(0, len(sound) - 1, frames))


def held(sound: np.ndarray, frames: int, rng: Rng) -> np.ndarray:
    """Wander about in the sound at an even level, since one frame repeated would buzz."""
    steady = _at(sound, (len(sound) - 1) * (0.5 + 0.3 * _wobble(frames, 8, rng)).clip(0, 1))
    return louder(steady, levels_db(sound).mean() - levels_db(steady) + _wobble(frames, 5, rng))


def joined(*sounds: np.ndarray) -> np.ndarray:
    """One after another, each gliding into the next."""
    whole = np.concatenate(sounds)
    for seam in np.cumsum([len(sound) for sound in sounds[:-1]]):
        glide = whole[max(0, seam - 3) : seam + 3]
        glide[:] = stretched(glide[[0, -1]], len(glide))
    return whole


def louder(sound: np.ndarray, db: np.ndarray | float) -> np.ndarray:
    sound = sound.copy()
    sound[:, SPECTRUM] += np.reshape(db, (-1, 1)) * _PER_DB
    return sound


def intoned(sound: np.ndarray, pitch_hz: float, semitones: Sequence[float], rng: Rng, creak: float = 0) -> np.ndarray:
    """Voiced throughout, along evenly spaced `semitones`. `creak` is the share at the end that is creaky."""
    sound, frames = sound.copy(), len(sound)
    tremor = 0.2 * _wobble(frames, 7, rng) + rng.normal(0, rng.uniform(0.05, 0.25), frames)
    sound[:, PITCH] = pitch_hz * 2 ** ((_curve(semitones, frames) + tremor) / 12)
    creaky = sound[round(frames * (1 - creak)) :]
    creaky[:, PITCH] *= 0.5 * np.exp(rng.normal(0, 0.2, len(creaky)))
    creaky[:] = louder(creaky, rng.normal(-3, 2, len(creaky)))
    return sound


def faded(sound: np.ndarray, rng: Rng) -> np.ndarray:
    """With the quick rise, the sag and the slower end of a sound said on its own."""
    last = len(sound) - 1
    rise, fall = min(rng.uniform(1, 6), last / 3), min(rng.uniform(4, 14), last / 2)
    sag = rng.uniform(0, 7)
    return louder(sound, np.interp(np.arange(len(sound)), [0, rise, last - fall, last], [-18, 0, -sag, -sag - 18]))


def amid_quiet(sound: np.ndarray, recording: np.ndarray, before: int, after: int) -> np.ndarray:
    """Over the recording's own background noise, which goes on for some frames on each side."""
    quiet = recording[np.argsort(levels_db(recording))[:10]].mean(axis=0)
    quiet[PITCH], quiet[NOISE] = 0, 1
    whole = np.concatenate([np.tile(quiet, (before, 1)), sound, np.tile(quiet, (after, 1))])
    whole[:, SPECTRUM] = np.maximum(whole[:, SPECTRUM], quiet[SPECTRUM])
    return whole


def _at(sound: np.ndarray, positions: np.ndarray) -> np.ndarray:
    share = (positions % 1)[:, None]
    between = (1 - share) * sound[np.floor(positions).astype(int)] + share * sound[np.ceil(positions).astype(int)]
    between[:, PITCH] = sound[np.round(positions).astype(int), PITCH]  # no pitch lies between voiced and unvoiced
    return between


def _curve(points: Sequence[float] | np.ndarray, frames: int) -> np.ndarray:
    return np.interp(np.linspace(0, len(points) - 1, frames), np.arange(len(points)), points)


def _wobble(frames: int, period: int, rng: Rng) -> np.ndarray:
    return _curve(rng.normal(size=frames // period + 2), frames)
