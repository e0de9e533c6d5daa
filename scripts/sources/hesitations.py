"""Fillers and back-channels in the voices of English readers, made from each reader's own sounds."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from sources import speech, vocoder
from sources.cutting import FRAME, MARGIN, PEAK, Piece, Span, runs, trimmed
from sources.downloads import Downloads, SourceError
from sources.recording import Recording, split_of
from sources.vocoder import NOISE, PITCH, Rng, faded, held, intoned, joined, louder, stretched

if TYPE_CHECKING:
    from pocketsphinx import Decoder

HEARD = 400  # frames of each reader
READERS = 180  # of each corpus
# Phones that can stand for a sound, best first.
UH, HUM, OH = ("AH", "EH", "AA", "AE", "UH", "ER"), ("M", "N", "NG"), ("OW", "AH", "UH", "AO")


@dataclass(frozen=True)
class Voice:
    audio: np.ndarray
    sound: np.ndarray
    phones: list[tuple[str, int, int]]

    @property
    def pitch_hz(self) -> float:
        return float(np.median(self.sound[vocoder.voiced(self.sound), PITCH]))

    @property
    def floor_db(self) -> float:
        """What is louder than this is speech."""
        levels = vocoder.levels_db(self.sound)
        return float(np.clip(np.percentile(levels, 5) + 8, levels.max() - 30, levels.max() - 15))

    def says(self, *names: str) -> np.ndarray | None:
        """The voiced middle of the longest take of the first phone that has a clear one."""
        for name in names:
            takes = [self.sound[start + 1 : end - 1] for phone, start, end in self.phones if phone == name]
            best = max((take[vocoder.voiced(take)] for take in takes), key=len, default=self.sound[:0])
            if len(best) >= 4:
                return best
        return None


Word = Callable[[Voice, Rng], np.ndarray | None]


def recordings(downloads: Downloads) -> Iterator[Recording]:
    english = (recording for recording in speech.commonvoice(downloads) if recording.detail == "read_en")
    words: tuple[tuple[str, str, Word], ...] = (
        ("filler", "uh", _filler),
        ("backchannel", "mm-hmm", _mm_hmm),
        ("backchannel", "okay", _okay),
    )
    for corpus in (speech.librispeech(downloads), english):
        readers = {recording.speaker: recording for recording in corpus if split_of(recording.speaker) == "train"}
        for reader in list(readers.values())[:READERS]:
            made = replace(reader, load=partial(_audio, reader), labelled_by="model")
            rng = np.random.default_rng(zlib.crc32(reader.speaker.encode()))
            yield replace(made, label="conversation", detail="hesitant", cut=partial(_hesitant, rng))
            for label, detail, word in words:
                yield replace(made, label=label, detail=detail, cut=partial(_alone, word, rng))


def _filler(voice: Voice, rng: Rng) -> np.ndarray | None:
    """An "uh" or an "um": low, and level or slightly falling."""
    if (vowel := voice.says(*UH)) is None:
        return None
    sound = held(vowel, int(np.clip(rng.lognormal(np.log(31), 0.4), 16, 75)), rng)
    if (hum := voice.says(*HUM)) is not None and rng.random() < 0.5:
        hum = louder(hum, min(0, vocoder.levels_db(vowel).mean() - vocoder.levels_db(hum).mean() - 3))
        sound = joined(sound, held(hum, int(rng.integers(12, 35)), rng))
    start, creak = rng.uniform(-3.5, 0), rng.uniform(0.2, 1) * (rng.random() < 0.2)
    melody = start - rng.uniform(0, 2.5) * np.array([0, 0.6, 0.85, 1])
    return louder(faded(intoned(sound, voice.pitch_hz, melody.tolist(), rng, creak), rng), rng.uniform(-6, 1))


def _mm_hmm(voice: Voice, rng: Rng) -> np.ndarray | None:
    """Two syllables with a breath between, the second higher; or one, which rises and falls. Some are "uh-huh"."""
    if (hum := voice.says(*(HUM if rng.random() < 0.88 else UH[:1]))) is None:
        return None
    sound, low = held(hum, int(rng.integers(26, 56)), rng), rng.uniform(-4, 0)
    if rng.random() < 0.3:
        peak = low + rng.uniform(1, 6)
        return faded(intoned(sound, voice.pitch_hz, [peak - rng.uniform(0, 2), peak, low, low - 2], rng), rng)
    high = low + rng.uniform(1, 6)
    sound = intoned(sound, voice.pitch_hz, [low, low - 0.5, low - 0.5, high - 1, high, high + rng.uniform(-1, 3)], rng)
    breath = np.exp(-(((np.arange(len(sound)) - len(sound) * rng.uniform(0.38, 0.5)) / rng.uniform(2.5, 5)) ** 2))
    sound[:, NOISE] = np.maximum(sound[:, NOISE], breath[:, None] * rng.uniform(0.4, 1))
    return faded(louder(sound, -rng.uniform(6, 20) * breath), rng)


def _okay(voice: Voice, rng: Rng) -> np.ndarray | None:
    oh, ay = voice.says(*OH), voice.says("EY")
    stops = [voice.sound[start:end] for phone, start, end in voice.phones if phone == "K"]
    if oh is None or ay is None or not stops:
        return None
    stop = stretched(max(stops, key=len), int(rng.integers(8, 13)))
    stop[:, PITCH] = 0
    oh = intoned(stretched(oh, int(rng.integers(6, 12))), voice.pitch_hz, [rng.uniform(-2, 3)], rng)
    ay = intoned(stretched(ay, int(rng.integers(15, 30))), voice.pitch_hz, melody_of_assent(rng), rng)
    return faded(joined(louder(oh, -4), stop, ay), rng)


def melody_of_assent(rng: Rng) -> list[float]:
    """In semitones about the voice's usual pitch: mostly a fall, which may turn up at the end."""
    start = rng.uniform(-2, 3)
    low = start - rng.uniform(0, 5)
    return [start, start + rng.uniform(-1, 1), low, low + rng.uniform(-2, 3)]


def on_its_own(word: np.ndarray, recording: np.ndarray) -> Piece:
    audio = vocoder.synthesise(vocoder.amid_quiet(word, recording, MARGIN, MARGIN))
    return Piece(audio * (PEAK / np.abs(audio).max()), MARGIN, MARGIN + len(word))


def _alone(word: Word, rng: Rng, audio: np.ndarray) -> Iterator[Piece]:
    if (voice := _voice(audio.tobytes())) and (sound := word(voice, rng)) is not None:
        yield on_its_own(sound, voice.sound)


def _hesitant(rng: Rng, audio: np.ndarray) -> Iterator[Piece]:
    """The reading, with a filler at one or two of its breaks."""
    if not (voice := _voice(audio.tobytes())) or voice.says(*UH) is None:
        return
    parts: list[np.ndarray] = []
    spans: list[Span] = []
    for first, last in pairwise([0, *_breaks(voice, rng), len(voice.sound)]):
        at = sum(map(len, parts)) // FRAME
        if (first or rng.random() < 0.2) and (filler := _filler(voice, rng)) is not None:
            before, after = (int(rng.integers(5, 40) if rng.random() < 0.4 else rng.integers(3)) for _ in range(2))
            parts.append(vocoder.synthesise(vocoder.amid_quiet(filler, voice.sound, before, after)))
            spans += [Span(at + before, at + before + len(filler), cue) for cue in ("filler", "speech")]
            at += before + len(filler) + after
        run = voice.sound[first:last]
        if rng.random() < 0.6:  # so that the vocoder gives nothing away
            run = _drawled(run, rng)
            parts.append(vocoder.synthesise(run))
        else:
            parts.append(voice.audio[first * FRAME : last * FRAME])
        loud = runs(vocoder.levels_db(run) > voice.floor_db, gap=20)
        spans += [Span(at + words[0], at + words[-1] + 1, "speech") for words in loud if len(words) >= 5]
    whole = np.concatenate([_without_clicks(part) for part in parts])
    if spans:
        yield Piece(whole * (PEAK / np.abs(whole).max()), spans[0].start, spans[-1].end, tuple(spans))


def _breaks(voice: Voice, rng: Rng) -> list[int]:
    """The quietest joins between phones, which are mostly between words. No more than two, well apart."""
    levels = vocoder.levels_db(voice.sound)
    loud = np.flatnonzero(levels > voice.floor_db)
    joins = [start for _, start, _ in voice.phones if loud[0] + 30 <= start <= loud[-1] - 20]
    joins.sort(key=lambda join: levels[join] + rng.uniform(0, 6))
    return sorted(joins[:1] + [join for join in joins if abs(join - joins[0]) > 110][: rng.choice([0, 1, 1])])


def _drawled(run: np.ndarray, rng: Rng) -> np.ndarray:
    """With its loudest syllable drawn out, which does not make it a filler."""
    peak = int(vocoder.levels_db(run).argmax())
    first, last = max(0, peak - 6), min(len(run), peak + 7)
    return np.concatenate([run[:first], stretched(run[first:last], int(rng.integers(13, 28))), run[last:]])


def _without_clicks(audio: np.ndarray) -> np.ndarray:
    ramp = np.arange(len(audio)) / (FRAME / 2)
    return audio * np.minimum(ramp, ramp[::-1]).clip(max=1)


@lru_cache(1)  # a reader's recordings follow one another
def _audio(reader: Recording) -> np.ndarray:
    return reader.load()


@lru_cache(1)
def _voice(samples: bytes) -> Voice | None:
    if not (piece := next(trimmed(np.frombuffer(samples, np.float32)), None)):
        return None
    audio, decoder = piece.audio[: HEARD * FRAME], _decoder()
    decoder.start_utt()
    decoder.process_raw((audio * 32767).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    phones = [(phone.word, phone.start_frame, phone.end_frame + 1) for phone in decoder.seg() or ()]
    return Voice(audio, vocoder.analyse(audio), phones)


@cache
def _decoder() -> "Decoder":
    try:
        from pocketsphinx import Decoder, get_model_path
    except ImportError as error:
        raise SourceError("needs PocketSphinx: pip install pocketsphinx") from error

    phones = get_model_path("en-us/en-us-phone.lm.bin")
    return Decoder(allphone=phones, allphone_ci=True, lm=None, lw=2.0, beam=1e-10, pbeam=1e-10, loglevel="FATAL")
