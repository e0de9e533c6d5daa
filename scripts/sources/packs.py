"""Writing one source's clips end to end in FLAC packs, with a CSV index."""

import csv
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from sources.cutting import FRAME, FRAMES_PER_S, Piece
from sources.downloads import SourceError
from sources.recording import Recording, split_of
from streamlaugh.detection.features import SAMPLE_RATE
from streamlaugh.errors import MediaError

COLUMNS = (
    "file", "start", "end", "onset", "offset", "label", "detail", "speaker", "split", "labelled_by", "original", "spans"
)  # fmt: skip
GAP = 10  # frames of silence after each clip
PACK = 600 * FRAMES_PER_S  # a pack is full from this many frames on

Clip = tuple[Recording, Piece]


def write_packs(source: str, recordings: Iterable[Recording], folder: Path) -> dict[str, float]:
    """Write `<source>-<split>-<n>.flac` and `<source>.csv`, in place of any before. Returns each split's minutes."""
    clips: dict[str, list[Clip]] = {"train": [], "dev": []}
    for recording in recordings:
        try:
            clips[split_of(recording.speaker)] += [(recording, piece) for piece in recording.cut(recording.load())]
        except MediaError as error:
            print(f"{source}: left out {error}", file=sys.stderr)
    if not any(clips.values()):
        raise SourceError("no recording gave a clip")

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as drafts:
        index = Path(drafts, f"{source}.csv")
        with index.open("w", encoding="utf-8", newline="") as file:
            rows = csv.writer(file, lineterminator="\n")
            rows.writerow(COLUMNS)
            for split in clips:
                rows.writerows(_pack(clips[split], split, Path(drafts, source)))
        # The old index goes first and the new one comes last, so that no index ever points into the wrong audio.
        for old in [folder / index.name, *folder.glob(f"{source}-*.flac")]:
            old.unlink(missing_ok=True)
        for new in [*Path(drafts).glob("*.flac"), index]:
            new.rename(folder / new.name)
    return {split: sum(len(piece.audio) for _, piece in clips[split]) / SAMPLE_RATE / 60 for split in clips}


def _pack(clips: Iterable[Clip], split: str, stem: Path) -> Iterator[tuple[str, ...]]:
    """Write the packs of one split, and yield their rows."""
    packs: dict[Path, list[np.ndarray]] = defaultdict(list)
    number = start = 0
    for recording, piece in clips:
        if start >= PACK:
            number, start = number + 1, 0
        pack, length = Path(f"{stem}-{split}-{number}.flac"), len(piece.audio) // FRAME
        packs[pack] += [piece.audio[: length * FRAME], np.zeros(GAP * FRAME, np.float32)]
        times = (f"{(start + frame) / FRAMES_PER_S:.2f}" for frame in (0, length, piece.onset, piece.offset))
        facts = (recording.label, recording.detail, recording.speaker, split, recording.labelled_by)
        spans = [[(start + on) / FRAMES_PER_S, (start + off) / FRAMES_PER_S, cue] for on, off, cue in piece.spans]
        yield (pack.name, *times, *facts, recording.original, json.dumps(spans) if spans else "")
        start += length + GAP
    for pack, parts in packs.items():
        soundfile.write(pack, np.concatenate(parts), SAMPLE_RATE, subtype="PCM_16")
