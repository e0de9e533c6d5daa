"""A model's probability of laughter throughout each training clip."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from streamlaugh.detection.features import HOP
from streamlaugh.storage import written_whole
from streamlaugh.training import acoustics
from streamlaugh.training.clips import LAUGHTER, Clip
from streamlaugh.training.loop import progress
from streamlaugh.training.melbank import LogMel
from streamlaugh.training.network import HOPS_PER_FRAME
from streamlaugh.training.teacher import WINDOW_HOPS

Listener = Callable[[Tensor], Tensor]  # log-mel [1, hops, MELS] to logits [1, frames, OUTPUTS]

_GAP_HOPS = 30
_GROUP = 50


def laughter_by_hop(clips: Sequence[Clip], listener: Listener, checkpoint: Path) -> dict[Clip, np.ndarray]:
    if not checkpoint.exists():
        groups = progress(range(0, len(clips), _GROUP), "Listening to clips")
        heard = [part for first in groups for part in _in_a_row(clips[first : first + _GROUP], listener, first)]
        with written_whole(checkpoint) as draft:
            np.save(draft, np.concatenate([[], *heard], dtype=np.float32))
    ends = np.cumsum([len(clip.targets) for clip in clips], dtype=int)
    return dict(zip(clips, np.split(np.load(checkpoint), ends)[:-1], strict=True))


@torch.no_grad()
def _in_a_row(clips: Sequence[Clip], listener: Listener, seed: int) -> list[np.ndarray]:
    """The clips are heard at one level, with pauses between."""
    parts = [clip.audio.astype(np.float32) for clip in clips]
    row = np.concatenate([np.pad(part * 0.05 / acoustics.active_rms(part), (_GAP_HOPS * HOP, 0)) for part in parts])
    row = np.pad(row, (0, -len(row) % (WINDOW_HOPS * HOP) + WINDOW_HOPS * HOP))
    row += acoustics.coloured_noise(len(row), np.random.default_rng(seed)) * 3e-4
    by_hop = listener(LogMel().of_audio(row[None]))[0, :, LAUGHTER].sigmoid().numpy().repeat(HOPS_PER_FRAME)
    ends = np.cumsum([len(clip.targets) + _GAP_HOPS for clip in clips])
    return [part[_GAP_HOPS:] for part in np.split(by_hop, ends)[:-1]]
