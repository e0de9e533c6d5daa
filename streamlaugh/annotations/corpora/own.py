"""A user's own labels: a file for each recording, or one table with a column that names the recordings."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from streamlaugh.annotations.corpora import Item, Options
from streamlaugh.annotations.folders import Names, audio_files, find_casts, find_label_files, only_label_file
from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.labels import read_entries
from streamlaugh.errors import LabelError


def read(source: Path, options: Options) -> Iterator[Item]:
    folder = source.parent if source.is_file() else source
    audio = audio_files(options.audio or folder)
    names, casts = Names(audio), find_casts(folder, audio)
    entries: dict[str, list[Entry]] = defaultdict(list)
    if source.is_file():
        rows = read_entries(source)
        for entry in rows:
            wanted = entry.details.pop("recording", source.stem)
            if not (name := names.claim(wanted, entry.where)):
                raise LabelError(f"{entry.where}: no single recording is called {wanted!r}; is --audio right?")
            entries[name].append(entry)
        if not rows and (name := names.find(source.stem)):
            entries[name] = []
    else:
        for wanted, paths in find_label_files(source).items():
            if not (name := names.find(wanted + paths[0].suffix)):
                options.note(f"left out {paths[0]}: no single recording has its name")
            elif name in entries:
                raise LabelError(f"{paths[0]}: another file labels {audio[name]} too; keep one of them")
            else:
                entries[name] = read_entries(only_label_file(paths))
    if not entries:
        raise LabelError(
            f"{source}: no labels for any recording; name each label file after its recording, "
            "or give as SOURCE one table that has a file column"
        )
    if unlabelled := [name for name in audio if name not in entries]:
        options.note(f"left out {len(unlabelled)} recordings with no labels, such as {audio[unlabelled[0]]}")
    return (Item(name, [audio[name]], entries[name], casts[name]) for name in sorted(entries))
