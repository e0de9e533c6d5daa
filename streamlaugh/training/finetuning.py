"""Adapting the shipped fast model's classifier to a user's own labelled recordings."""

import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from streamlaugh.analysis.evaluation.matching import Rules
from streamlaugh.analysis.evaluation.results import check_labels
from streamlaugh.analysis.evaluation.running import run_model
from streamlaugh.analysis.evaluation.scoring import score
from streamlaugh.annotations.folders import LabelledRecording, labelled_recordings
from streamlaugh.annotations.labels import IGNORE
from streamlaugh.audio.files import read_audio
from streamlaugh.detection.model import SHIPPED, Description, Model
from streamlaugh.errors import LabelError, SettingError
from streamlaugh.terminal import printable
from streamlaugh.training import replay
from streamlaugh.training.clips import UNKNOWN
from streamlaugh.training.export import save
from streamlaugh.training.loop import cross_entropy, fit, progress
from streamlaugh.training.network import Classifier
from streamlaugh.training.opened import OpenedModel

MIN_LABELS = 10  # of a cue, for it to be learned
HELD_OUT = 0.2  # of the conversations for the test, and as many again for the threshold
SHUFFLES = 100  # in search of a split with every cue on both sides
STEPS, BATCH, EXCERPT_FRAMES = 400, 8, 160
REPLAY_WEIGHT = 5  # against the user's half of a batch
THRESHOLDS = np.arange(0.2, 0.81, 0.05).round(2).tolist()

Recordings = list[LabelledRecording]


@dataclass(frozen=True)
class Result:
    """One cue's scores on the recordings that neither training nor the choice of threshold has seen."""

    cue: str
    held_out: list[str]
    old_threshold: float
    new_threshold: float
    before: dict
    after: dict


def fine_tune(folder: Path, output: Path, *, seed: int = 0) -> list[Result]:
    """Learns each cue that has enough labels; the others stay as they were."""
    if output.is_dir() or not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise SettingError(f"{output}: not a file in a folder that exists and can be written to")
    shipped, recordings = OpenedModel(SHIPPED["fast"]), labelled_recordings(folder)
    old = shipped.model.description
    cues = _learnable(folder, recordings, list(old.cues))
    train, dev, test = _split(recordings, cues, seed)

    classifier = _adapted(shipped, train, cues, seed)
    graph = shipped.graph_with(classifier)
    sample = np.resize(read_audio(train[0].audio), (1, 100 * old.step_samples))
    with torch.no_grad():
        expected = classifier.from_start(shipped.embed(sample).float()).sigmoid().numpy()
    with tempfile.TemporaryDirectory() as scratch:
        save(graph, old, draft := Path(scratch, "draft.onnx"), sample, expected)
        tuned, results = Model(draft), []
        for cue in cues:
            threshold = _best_threshold(tuned, dev, cue)
            (before,), (after,) = _scores(shipped.model, test, cue, [None]), _scores(tuned, test, cue, [threshold])
            results.append(Result(cue, [each.name for each in test], old.cues[cue].threshold, threshold, before, after))
    # Last, so that a run that fails or is interrupted leaves no model, and replaces none.
    chosen = {each.cue: replace(old.cues[each.cue], threshold=each.new_threshold) for each in results}
    save(graph, replace(old, name=output.stem, cues=old.cues | chosen), output, sample, expected)
    return results


def _learnable(folder: Path, recordings: Recordings, cues: Sequence[str]) -> list[str]:
    """The cues with enough labels. Each of the others that has some gets a reason."""
    counts, faults = {cue: _count(recordings, [cue]) for cue in cues}, {}
    for cue, count in counts.items():
        if count < MIN_LABELS:
            faults[cue] = f"too few labels: found {count} {cue} with a start and an end, and a cue needs {MIN_LABELS}"
        elif len({each.conversation for each in recordings if _count([each], [cue])}) < 2:
            faults[cue] = f"all the {cue} is in one recording or conversation, so none can be held out: add another"
    if len(faults) == len(cues):
        others = Counter(label.label for each in recordings for label in each.labels if label.label not in cues)
        names = [name for name, _ in others.most_common(6) if name not in (IGNORE, "speech")]
        hint = f"; to make a cue of one of {names}, use `streamlaugh import --rename`" if names else ""
        raise LabelError(f"{folder}: {faults[max(cues, key=counts.__getitem__)]}{hint}")
    for cue in cues:
        if cue not in faults:
            check_labels(recordings, Rules(cue), _warn)
        elif counts[cue]:
            _warn(f"{cue} is not learned: {faults[cue]}")
    return [cue for cue in cues if cue not in faults]


def _warn(message: str) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def _count(recordings: Recordings, cues: Sequence[str]) -> int:
    return sum(label.label in cues and label.end_s > label.start_s for each in recordings for label in each.labels)


def _split(recordings: Recordings, cues: Sequence[str], seed: int) -> tuple[Recordings, Recordings, Recordings]:
    """Whole conversations for training, for the threshold and for the test. The first and last have every cue."""
    by_name = defaultdict(list)
    for recording in recordings:
        by_name[recording.conversation].append(recording)
    conversations, chance = list(by_name.values()), random.Random(seed)
    for _ in range(SHUFFLES):
        chance.shuffle(conversations)
        train, dev, test = _deal(conversations, cues)
        if all(_count(part, [cue]) for part in (train, test) for cue in cues):
            return train, dev, test
    raise LabelError(f"no held-out recordings can have {' and '.join(cues)}: label these cues in every recording")


def _deal(conversations: list[Recordings], cues: Sequence[str]) -> tuple[Recordings, Recordings, Recordings]:
    labelled = [each for each in conversations if _count(each, cues)]
    train: Recordings = []
    dev: Recordings = []
    test: Recordings = []
    for group, least in ((labelled, 1), ([each for each in conversations if not _count(each, cues)], 0)):
        held = max(least, round(HELD_OUT * len(group)))
        for index, conversation in enumerate(group):
            (test if index < held else dev if index < min(2 * held, len(group) - 1) else train).extend(conversation)
    return train, dev if _count(dev, cues) else train, test


def _targets(recording: LabelledRecording, frames: int, model: Description, cues: Sequence[str]) -> Tensor:
    """A row for each of the model's rows. An output that the user did not label is UNKNOWN."""
    times_s = (torch.arange(frames) - model.look_ahead_frames + 0.5) * model.frame_s
    targets = torch.full((frames, len(model.outputs)), UNKNOWN)
    for cue in cues:
        column = targets[:, model.outputs.index(cue)].zero_()
        for name, value in ((IGNORE, UNKNOWN), (cue, 1)):
            for label in (each for each in recording.labels if each.label == name):
                first, last = torch.searchsorted(times_s, torch.tensor([label.start_s, label.end_s])).tolist()
                column[first:last] = value
    return targets


def _adapted(shipped: OpenedModel, train: Recordings, cues: Sequence[str], seed: int) -> Classifier:
    """Half of each batch is the user's. On the other half, and where labels say nothing, it keeps its old answers."""
    parts = [shipped.embed(read_audio(each.audio)[None])[0] for each in progress(train, "Listening")]
    model = shipped.model.description
    labels = torch.cat([_targets(each, len(part), model, cues) for each, part in zip(train, parts, strict=True)])
    embeddings, remembered = torch.cat(parts), replay.read()
    marked = (labels == 1).any(dim=1).nonzero()[:, 0].numpy()
    if not len(marked):
        raise LabelError(f"the labels last less than {model.frame_s:g} s each; check that the times are seconds")
    original, classifier = shipped.classifier(), shipped.classifier()

    weights = torch.tensor([1.0, REPLAY_WEIGHT]).repeat_interleave(BATCH)[:, None, None]

    def loss(rng: np.random.Generator) -> Tensor:
        firsts = rng.integers(len(labels), size=BATCH)
        firsts[:2] = rng.choice(marked, 2) - rng.integers(EXCERPT_FRAMES, size=2)  # cues may be very rare
        frames = (firsts[:, None] + np.arange(EXCERPT_FRAMES)) % len(labels)
        inputs = torch.cat([embeddings[frames].float(), remembered[rng.integers(len(remembered), size=BATCH)]])
        with torch.no_grad():
            targets = original.from_start(inputs).sigmoid()
        targets[:BATCH] = torch.where(labels[frames] == UNKNOWN, targets[:BATCH], labels[frames])
        noisy = inputs + 0.3 * torch.randn_like(inputs)
        return cross_entropy(classifier.from_start(noisy), targets, weights)

    fit(classifier, [(classifier.parameters(), 3e-4)], loss, title="Learning", steps=STEPS, seed=seed, weight_decay=0)
    return classifier


def _scores(model: Model, recordings: Recordings, cue: str, thresholds: Sequence[float | None]) -> list[dict]:
    runs = {each.name: run_model(each.audio, model, [([cue], value) for value in thresholds]) for each in recordings}
    return [
        score(recordings, {name: run[index] for name, run in runs.items()}, Rules(cue))
        for index in range(len(thresholds))
    ]


def _best_threshold(model: Model, recordings: Recordings, cue: str) -> float:
    """The best F1, less a little for each step away from the shipped threshold, since few labels make F1 noisy."""
    usual = model.description.cues[cue].threshold
    candidates = [usual, *THRESHOLDS]
    f1 = dict(zip(candidates, (each["event_f1"] for each in _scores(model, recordings, cue, candidates)), strict=True))
    return max(candidates, key=lambda value: f1[value] - 0.1 * abs(value - usual))
