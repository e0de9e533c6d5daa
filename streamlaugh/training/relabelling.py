"""The teacher's second look at the clips. What it decides is model-labelled."""

from dataclasses import replace

import numpy as np

from streamlaugh.training.clips import LAUGHTER, UNKNOWN, Clip

# Clips whose label came from an emotion's name or from nowhere, and not from anyone who heard a laugh.
DOUBTFUL = ("laughter", "burst", "unlabelled", "talk")


def relabelled(clip: Clip, laughter: np.ndarray) -> Clip:
    """`laughter` is the teacher's probability at each hop."""
    audible, targets = clip.targets.any(axis=1), clip.targets.copy()
    if clip.label == "talk":
        targets[laughter < 0.15, LAUGHTER] = 0
        return replace(clip, targets=targets)
    mean = laughter[audible].mean() if audible.any() else 0
    if clip.label == "unlabelled" and mean > 0.65:
        targets[audible] = np.eye(targets.shape[1])[LAUGHTER]
        return replace(clip, targets=targets, label="laughter")
    if clip.label == "unlabelled" and laughter.max() < 0.25:
        targets[:, LAUGHTER] = 0
        return replace(clip, targets=targets, label="burst")
    if (clip.label == "burst" and mean > 0.5) or (clip.label == "laughter" and mean < 0.25):
        targets[audible] = UNKNOWN
        return replace(clip, targets=targets, label="unlabelled")
    return clip
