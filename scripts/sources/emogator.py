"""EmoGator's vocal bursts, in files named <voice>-<emotion>-<take>.mp3.

EmoGator labels the emotion that was asked for, not the sound. emogator.csv lists, for each voice, the takes that a
classifier took for laughs, those that it took for other bursts, and those that are bursts by their emotion alone.
"""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sources.cutting import phrases
from sources.downloads import Downloads, File
from sources.recording import Recording, split_of

EMOTIONS = (  # noqa: SIM905
    "adoration amusement anger awe confusion contempt contentment desire disappointment disgust distress ecstasy "
    "elation embarrassment fear guilt interest neutral pain pride realization relief romantic_love sadness serenity "
    "shame surprise_negative surprise_positive sympathy triumph"
).split()
OFTEN_LAUGHED = "amusement contempt ecstasy elation embarrassment pride relief surprise_positive triumph".split()  # noqa: SIM905


def labelled(downloads: Downloads) -> Iterator[Recording]:
    files = {file.path.stem: file for file in _files(downloads)}
    for name, kind in sorted(_picks().items()):
        file = files[name]
        emotion = _emotion(file)
        label, labelled_by = {
            "laughs": ("laughter", "source+model" if emotion == "amusement" else "model"),
            "bursts": ("burst", "source+model"),
            "unchecked_bursts": ("burst", "source"),
        }[kind]
        yield Recording(file.path.name, file.audio, label, emotion, _speaker(file), labelled_by=labelled_by)


def others(downloads: Downloads) -> Iterator[Recording]:
    """Every other take of the train voices. The teacher labels those whose emotion is often voiced by a laugh."""
    picks, cut = _picks(), partial(phrases, pause_s=10)
    for file in _files(downloads):
        if file.path.stem not in picks and split_of(_speaker(file)) == "train":
            label = "unlabelled" if _emotion(file) in OFTEN_LAUGHED else "burst"
            yield Recording(file.path.name, file.audio, label, _emotion(file), _speaker(file), cut)


def _files(downloads: Downloads) -> list[File]:
    return downloads.github("fredbuhl/EmoGator", "51eeca515a95f168ab73391cd9e7c975ab964429").files("data/mp3/*.mp3")


def _picks() -> dict[str, str]:
    """Each listed take's name, with the column that lists it."""
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        voices = {row.pop("voice"): row for row in csv.DictReader(file)}
    return {f"{voice}-{take}": kind for voice, row in voices.items() for kind in row for take in row[kind].split()}


def _emotion(file: File) -> str:
    return EMOTIONS[int(file.path.stem.split("-")[1]) - 1]


def _speaker(file: File) -> str:
    return "emogator:" + file.path.stem.split("-")[0]
