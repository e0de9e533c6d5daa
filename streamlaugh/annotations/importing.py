"""From a corpus as it is published to a folder that `train` and `evaluate` read."""

import math
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from streamlaugh.annotations.corpora import Item, Options, ami, icsi, own, svc, untimed, vocalsound
from streamlaugh.annotations.folders import LabelledRecording, measure, to_recording
from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.labels import CUES, IGNORE, OVERRUN_S, class_name, to_label, write_labels
from streamlaugh.annotations.speakers import FILE_NAME, Cast, read_casts, write_casts
from streamlaugh.audio.tracks import Tracks
from streamlaugh.audio.wav import wav_writer
from streamlaugh.errors import LabelError, SettingError
from streamlaugh.storage import written_whole

CORPORA = {"ami": ami.read, "icsi": icsi.read, "svc": svc.read, "vocalsound": vocalsound.read, "labels": own.read}


def import_corpus(
    corpus: str,
    source: Path,
    folder: Path,
    options: Options,
    *,
    link: bool = False,
    overwrite: bool = False,
    progress: Callable[[list], Iterable] = iter,
) -> list[LabelledRecording]:
    """Nothing is written until all the labels have been read and checked."""
    if corpus == "labels" and source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
        raise SettingError(f"{folder} is within {source}; import to a folder outside it")
    items = _with_audio(list(CORPORA[corpus](source, options)), source, options)
    _check_choices(items, options)
    options = replace(options, trim=options.trim or corpus != "labels")  # published labels are not the user's to mend
    changes: Counter[str] = Counter()
    recordings = [_prepare(item, folder, options, changes) for item in items]
    for change, count in changes.items():
        options.note(f"{count} {change}")

    for recording in recordings:
        if recording.audio.with_suffix(".csv").name == FILE_NAME:
            raise LabelError(f"{FILE_NAME} is kept for the table of speakers; rename {recording.audio.name}")
        for path in (recording.audio, recording.audio.with_suffix(".csv")):
            if path.exists() and not overwrite:
                raise SettingError(f"{path} is already there; use another folder, or --overwrite")

    # In this order, an import that is cut short leaves a smaller folder that is still right.
    folder.mkdir(parents=True, exist_ok=True)
    write_casts(folder, read_casts(folder) | {each.name: Cast(each.conversation, each.speakers) for each in recordings})
    for item, recording in progress(list(zip(items, recordings, strict=True))):
        recording.audio.parent.mkdir(parents=True, exist_ok=True)
        write_labels(recording.audio.with_suffix(".csv"), recording.labels)
        if len(item.audio) > 1:
            _join(item.audio, recording.audio, mix=not options.close_microphones)
        elif recording.audio.is_symlink() or not (recording.audio.exists() and recording.audio.samefile(item.audio[0])):
            (_link if link else _copy)(item.audio[0], recording.audio)
    return recordings


def _with_audio(items: list[Item], source: Path, options: Options) -> list[Item]:
    missing = [item.name for item in items if not item.audio]
    if len(missing) == len(items):
        example = f", such as {missing[0]}" if missing else ""
        raise LabelError(f"{options.audio or source}: no audio for any labels{example}; give its folder with --audio")
    if missing:
        options.note(f"left out {len(missing)} recordings whose audio is missing, such as {missing[0]}")
    if repeated := [name for name, count in Counter(item.name for item in items).items() if count > 1]:
        raise LabelError(f"{source}: {repeated[0]} is labelled twice")
    return [item for item in items if item.audio]


def _check_choices(items: list[Item], options: Options) -> None:
    """A tier or a label that no file has is a slip of the keys."""
    entries = [entry for item in items for entry in item.entries]
    for kind, asked, found in (
        ("tier", options.tiers, {entry.tier for entry in entries if entry.tier} if options.tiers else set()),
        ("label", options.renames, {class_name(entry.text) for entry in entries} if options.renames else set()),
    ):
        for name in asked:
            if class_name(name) not in map(class_name, found):
                raise SettingError(f"no file has the {kind} {name!r}; they have {sorted(found)[:20]}")


def _prepare(item: Item, folder: Path, options: Options, changes: Counter[str]) -> LabelledRecording:
    duration_s = max(map(measure, item.audio))
    renames = {class_name(old): new for old, new in options.renames.items()}
    tiers = set(map(class_name, options.tiers))
    entries: list[Entry] = []
    for entry in item.entries:
        if tiers and class_name(entry.tier or "") not in tiers:
            continue
        entry = replace(entry, text=renames.get(class_name(entry.text), entry.text))
        label = to_label(entry, math.inf if options.trim else duration_s)
        if label.end_s > duration_s + OVERRUN_S and label.label != IGNORE:
            changes["labels ran past the end of their audio, and were cut there"] += 1
        if label.start_s == label.end_s and label.label in CUES:
            changes["cues have no length, so the audio around each is marked `ignore`"] += 1
            entry = untimed(entry)
        if entry.start_s < duration_s:
            entries.append(replace(entry, end_s=min(entry.end_s, duration_s)))
    audio = folder / (item.name + (".wav" if len(item.audio) > 1 else item.audio[0].suffix))
    return to_recording(item.name, audio, duration_s, entries, item.cast)


def _copy(source: Path, target: Path) -> None:
    with written_whole(target) as draft:
        shutil.copyfile(source, draft)


def _link(source: Path, target: Path) -> None:
    real = source.resolve()  # first, since the source may itself be this link
    target.unlink(missing_ok=True)
    target.symlink_to(real)


def _join(sources: list[Path], target: Path, mix: bool) -> None:
    """The participants' files as the channels of one WAV file, or as their mean."""
    files = {str(channel): path for channel, path in enumerate(sources)}
    with Tracks(files) as tracks, wav_writer(target, tracks.sample_rate, 1 if mix else tracks.channels) as write:
        for block in tracks:
            write(block.mean(axis=1) if mix else block)
