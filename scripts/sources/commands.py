"""Single words from Speech Commands: some that listeners say, and others for contrast."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from sources import vocoder
from sources.cutting import Piece, runs, trimmed, word
from sources.downloads import Downloads
from sources.hesitations import melody_of_assent, on_its_own
from sources.recording import Recording
from sources.vocoder import PITCH, Rng

# A folder, its label, and how many of its speakers are used. `_unknown_` holds digits, names and other words.
WORDS = (
    ("yes", "backchannel", 70),
    ("right", "backchannel", 100),
    ("_unknown_", "speech", 70),
    ("stop", "speech", 20),
    ("left", "speech", 20),
    ("down", "speech", 20),
)


def recordings(downloads: Downloads) -> Iterator[Recording]:
    tree = downloads.github("thegtagamer/PICO-tinyML-benchmark", "c66f6b0d78fe9218f6de9d07189691cfae077bee")

    def takes(folder: str) -> Iterator[tuple[str, Recording]]:
        for file in tree.files(f"MLTK_keyworkSpotting/dataset/{folder}/*_nohash_*"):
            speaker = f"commands:{file.path.name.partition('_nohash_')[0][-8:]}"
            yield speaker, Recording(f"{folder}/{file.path.name}", file.audio, "speech", "word", speaker, word)

    for folder, label, speakers in WORDS:
        for take in list(dict(takes(folder)).values())[:speakers]:
            if "wow" not in take.original:  # a listener might say it
                yield replace(take, label=label, detail="word" if label == "speech" else folder)
    for _, take in takes("yes"):
        rng = np.random.default_rng(zlib.crc32(take.original.encode()))
        yield replace(take, label="backchannel", detail="yeah", cut=partial(_yeah, rng))


def _yeah(rng: Rng, audio: np.ndarray) -> Iterator[Piece]:
    """A "yes" without its hiss, and with its vowel drawn out."""
    for piece in trimmed(audio):
        sound = vocoder.analyse(piece.audio)
        levels = vocoder.levels_db(sound)
        run = max(runs(vocoder.voiced(sound) & (levels > levels.max() - 22), gap=3), key=len)
        if len(run) < 12:
            continue
        ye = sound[run[:-2]]  # the last frames lean toward the "s"
        half, pitch_hz = len(ye) // 2, float(np.median(ye[:, PITCH]))
        glide, vowel = int(rng.integers(8, 15)), int(rng.integers(11, 28))
        yeah = np.concatenate([vocoder.stretched(ye[:half], glide), vocoder.stretched(ye[half:], vowel)])
        if rng.random() < 0.6:
            creak = rng.uniform(0.2, 0.6) * (rng.random() < 0.3)
            yeah = vocoder.intoned(yeah, 0.92 * pitch_hz, melody_of_assent(rng), rng, creak)
        yield on_its_own(vocoder.faded(yeah, rng), sound)
