from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlaugh.detection.smoothing import FILTERS
from streamlaugh.detection.tracker import Tracker, Tracking
from streamlaugh.errors import SettingError

PLAIN = Tracking(threshold=0.5, release=0.5, smoothing_frames=1, merge_frames=2, backdate_frames=0)


def track(probabilities, tracking=PLAIN, **changes):
    """(frame, span as it then stood) for each opening and closing."""
    tracker = Tracker(replace(tracking, **changes))
    reports = [(frame, replace(span)) for frame, p in enumerate(probabilities) if (span := tracker.update(p))]
    return reports + [(len(probabilities), span) for span in [tracker.close()] if span]


def spans(probabilities, **changes):
    return [(span.first, span.peak, span.last) for _, span in track(probabilities, **changes) if span.closed]


def test_a_span_opens_at_once_and_closes_when_it_can_no_longer_merge():
    reports = track([0, 0.6, 0.9, 0.7, 0, 0, 0, 0])
    assert [(frame, span.closed, span.probability) for frame, span in reports] == [(1, False, 0.6), (6, True, 0.9)]


def test_hysteresis_holds_a_span_but_does_not_open_one():
    assert spans([0.3] * 5 + [0.6] + [0.3] * 5 + [0.2] * 5) == [(5, 5, 10)]


def test_a_short_dip_merges_and_a_longer_one_does_not():
    assert spans([0.6, 0, 0, 0.9]) == [(0, 3, 3)]
    assert spans([0.6, 0, 0, 0, 0.9]) == [(0, 0, 0), (4, 4, 4)]


def test_the_start_goes_back_to_the_rise_within_a_limit():
    assert spans([0, 0, 0.3, 0.6], backdate_frames=2) == [(2, 3, 3)]
    assert spans([0.3, 0.3, 0.3, 0.6], backdate_frames=2) == [(1, 3, 3)]


def test_the_start_is_the_same_whether_or_not_an_early_rise_opens_the_span():
    assert spans([0, 0.49, 0, 0, 0.9], backdate_frames=9) == spans([0, 0.51, 0, 0, 0.9]) == [(1, 4, 4)]
    assert spans([0, 0.49, 0, 0, 0, 0.9], backdate_frames=9) == [(5, 5, 5)]


def test_smoothing_removes_a_blip():
    assert spans([0, 0, 1, 0, 0], smoothing="median", smoothing_frames=3) == []


def test_a_low_threshold_can_still_be_left():
    assert spans([0.1, 0.01, 0.01, 0.01, 0.1], threshold=0.05) == [(0, 0, 0), (4, 4, 4)]


@pytest.mark.parametrize("voiced", [True, False])
def test_voicing_is_that_of_the_frames_within(voiced):
    tracker = Tracker(PLAIN)
    for probability, frame_voiced in [(0, True)] * 3 + [(0.9, voiced)] * 4 + [(0, True)] * 2:
        tracker.update(probability, frame_voiced)
    assert tracker.close().voiced is voiced


trackings = st.builds(
    Tracking,
    threshold=st.floats(0, 1),
    release=st.floats(0, 1),
    smoothing=st.sampled_from(list(FILTERS)),
    smoothing_frames=st.integers(1, 6),
    merge_frames=st.integers(0, 6),
    backdate_frames=st.integers(0, 6),
)
runs = st.lists(st.tuples(st.just(0.0) | st.floats(0, 1), st.integers(1, 9)), max_size=20)
streams = runs.map(lambda runs: [probability for probability, frames in runs for _ in range(frames)])


@settings(max_examples=200)
@given(streams, trackings)
def test_spans_are_paired_ordered_and_apart(probabilities, tracking):
    reports = track(probabilities, tracking)
    assert [span.closed for _, span in reports] == [False, True] * (len(reports) // 2)
    for (opened_at, opened), (closed_at, closed) in zip(reports[::2], reports[1::2], strict=True):
        assert 0 <= opened.first == closed.first <= opened_at <= closed.peak <= closed.last < closed_at
        assert tracking.threshold <= opened.probability <= closed.probability
    assert all(earlier.last < later.first for (_, earlier), (_, later) in pairwise(reports[1::2]))


@given(streams, trackings, st.integers(0, 100))
def test_the_future_changes_nothing_already_reported(probabilities, tracking, cut):
    cut = min(cut, len(probabilities))
    whole, early = ([r for r in track(part, tracking) if r[0] < cut] for part in (probabilities, probabilities[:cut]))
    assert whole == early


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("threshold", value) for value in (-0.1, 1.1, float("nan"), "0.5", True)],
        *[("smoothing_frames", value) for value in (0, 2.5, "3", 10**9)],
        ("smoothing", "gaussian"),
        ("release", 2),
        ("merge_frames", -1),
        ("backdate_frames", -1),
    ],
)
def test_impossible_settings_are_named(name, value):
    with pytest.raises(SettingError, match=name):
        Tracking(**{name: value})


def test_the_peak_is_where_a_plateau_begins():
    assert spans([0.6, 0.95, 0.93, 0.99, 0.97], smoothing_frames=1) == [(0, 1, 4)]
