"""Simulated meetings with one microphone a person, from the corpus's clips. docs/who-laughed.md has the recipe."""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import oaconvolve

RATE = 16_000
LENGTH_S = 60
TOLERANCE_S = 0.25


@dataclass(frozen=True)
class Sound:
    label: str  # "speech" or "laughter"
    channel: int
    start_s: float
    end_s: float
    setting: str = ""  # a laugh is "alone", "over speech" or "together"

    def holds(self, time_s: float) -> bool:
        return self.start_s - TOLERANCE_S <= time_s <= self.end_s + TOLERANCE_S


@dataclass(frozen=True)
class Mixture:
    audio: np.ndarray  # [samples, channels]
    sounds: list[Sound]

    @property
    def laughs(self) -> list[Sound]:
        return [sound for sound in self.sounds if sound.label == "laughter"]


def mixtures(
    corpus: Path, split: str, count: int, *, people: int | None = None, leaking: bool = True
) -> Iterator[Mixture]:
    """The same arguments give the same meetings. The two splits share neither voices nor rooms."""
    clips = defaultdict(list)
    with (corpus / "clips" / "index.csv").open() as index:
        for row in csv.DictReader(index):
            if row["split"] == split and float(row["offset"]) - float(row["onset"]) > 0.3:
                clips[row["label"]].append(row)
    rooms = [soundfile.read(path)[0] for path in sorted((corpus / "rooms").glob("*.flac"))[split == "dev" :: 2]]
    for number in range(count):
        rng = np.random.default_rng([number, split == "dev"])
        voices, sounds = _converse(corpus, clips, people or 2 + number % 3, rng)
        yield Mixture(_record(voices, rooms[number % len(rooms)], leaking, rng), sounds)


def _gain(db):
    return 10 ** (np.asarray(db) / 20)


@cache
def _read(path: Path, onset_s: float, offset_s: float) -> np.ndarray:
    last_s = min(offset_s, onset_s + 4)
    audio = soundfile.read(path, start=round(onset_s * RATE), stop=round(last_s * RATE), dtype="float32")[0]
    return audio / audio.std()


def _converse(corpus, clips, people, rng):
    """Turns of speech, most of them followed or interrupted by laughter."""
    voices, sounds = np.zeros((people, LENGTH_S * RATE), np.float32), []

    def add(label, person, start_s, setting=""):
        row = clips[label][rng.integers(len(clips[label]))]
        audio = _read(corpus / "clips" / row["file"], float(row["onset"]), float(row["offset"]))
        voices[person, round(start_s * RATE) :][: len(audio)] += audio * _gain(rng.uniform(-5, 5))
        sounds.append(Sound(label, int(person), start_s, start_s + len(audio) / RATE, setting))
        return sounds[-1].end_s

    now_s = rng.uniform(0.3, 1.5)
    while now_s < LENGTH_S - 10:
        talker, listener = rng.permutation(people)[:2]
        end_s = add("speech", talker, now_s)
        setting = rng.choice(["none", "alone", "over speech", "together"], p=[0.2, 0.35, 0.2, 0.25])
        if setting == "over speech":
            end_s = max(end_s, add("laughter", listener, rng.uniform(now_s, end_s), "over speech"))
        elif setting != "none":
            laughers = rng.permutation(people)[: 1 if setting == "alone" else rng.integers(2, min(people, 3) + 1)]
            start_s = end_s + rng.uniform(0.1, 0.8)
            end_s = max(add("laughter", person, start_s + rng.uniform(0, 0.4), str(setting)) for person in laughers)
        now_s = end_s + rng.uniform(0.3, 1.2)
    return voices, sounds


def _record(voices, room, leaking, rng):
    people, length = voices.shape
    tail = room[np.abs(room).argmax() + 40 :][: RATE // 2]
    heard = np.zeros_like(voices)
    for source, voice in enumerate(voices):
        for microphone in range(people):
            # Each path has the room's decay and colour, and a fine structure of its own.
            ring = oaconvolve(tail, rng.normal(size=24))[: len(tail)]
            own = source == microphone
            ring *= _gain(-20 if own else rng.uniform(-6, 6)) / np.linalg.norm(ring)
            response = np.concatenate([np.zeros(0 if own else rng.integers(32, 192)), [1], np.zeros(40), ring])
            level = 1 if own else _gain(rng.uniform(-25, -10))
            if voice.any() and (own or leaking):
                sound = oaconvolve(voice, response.astype(np.float32))[:length]
                heard[microphone] += sound * (level * voice.std() / sound.std())

    gains = _gain(rng.uniform(-10, 10, (people, 1)))
    noise = rng.standard_normal(heard.shape, np.float32) * _gain(
        rng.uniform(-45, -30) + rng.uniform(-3, 3, (people, 1))
    )
    # Noise from the room rises with the gain and so gives it away. Noise from the recorder does not.
    audio = (heard + noise) * gains if rng.random() < 0.5 else heard * gains + noise
    if (dead := rng.integers(4)) < 2:  # one more channel, with nothing or with hiss
        audio = np.vstack([audio, dead * rng.standard_normal((1, length)) * _gain(rng.uniform(-50, -20))])
    return (audio.T * _gain(-32)).clip(-1, 1).astype(np.float32)


def options(description: str | None) -> argparse.Namespace:
    """The command line of a benchmark on these meetings."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--meetings", type=int, default=60, help="of a minute each")
    parser.add_argument("--split", choices=["dev", "train"], default="dev", help="choose settings on train only")
    parser.add_argument("--model")
    return parser.parse_args()
