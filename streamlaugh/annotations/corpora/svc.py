"""The SSPNet Vocalization Corpus: data/NAME.wav, and a row for each clip in labels.txt.

A row is Sample, original_spk, gender and original_time, and then a type, a start and an end for each vocalisation.
A speaker is named for the call and the role: F19-C is the caller in call F19, and F19-R its receiver.
"""

from collections.abc import Iterator
from pathlib import Path

from streamlaugh.annotations.corpora import Item, Options
from streamlaugh.annotations.formats import Entry
from streamlaugh.annotations.formats.source import read_text
from streamlaugh.annotations.formats.table import find_header, read_rows
from streamlaugh.annotations.formats.times import TimeReader
from streamlaugh.annotations.speakers import Cast
from streamlaugh.audio.files import find_media
from streamlaugh.errors import LabelError

ROLES = {"C": "caller", "R": "receiver"}


def read(source: Path, options: Options) -> Iterator[Item]:
    if not (path := source if source.is_file() else next(source.rglob("labels.txt"), None)):
        raise LabelError(f"{source}: no labels.txt here")
    text, read_time = read_text(path), TimeReader()
    if not (header := find_header(text, "sex")):
        raise LabelError(f"{path}, line 1: expected the header Sample,original_spk,gender,original_time,...")
    audio = {each.stem: each for each in find_media([options.audio or path.parent])}
    for where, cells in read_rows(path, text, header[0], after=header[1]):
        while not cells[-1]:
            cells.pop()
        if len(cells) < 4 or len(cells) % 3 != 1:
            raise LabelError(f"{where}: expected four cells and then threes (type, start, end), not {len(cells)}")
        name, speaker, sex = cells[:3]
        call, _, side = speaker.rpartition("-")
        cast = Cast(call if side in ROLES else None)
        cast.learn(where, {"speaker": speaker, "sex": sex, "role": ROLES.get(side, "")})
        entries = [
            Entry(where, read_time(start, where), read_time(end, where), kind, details={"speaker": speaker})
            for kind, start, end in zip(cells[4::3], cells[5::3], cells[6::3], strict=True)
        ]
        yield Item(name, [audio[name]] if name in audio else [], entries, cast)
