"""A folder of recordings, each beside a label file of the same name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.labels import READERS, Label, read_entries, to_labels, write_labels
from streamlaugh.annotations.speakers import FILE_NAME, Cast, Speaker, folded, read_casts, write_casts
from streamlaugh.audio.files import AudioFile, files_under, find_media
from streamlaugh.errors import LabelError

MAX_DEPTH = 50  # of folders
# FFmpeg guesses the length of the first three from a bit rate, and counts the lead-in of Opus, which is never heard.
GUESSED_LENGTHS = (".aac", ".mp2", ".mp3", ".opus")


@dataclass(frozen=True)
class LabelledRecording:
    name: str  # its path within the folder, without the extension
    audio: Path
    duration_s: float
    labels: list[Label]
    conversation: str  # its own name, unless more is known
    speakers: dict[str, Speaker] = field(default_factory=dict)  # everyone known to be in it, by `Label.speaker`

    @property
    def pairing(self) -> str | None:
        """The speakers' sexes, such as "female-male", if there are several and all are known."""
        sexes = sorted(speaker.sex or "" for speaker in self.speakers.values())
        return "-".join(sexes) if len(sexes) > 1 and all(sexes) else None


class Names:
    """Finds a recording by what another file calls it: its name or any path to it, with or without the extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self._claims: dict[str, PurePosixPath] = {}
        self._by_stem = defaultdict(list)
        for name in self._names:
            self._by_stem[folded(name.rpartition("/")[2])].append(name)

    def find(self, text: str) -> str | None:
        path = _as_text(text).replace("\\", "/")
        for parts in (each.split("/") for each in (path, path.rpartition(".")[0])):
            tails = ("/".join(parts[first:]) for first in range(-min(len(parts), MAX_DEPTH), 0))
            if name := next((tail for tail in tails if tail in self._names), None):
                return name
            if len(namesakes := self._by_stem.get(folded(parts[-1]), [])) == 1:
                return namesakes[0]
        return None

    def claim(self, text: str, where: str) -> str | None:
        """As `find`, but files of one name in two folders must not pass for one recording."""
        if name := self.find(text):
            path = PurePosixPath(text.replace("\\", "/"))
            if (first := self._claims.setdefault(name, path)).parent != path.parent:
                raise LabelError(f"{where}: {first} and {path} would both be the recording {name}; keep one of them")
        return name


def labelled_recordings(folder: str | os.PathLike[str]) -> list[LabelledRecording]:
    """Every recording in and under a folder, by name. Each must have labels, and they must fit it."""
    folder = Path(folder)
    audio, label_files = audio_files(folder), find_label_files(folder)
    casts, recordings = find_casts(folder, audio), []
    for name, path in audio.items():
        if name not in label_files:
            raise LabelError(
                f"{path}: no label file of the same name; if there is nothing to label, "
                f"give {path.stem}.csv just the line start,end,label"
            )
        entries = read_entries(only_label_file(label_files[name]))
        recordings.append(to_recording(name, path, measure(path), entries, casts[name]))
    return recordings


def link_recordings(recordings: Sequence[LabelledRecording], folder: Path, *, labelled: bool = True) -> None:
    """Make a new folder of these recordings, with links to their audio."""
    folder.mkdir()
    for recording in recordings:
        link = folder / (recording.name + recording.audio.suffix)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(recording.audio.resolve())
        if labelled:
            write_labels(folder / f"{recording.name}.csv", recording.labels)
    write_casts(folder, {each.name: Cast(each.conversation, each.speakers) for each in recordings})


def to_recording(name: str, audio: Path, duration_s: float, entries: list[Entry], cast: Cast) -> LabelledRecording:
    for entry in entries:
        cast.learn(entry.where, entry.details)
    labels = [replace(each, speaker=cast.spelling(each.speaker)) for each in to_labels(entries, duration_s)]
    speakers = {label.speaker: Speaker() for label in labels if label.speaker} | cast.speakers
    return LabelledRecording(name, audio, duration_s, labels, cast.conversation or name, speakers)


def audio_files(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise LabelError(f"{folder}: no such folder")
    files: dict[str, Path] = {}
    for path in find_media([folder]):
        if path == folder:
            raise LabelError(f"{folder}: no recordings here")
        if (other := files.setdefault(_name(path, folder), path)) != path:
            raise LabelError(f"{other} and {path.name} would share one label file; keep one of them")
    return dict(sorted(files.items()))


def find_label_files(folder: Path) -> dict[str, list[Path]]:
    files = defaultdict(list)
    for path in files_under(folder, lambda path: path.name != FILE_NAME):
        if path.suffix.lower() in READERS:
            files[_name(path, folder)].append(path)
    return dict(files)


def find_casts(folder: Path, recordings: Iterable[str]) -> defaultdict[str, Cast]:
    """Each recording's cast, from the nearest table of speakers above it that names it."""
    under = defaultdict(list)
    for name in recordings:
        for parent in PurePosixPath(name).parents:
            under[parent].append(PurePosixPath(name).relative_to(parent).as_posix())
    casts: defaultdict[str, Cast] = defaultdict(Cast)
    for parent in sorted(under):
        names, table = Names(under[parent]), read_casts(folder / parent)
        for text, cast in table.items():
            if (found := names.find(text)) and (found == text or found not in table):
                casts[(parent / found).as_posix()] = cast
    return casts


def only_label_file(paths: list[Path]) -> Path:
    """Beside another label file, a .txt is taken for a transcript or notes."""
    first, *others = [path for path in paths if path.suffix.lower() != ".txt"] or paths
    if others:
        raise LabelError(f"{first} and {others[0].name} label the same recording; keep one of them")
    return first


def measure(audio: Path) -> float:
    """A recording's length in seconds."""
    with AudioFile(audio) as file:
        declared_s = None if audio.suffix.lower() in GUESSED_LENGTHS else file.duration_s
        return declared_s or sum(map(len, file)) / file.sample_rate


def _name(path: Path, folder: Path) -> str:
    return _as_text(path.relative_to(folder).with_suffix("").as_posix())


def _as_text(name: str) -> str:
    """Names go into tables, so a byte of a file's name that is not text is spelled as in a URL."""
    return re.sub(r"[\udc80-\udcff]", lambda found: f"%{ord(found[0]) & 0xFF:X}", name)
