"""Labelled spans, from any kind of label file. `import`, `train` and `evaluate` all read through here."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streamlaugh.annotations.formats import Entry, audacity, elan, table, textgrid
from streamlaugh.errors import LabelError

CUES = ("laughter", "filler", "backchannel")
IGNORE = "ignore"  # audio that is neither a cue nor known to be free of one
OVERRUN_S = 0.1  # a label may pass the end of its audio by this much, since editors and codecs round differently

READERS = {".csv": table.read, ".tsv": table.read, ".textgrid": textgrid.read, ".eaf": elan.read, ".txt": audacity.read}

_SPELLINGS = {
    **{name: name for name in (*CUES, "speech", IGNORE)},
    **dict.fromkeys(("laugh", "laughs", "laughing"), "laughter"),
    **dict.fromkeys(("fillers", "filledpause"), "filler"),
    "backchannels": "backchannel",
}


@dataclass(frozen=True)
class Label:
    start_s: float
    end_s: float
    label: str  # in lower case: one of CUES, "speech", IGNORE, or a class of the user's own
    speaker: str | None = None


def read_labels(path: str | os.PathLike[str], duration_s: float = math.inf) -> list[Label]:
    """A CSV, TSV, TextGrid, ELAN or Audacity file's labels in order of time. They must end within `duration_s`."""
    return to_labels(read_entries(Path(path)), duration_s)


def write_labels(path: Path, labels: Iterable[Label]) -> None:
    rows = ({"start": each.start_s, "end": each.end_s, "label": each.label, "speaker": each.speaker} for each in labels)
    table.write_table(path, ("start", "end", "label", "speaker"), rows)


def read_entries(path: Path) -> list[Entry]:
    if not (read := READERS.get(path.suffix.lower())):
        raise LabelError(f"{path}: label files end in .csv, .tsv, .TextGrid, .eaf or, from Audacity, .txt")
    return list(read(path))


def to_labels(entries: list[Entry], duration_s: float = math.inf) -> list[Label]:
    """Check one recording's entries."""
    for entry in entries:
        if entry.details.get("recording") != entries[0].details.get("recording"):
            raise LabelError(f"{entry.where}: this table names several recordings; split it with `streamlaugh import`")
    return in_order(to_label(entry, duration_s) for entry in entries)


def to_label(entry: Entry, duration_s: float = math.inf) -> Label:
    if entry.start_s < 0:
        raise LabelError(f"{entry.where}: it starts at {entry.start_s:g} s, before the audio does")
    if entry.end_s < entry.start_s:
        raise LabelError(f"{entry.where}: it ends at {entry.end_s:g} s, before it starts at {entry.start_s:g} s")
    if entry.end_s > duration_s + OVERRUN_S:
        raise LabelError(
            f"{entry.where}: it ends at {entry.end_s:g} s, past the end of the audio at {duration_s:.2f} s; "
            "check that the times are seconds and belong to this recording"
        )
    # A tier is named either for what it marks or for who is heard. Without tiers, people write "Ann: laughter".
    who, _, what = entry.text.rpartition(":")
    who, name = (who.strip(), class_name(what)) if _known_class(what) else ("", class_name(entry.text))
    tier_class = _known_class(entry.tier or "")
    if tier_class and not _known_class(name):
        name = tier_class
    if not name:
        raise LabelError(f"{entry.where}: it has no label; write one, or use `streamlaugh import --rename =laughter`")
    speaker = entry.details.get("speaker") or who or (None if tier_class else entry.tier)
    return Label(entry.start_s, entry.end_s, name, speaker or None)


def in_order(labels: Iterable[Label]) -> list[Label]:
    return sorted(labels, key=lambda each: (each.start_s, each.end_s, each.label, each.speaker or ""))


def class_name(text: str) -> str:
    """One spelling for a class: "[Laugh]" is "laughter", and "Door  Slam" is "door slam"."""
    return _known_class(text) or " ".join(text.lower().split())


def _known_class(text: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower()))
