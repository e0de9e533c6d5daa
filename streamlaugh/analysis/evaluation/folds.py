"""Cross-validation by conversation, with no speaker on both sides."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from streamlaugh.analysis.evaluation.detections import Detection
from streamlaugh.analysis.evaluation.matching import Rules
from streamlaugh.analysis.evaluation.scoring import DEFAULT_RULES, Detections, score
from streamlaugh.annotations.folders import LabelledRecording
from streamlaugh.annotations.speakers import folded
from streamlaugh.errors import SettingError

Recordings = list[LabelledRecording]
System = Callable[[LabelledRecording], Sequence[Detection]]
Fit = Callable[[Recordings, Recordings, int], System]  # from training recordings, development recordings and a seed


@dataclass(frozen=True)
class Fold:
    repeat: int
    index: int
    train: Recordings
    dev: Recordings  # for thresholds and stopping: the next fold's test set, or nothing if there are only two folds
    test: Recordings
    seed: int  # for the weights: repeats share their split and differ only in this


def folds(recordings: Sequence[LabelledRecording], count: int = 6, repeats: int = 3, seed: int = 0) -> list[Fold]:
    """The protocol of Rennie 2025, section 4.2.5. Each recording is tested once in each repeat."""
    if count < 2 or repeats < 1:
        raise SettingError(f"cross-validation needs at least 2 folds and 1 repeat, not {count} and {repeats}")
    groups = independent_groups(recordings)
    if len(groups) < count:
        raise SettingError(
            f"{count} folds need as many groups of recordings that share no speaker or conversation, but there are "
            f"{len(groups)}; ask for fewer, or, if a name such as 'A' stands for several people, give each their own"
        )
    random.Random(seed).shuffle(groups)
    parts: list[Recordings] = [[] for _ in range(count)]
    seconds = [0.0] * count
    for group in sorted(groups, key=lambda group: -len(group)):  # the largest first, so that the rest can even it out
        emptiest = min(range(count), key=lambda index: (seconds[index], len(parts[index])))
        parts[emptiest] += group
        seconds[emptiest] += sum(recording.duration_s for recording in group)

    def fold(repeat: int, index: int) -> Fold:
        test, *rest = parts[index:] + parts[:index]
        dev = rest.pop(0) if len(rest) > 1 else []
        train = [recording for part in rest for recording in part]
        return Fold(repeat, index, train, dev, test, (seed * repeats + repeat) * count + index)

    return [fold(repeat, index) for repeat in range(repeats) for index in range(count)]


def cross_validate(fit: Fit, splits: Iterable[Fold], rules: Rules = DEFAULT_RULES) -> list[dict]:
    """Each fold's scores. `fit` never sees the test set, so scaling and thresholds are fitted inside the fold."""
    results = []
    for fold in splits:
        system = fit(fold.train, fold.dev, fold.seed)
        results.append(score_fold(fold, {recording.name: system(recording) for recording in fold.test}, rules))
    return results


def score_fold(fold: Fold, detections: Detections, rules: Rules) -> dict:
    return {"repeat": fold.repeat, "fold": fold.index, **score(fold.test, detections, rules)}


def independent_groups(recordings: Sequence[LabelledRecording]) -> list[Recordings]:
    """The smallest groups that keep each conversation and each speaker together."""
    parents: dict[tuple[str, str], tuple[str, str]] = {}

    def root(node: tuple[str, str]) -> tuple[str, str]:
        while (parent := parents.setdefault(node, node)) != node:
            parents[node] = parents[parent]
            node = parent
        return node

    for recording in recordings:
        for speaker in {*recording.speakers, *(label.speaker for label in recording.labels if label.speaker)}:
            parents[root(("speaker", folded(speaker)))] = root(("conversation", recording.conversation))
    groups = defaultdict(list)
    for recording in recordings:
        groups[root(("conversation", recording.conversation))].append(recording)
    return list(groups.values())
