"""Voices acted for games."""

from collections.abc import Iterator

from sources.downloads import Downloads
from sources.recording import Recording

# The label and detail of each kind of take. Agreeing, declining and doubting may be words, hums or chuckles.
CLONK_TAKES = {
    "Laughter": ("laughter", "amusement"),
    "Singing": ("music", "song"),
    "Die": ("burst", "pain"),
    "Hurt": ("burst", "pain"),
    "Scream": ("burst", "fear"),
    "Shock": ("burst", "surprise_negative"),
}


def openclonk(downloads: Downloads) -> Iterator[Recording]:
    """Three characters, all credited to one author and so taken for one speaker."""
    tree = downloads.github("openclonk/openclonk", "db975b4a887883f4413d1ce3181f303d83ee0ab5", few_files=True)
    for character in ("Adventurer", "Alchemist", "Steampunk"):
        for file in tree.files(f"planet/Sound.ocg/Clonk.ocg/Skin.ocg/{character}.ocg/*.wav"):
            kind = file.path.stem.rstrip("0123456789")
            label, detail = CLONK_TAKES.get(kind, ("unlabelled", kind.lower()))
            yield Recording(f"{character}/{file.path.name}", file.audio, label, detail, "openclonk:ala")
