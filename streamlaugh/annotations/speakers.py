"""Who is in each recording, and the table that keeps it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from unicodedata import normalize

from streamlaugh.annotations.formats.table import read_table, write_table
from streamlaugh.errors import LabelError

FILE_NAME = "speakers.csv"
FORMAT_VERSION = 1

_SEXES = {"f": "female", "woman": "female", "m": "male", "man": "male"}


@dataclass(frozen=True)
class Speaker:
    sex: str | None = None  # "female", "male", or the source's own word
    role: str | None = None
    channel: int | None = None  # the speaker's own channel of the audio, from 0


@dataclass
class Cast:
    """What is known of one recording besides its labels. A speaker's name means the same person in every recording."""

    conversation: str | None = None
    speakers: dict[str, Speaker] = field(default_factory=dict)
    _spellings: dict[str, str] = field(default_factory=dict, init=False, repr=False, compare=False)

    def spelling(self, name: str | None) -> str | None:
        """A speaker's name as it was first written, whatever its letter case now."""
        return name and self._spellings.setdefault(folded(name), name)

    def learn(self, where: str, details: Mapping[str, str]) -> None:
        """Take in a row's conversation, speaker, sex, role and channel, any of which may be missing."""
        self.conversation = details.get("conversation") or self.conversation
        if not (name := self.spelling(details.get("speaker"))):
            return
        known, sex, channel = self.speakers.get(name, Speaker()), details.get("sex", "").lower(), details.get("channel")
        if channel and not (channel.isdecimal() and len(channel) < 4):
            raise LabelError(f"{where}: the channel must be a number from 0, not {channel[:40]!r}")
        self.speakers[name] = Speaker(
            _SEXES.get(sex, sex) or known.sex,
            details.get("role", "").lower() or known.role,
            int(channel) if channel else known.channel,
        )


def folded(name: str) -> str:
    """The same for names that differ only in letter case, or in how their accents are encoded."""
    return normalize("NFKC", name).casefold()


def read_casts(folder: Path) -> defaultdict[str, Cast]:
    """Each recording's cast by its name; an empty one for a recording that the table leaves out."""
    casts: defaultdict[str, Cast] = defaultdict(Cast)
    if (folder / FILE_NAME).is_file():
        for where, row in read_table(folder / FILE_NAME, "recording"):
            if row.get("format_version", "1") != str(FORMAT_VERSION):
                raise LabelError(f"{where}: format version {row['format_version']} is unknown; upgrade streamlaugh")
            if "recording" not in row:
                raise LabelError(f"{where}: it names no recording")
            casts[row["recording"]].learn(where, row)
    return casts


def write_casts(folder: Path, casts: Mapping[str, Cast]) -> None:
    rows = (
        {"recording": recording, "conversation": cast.conversation, "speaker": name, "format_version": FORMAT_VERSION}
        | asdict(speaker)
        for recording, cast in casts.items()
        for name, speaker in (cast.speakers or {"": Speaker()}).items()
    )
    columns = ("recording", "conversation", "speaker", "sex", "role", "channel", "format_version")
    write_table(folder / FILE_NAME, columns, rows)
