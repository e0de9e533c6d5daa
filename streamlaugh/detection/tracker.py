"""Turns one cue's probabilities, frame by frame, into spans that open at once and close when they are surely over."""

from collections import deque
from dataclasses import dataclass
from numbers import Real

from streamlaugh.detection.smoothing import FILTERS
from streamlaugh.errors import SettingError

PEAK_MARGIN = 0.1  # the highest point of a plateau is noise, so the peak moves only for a rise of this much
MAX_COUNT = 10_000  # of frames or steps in any setting


def check_threshold(threshold: float) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise SettingError(f"the threshold must be a number from 0 to 1, not {threshold!r}")
    return float(threshold)


def check_counts(settings: object, **least: int) -> None:
    """Each named field must be a whole number, from the given one up."""
    for name, low in least.items():
        if not isinstance(count := getattr(settings, name), int) or not low <= count <= MAX_COUNT:
            raise SettingError(f"{name} must be a whole number from {low} to {MAX_COUNT}, not {count!r}")


@dataclass(frozen=True)
class Tracking:
    """How one cue is tracked. Lengths are in the model's frames."""

    threshold: float = 0.5  # a span opens here
    release: float = 0.5  # and lasts while the probability stays over this share of the threshold
    smoothing: str = "mean"
    smoothing_frames: int = 3
    merge_frames: int = 10  # a dip of up to this length does not end it
    backdate_frames: int = 3  # its start goes back at most this far, to where the probability began to rise

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", check_threshold(self.threshold))
        if self.smoothing not in FILTERS:
            raise SettingError(f"smoothing must be one of {', '.join(FILTERS)}, not {self.smoothing!r}")
        if not 0 <= self.release <= 1:
            raise SettingError(f"release must be a number from 0 to 1, not {self.release!r}")
        check_counts(self, smoothing_frames=1, merge_frames=0, backdate_frames=0)


@dataclass
class Span:
    """Frame numbers, inclusive, of the smoothed probabilities."""

    first: int
    peak: int
    last: int
    probability: float
    voiced: bool  # anywhere in it
    closed: bool = False


class Tracker:
    """Smoothing, then hysteresis with merging."""

    def __init__(self, tracking: Tracking) -> None:
        self.threshold = tracking.threshold
        self.lag_frames = (tracking.smoothing_frames - 1) / 2
        self._tracking = tracking
        self._smooth = FILTERS[tracking.smoothing]
        self._recent = deque([0.0] * tracking.smoothing_frames, tracking.smoothing_frames)
        self._frame = -1
        self._stirred: deque[int] = deque(maxlen=tracking.backdate_frames)  # frames over the release level, in no span
        self._at_peak = 0.0
        self._open: Span | None = None

    def update(self, probability: float, voiced: bool = False) -> Span | None:
        """Take one frame. Returns the span if it has just opened or just closed."""
        self._frame += 1
        self._recent.append(probability)
        level = self._smooth(self._recent)
        held = level >= self.threshold * self._tracking.release
        span = self._open
        if span is None:
            if level < self.threshold:
                if held:
                    self._stirred.append(self._frame)
                return None
            self._open = Span(self._onset(), self._frame, self._frame, level, voiced)
            self._at_peak = level
            self._stirred.clear()
            return self._open
        if held:
            span.last = self._frame
            span.voiced |= voiced and probability >= self.threshold
            span.probability = max(span.probability, level)
            if level > self._at_peak + PEAK_MARGIN:
                span.peak, self._at_peak = self._frame, level
        elif self._frame - span.last > self._tracking.merge_frames:
            return self.close()
        return None

    def _onset(self) -> int:
        """Dips are bridged as they are inside a span, so it matters little which of its rises opened it."""
        first = self._frame
        for frame in reversed(self._stirred):
            if first - frame > self._tracking.merge_frames + 1 or self._frame - frame > self._tracking.backdate_frames:
                break
            first = frame
        return first

    def close(self) -> Span | None:
        """End the open span, if there is one."""
        span, self._open = self._open, None
        if span:
            span.closed = True
        return span
