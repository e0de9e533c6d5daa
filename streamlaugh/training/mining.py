"""How often each clip is drawn from its pool: more if its source is small, or if it fools the fast model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from streamlaugh.training.clips import LAUGHTER, Clip
from streamlaugh.training.mixing import pool_of

_SMOOTHING_HOPS = 16  # a shorter blip would hardly open a laugh
_MOST_FOR_RARITY = 4


def hardness(clip: Clip, student: np.ndarray, teacher: np.ndarray | None) -> float:
    """From 0 to 1: the student's highest false alarm. What the teacher hears too may be a laugh, and does not count."""

    def peak(laughter: np.ndarray) -> float:
        return float(uniform_filter1d(laughter, _SMOOTHING_HOPS)[clip.targets[:, LAUGHTER] == 0].max(initial=0))

    if clip.targets[:, LAUGHTER].any() and clip.label != "talk":
        return 0
    return max(0, peak(student) - (0 if teacher is None else peak(teacher)))


def emphasised(clips: Sequence[Clip], weights: Sequence[float]) -> list[Clip]:
    """Each clip, repeated by its weight. A source's share of a pool grows only as the square root of its size."""
    kinds = [(pool_of(clip), clip.speaker.partition(":")[0]) for clip in clips]
    sizes = Counter(kinds)
    largest = {pool: size for (pool, _), size in reversed(sizes.most_common())}
    rarities = (min(_MOST_FOR_RARITY, (largest[pool] / sizes[pool, source]) ** 0.5) for pool, source in kinds)
    counts = (round(rarity * weight) for rarity, weight in zip(rarities, weights, strict=True))
    return [clip for clip, count in zip(clips, counts, strict=True) for _ in range(count)]
