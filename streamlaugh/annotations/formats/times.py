"""Times as people write them."""

import re

from streamlaugh.errors import LabelError

MAX_TIME = 1e9  # far past any recording, and small enough to count frames in

_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:\.\d*)?)")
_NUMBER = re.compile(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*(ms|s|secs?|seconds?)?")


class TimeReader:
    """Reads one file's times. They must agree on the decimal mark, as 1,234 beside 2.5 could mean either thing."""

    def __init__(self) -> None:
        self._examples: dict[str, str] = {}

    def __call__(self, text: str, where: str, per_second: int = 1) -> float:
        written = text.strip().lower().replace(",", ".")
        if clock := _CLOCK.fullmatch(written):
            seconds = round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3]), 9)
        elif (number := _NUMBER.fullmatch(written)) and abs(float(number[1])) <= MAX_TIME:
            seconds = float(number[1]) / (per_second if not number[2] else 1000 if number[2] == "ms" else 1)
        else:
            raise LabelError(f"{where}: {text[:40]!r} is not a time; write seconds (62.5) or minutes:seconds (1:02.5)")
        self._examples |= {mark: text for mark in ".," if mark in text}
        if len(self._examples) > 1:
            point, comma = self._examples["."], self._examples[","]
            raise LabelError(f"{where}: the times mix decimal marks ({point!r}, {comma!r}); use one throughout")
        return seconds
