"""Another tool's detections: events as JSON lines, one table for all recordings, or a folder of label files."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from streamlaugh.analysis.evaluation.detections import Detection
from streamlaugh.annotations.folders import LabelledRecording, Names, find_label_files, only_label_file
from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.formats.source import read_text
from streamlaugh.annotations.formats.times import MAX_TIME
from streamlaugh.annotations.labels import READERS, read_entries, to_label
from streamlaugh.errors import LabelError

OVERRUN_S = 1.0  # tools that work in long frames pad the last one
ROUNDING_S = 0.1  # may put a peak just outside its span

Found = tuple[str, str, Detection | str]  # where it is written, the recording, and a detection or the tool's fault


def read_detections(
    path: Path, recordings: Sequence[LabelledRecording], cue: str, warn: Callable[[str], object]
) -> dict[str, list[Detection]]:
    """Detections by recording. Those with no label are taken for `cue`."""
    durations = {recording.name: recording.duration_s for recording in recordings}
    names, detections, strangers = Names(durations), defaultdict(list), []
    for where, stream, found in _read(path, cue):
        if not (name := names.claim(stream, where)):
            strangers.append(f"{where}: no labelled recording is called {stream!r}")
        elif isinstance(found, str):
            raise LabelError(f"{where}: detection failed here, so its events are not whole: {found!r}")
        elif found.start_s > durations[name] + OVERRUN_S:
            raise LabelError(f"{where}: it starts at {found.start_s:g} s, but {name} lasts {durations[name]:.2f} s")
        else:
            detections[name].append(found)
    if strangers and not detections:
        raise LabelError(strangers[0])
    if strangers:
        warn(f"{strangers[0]}; {len(strangers)} such detections are left out")
    if not any(each.cue == cue for found in detections.values() for each in found):
        warn(f"{path} has no detections of {cue}")
    return dict(detections)


def _read(path: Path, cue: str) -> Iterator[Found]:
    if path.is_dir():
        files = {name + paths[0].suffix: only_label_file(paths) for name, paths in find_label_files(path).items()}
        if not files:
            raise LabelError(f"{path}: no label files here; give a file of events by its own name")
    elif path.suffix.lower() in READERS and not read_text(path).lstrip().startswith("{"):
        files = {path.name: path}
    else:
        yield from _read_events(path)
        return
    for name, file in files.items():
        for entry in read_entries(file):
            yield entry.where, entry.details.get("recording", name), _from_entry(entry, cue)


def _from_entry(entry: Entry, cue: str) -> Detection:
    label = to_label(replace(entry, text=entry.text or cue))
    peak_s = float(entry.details.get("peak", (label.start_s + label.end_s) / 2))
    if not label.start_s - ROUNDING_S <= peak_s <= label.end_s + ROUNDING_S:
        raise LabelError(f"{entry.where}: the peak, {peak_s:g}, must be a time from its start to its end, not a score")
    announced_s = float(entry.details["emitted"]) if "emitted" in entry.details else None
    return Detection(label.start_s, peak_s, label.end_s, announced_s, label.label)


def _read_events(path: Path) -> Iterator[Found]:
    started: dict[tuple, tuple[str, float]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        where = f"{path}, line {number}"
        try:
            event = json.loads(line.strip() or '{"type": ""}')
            cue, _, kind = event["type"].rpartition(".")
            if kind == "start":
                started[event["stream"], event["id"], cue] = where, _seconds(event["emitted_s"])
            elif kind == "end":
                _, announced_s = started.pop((event["stream"], event.get("id"), cue), (where, None))
                start_s, peak_s, end_s = (_seconds(event[key]) for key in ("start_s", "peak_s", "end_s"))
                yield where, str(event["stream"]), Detection(start_s, peak_s, end_s, announced_s, cue)
            elif kind == "error" and event.get("stream"):
                yield where, str(event["stream"]), str(event.get("message"))
        except KeyError as error:
            raise LabelError(f"{where}: the event has no {error}") from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise LabelError(f"{where}: not an event as `detect --format jsonl` writes them: {error}") from error
    for (stream, *_), (where, _) in started.items():
        yield where, str(stream), "this start has no end"


def _seconds(value: float) -> float:
    if not abs(value) <= MAX_TIME:
        raise ValueError(f"{value} is not a time")
    return value
