"""VocalSound: one sound to a file, named as in f0003_0_laughter.wav. It has no times, so loudness gives them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamlaugh.annotations.corpora import Item, Options
from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.speakers import Cast
from streamlaugh.audio.files import find_media, read_audio
from streamlaugh.detection.features import HOP, SAMPLE_RATE
from streamlaugh.errors import LabelError, MediaError

NAME = re.compile(r"(?P<speaker>(?P<sex>[a-z])\d+)_\d+_(?P<sound>laughter|cough|sigh|sneeze|sniff|throatclearing)")
AUDIBLE_DB = 30  # below the loudest 10 ms


def read(source: Path, options: Options) -> Iterator[Item]:
    # In reverse, so that audio_16k wins over the same clips in audio_44k.
    folder = options.audio or source
    clips = {path.stem: (path, name) for path in find_media([folder])[::-1] if (name := NAME.fullmatch(path.stem))}
    if not clips:
        raise LabelError(f"{folder}: no clips named like f0003_0_laughter.wav here")
    for path, name in map(clips.__getitem__, sorted(clips)):
        try:
            start_s, end_s = _audible_part(path)
        except MediaError as error:
            options.note(f"left out {error}")
            continue
        cast = Cast()
        cast.learn(str(path), {"speaker": name["speaker"], "sex": name["sex"] if name["sex"] in "fm" else ""})
        entry = Entry(str(path), start_s, end_s, name["sound"], details={"speaker": name["speaker"]})
        yield Item(path.stem, [path], [entry], cast)


def _audible_part(path: Path) -> tuple[float, float]:
    audio = read_audio(path)
    power = audio[: len(audio) // HOP * HOP].reshape(-1, HOP).var(axis=1)
    loud = np.flatnonzero(power > power.max(initial=0) / 10 ** (AUDIBLE_DB / 10)).tolist()
    if not loud:
        raise MediaError(f"{path}: it is silent")
    return loud[0] * HOP / SAMPLE_RATE, (loud[-1] + 1) * HOP / SAMPLE_RATE
