"""What a round makes of the clips: listening, relabelling and mining."""

from collections import Counter

import numpy as np
import pytest
import torch

from streamlaugh.detection.features import HOP
from streamlaugh.training.clips import LAUGHTER, OUTPUTS, UNKNOWN, Clip
from streamlaugh.training.listening import laughter_by_hop
from streamlaugh.training.mining import emphasised, hardness
from streamlaugh.training.relabelling import relabelled

HOPS = 80


def clip(label, speaker="source:1", loud=slice(None), hops=HOPS):
    audio, targets = np.zeros((hops, HOP), np.int16), np.zeros((hops, len(OUTPUTS)), np.float32)
    audio[loud] = np.random.default_rng(0).integers(-3000, 3000, audio[loud].shape)
    targets[:, LAUGHTER] = {"laughter": 1, "unlabelled": UNKNOWN}.get(label, 0)
    targets[:, 1:] = UNKNOWN
    return Clip(audio.ravel(), targets, label, "", speaker)


def level(probability):
    return np.full(HOPS, probability, np.float32)


def test_scores_line_up_with_their_clips_and_are_kept(tmp_path):
    def loudness(mel):
        by_frame = mel.unflatten(1, (-1, 4)).mean((2, 3))
        return 100 * (by_frame - (by_frame.min() + by_frame.max()) / 2)[..., None] * torch.ones(len(OUTPUTS))

    clips = [clip("burst", loud=slice(at % 40, at % 40 + 30), hops=HOPS + at) for at in range(0, 420, 7)]
    heard = laughter_by_hop(clips, loudness, tmp_path / "heard.npy")
    for each in clips:
        loud = each.audio.reshape(-1, HOP).any(axis=1)
        assert ((heard[each] > 0.5) != loud).sum() <= 8 and heard[each][loud].mean() > 0.8
    again = laughter_by_hop(clips, None, tmp_path / "heard.npy")
    assert all(np.array_equal(again[each], heard[each]) for each in clips)


@pytest.mark.parametrize(
    ("label", "probability", "expected"),
    [
        ("unlabelled", 0.9, "laughter"),
        ("unlabelled", 0.1, "burst"),
        ("unlabelled", 0.4, "unlabelled"),
        ("burst", 0.9, "unlabelled"),
        ("laughter", 0.1, "unlabelled"),
        ("laughter", 0.4, "laughter"),
    ],
)
def test_the_teacher_settles_clear_clips_and_never_turns_a_label_round(label, probability, expected):
    result = relabelled(clip(label), level(probability))
    assert result.label == expected
    assert np.array_equal(result.targets[:, LAUGHTER], clip(expected).targets[:, LAUGHTER])


def test_only_a_false_alarm_that_the_teacher_does_not_share_is_hard():
    assert hardness(clip("sound"), level(0.9), None) == pytest.approx(0.9)
    assert hardness(clip("burst"), level(0.9), level(0.7)) == pytest.approx(0.2)
    assert hardness(clip("burst"), level(0.2), level(0.7)) == 0
    assert hardness(clip("laughter"), level(0.9), level(0)) == hardness(clip("unlabelled"), level(0.9), None) == 0


def test_hard_clips_and_small_sources_are_drawn_more():
    large, small = [clip("burst", "large:1") for _ in range(18)], [clip("burst", "small:1") for _ in range(2)]
    alone = clip("sound", "small:1")
    counts = Counter(emphasised([*large, *small, alone], [5] + [1] * 20))
    assert [counts[each] for each in (large[0], large[1], small[0], alone)] == [5, 1, 3, 1]
