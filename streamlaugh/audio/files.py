"""Reading any audio or video that PyAV reads, in constant memory."""

import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Self

import av
import numpy as np

from streamlaugh.audio.byte_sources import STDIN, PipeSource, open_source
from streamlaugh.audio.decoder import Decoder, Gap
from streamlaugh.detection.features import SAMPLE_RATE
from streamlaugh.errors import MediaError, SettingError

AnyPath = str | os.PathLike[str]

BLOCK_VALUES = 1 << 17  # samples times channels: large enough that Python's share is nothing, small enough for caches
PIPE_BLOCK_S = 0.1  # a pipe may be live

CLIPS_SUFFIX = ".clips"  # of the folders that exported laughs go to
MEDIA_SUFFIXES = frozenset(
    ".3gp .aac .ac3 .aif .aifc .aiff .amr .ape .au .avi .caf .flac .flv .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 "  # noqa: SIM905
    ".mp4 .mpeg .mpg .oga .ogg .ogv .opus .sph .w64 .wav .webm .wma .wmv .wv".split()
)
_OTHER_SUFFIXES = frozenset({".eaf", ".jsonl", ".md", ".pdf", ".rttm", ".srt", ".textgrid", ".vtt"})


class AudioFile:
    """A file's first audio track; "-" is standard input. Iterate once, for float32 blocks of (samples, channels).

    Damage raises `MediaError` only after all the audio that could be read. Set `sample_rate` first to resample.
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = os.fspath(path)
        self.name = "stdin" if self.path == STDIN else self.path
        with ExitStack() as stack, self._named_errors():
            self._source = stack.enter_context(closing(open_source(self.path)))
            decoder = stack.enter_context(closing(Decoder(self._source)))
            self._pieces = iter(decoder)
            first = [next(self._pieces)]
            while isinstance(frame := first[-1], Gap):
                first.append(next(self._pieces))
            self._pieces = chain(first, self._pieces)
            self._decoder, self._layout = decoder, frame.layout
            self.sample_rate: int = frame.sample_rate
            self.channels: int = frame.layout.nb_channels
            self.duration_s = decoder.duration_s
            self.close = stack.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[np.ndarray]:
        with self._named_errors():
            for kind, pieces in groupby(self._pieces, _kind_of):
                yield from (self._convert if kind else self._silence)(pieces)  # type: ignore[arg-type]
            if self._decoder.fault:
                raise self._decoder.fault

    def _convert(self, frames: Iterable[av.AudioFrame]) -> Iterator[np.ndarray]:
        """Gather frames of one kind into blocks."""
        queue, converter = av.AudioFifo(), av.AudioResampler("flt", self._layout, self.sample_rate, threads=1)
        block = BLOCK_VALUES // self.channels
        if isinstance(self._source, PipeSource):
            block = round(PIPE_BLOCK_S * self.sample_rate)

        def converted(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
            return (part.to_ndarray().reshape(-1, self.channels) for part in converter.resample(frame))

        for frame in frames:
            frame.pts = None
            queue.write(frame)
            if queue.samples >= block:
                yield from converted(queue.read())
        if queue.samples:
            yield from converted(queue.read())
        yield from converted(None)

    def _silence(self, gaps: Iterable[Gap]) -> Iterator[np.ndarray]:
        samples, block = round(sum(gaps) * self.sample_rate), BLOCK_VALUES // self.channels
        for start in range(0, samples, block):
            yield np.zeros((min(block, samples - start), self.channels), np.float32)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (MediaError, av.FFmpegError, OSError, ValueError) as error:
            raise MediaError(f"{self.name}: {self._cause(error)}") from error

    def _cause(self, error: Exception) -> str:
        if isinstance(error, FileNotFoundError):
            return "no such file; URLs are not opened" if ":/" in self.path[2:] else "no such file"
        if isinstance(error, IsADirectoryError):
            return "a folder, not a file" if any(_media_under(Path(self.path))) else "no audio or video in it"
        return getattr(error, "strerror", None) or str(error)


def _kind_of(piece: av.AudioFrame | Gap) -> tuple[object, ...]:
    """Joined recordings and broadcasts can change these on the way."""
    return () if isinstance(piece, Gap) else (piece.sample_rate, piece.format.name, piece.layout.name)


def read_audio(path: AnyPath) -> np.ndarray:
    """A whole file as float32 mono at 16 kHz."""
    with AudioFile(path) as audio:
        audio.sample_rate = SAMPLE_RATE
        return np.concatenate([np.zeros(0, np.float32), *(block.mean(axis=1) for block in audio)])


def find_media(paths: Iterable[AnyPath]) -> list[Path]:
    """Each path, with a folder replaced by the media in and under it, in order of name. No file comes twice.

    A path that is missing, and a folder that is unreadable or has no media, stay in the list: opening them says why.
    """
    found: dict[Path, Path] = {}
    for given in paths:
        if given == "":  # an unset shell variable, which `Path` would take for the current folder
            raise SettingError("a path is empty; the current folder is '.'")
        path = _file_path(Path(given)) if os.fspath(given) != STDIN else Path(STDIN)
        files = list(_media_under(path)) if path.is_dir() and str(path) != STDIN else []
        for file in files or [path]:
            found.setdefault(file.absolute(), file)
    return list(found.values())


def _file_path(path: Path) -> Path:
    """`Path` shortens "./-" to the name of standard input."""
    return path.absolute() if str(path) == STDIN else path


def files_under(folder: Path, wanted: Callable[[Path], bool], skipped_suffix: str | None = None) -> Iterator[Path]:
    """In order of name, through links to folders, and without what is hidden. An unreadable folder is given itself."""
    visited = set()

    def walk(folder: Path) -> Iterator[Path]:
        if (real := folder.resolve()) in visited:
            return
        visited.add(real)
        try:
            paths = sorted(_file_path(path) for path in folder.iterdir() if not path.name.startswith("."))
        except OSError:
            yield folder
            return
        for path in paths:
            if path.is_dir():
                yield from () if path.suffix == skipped_suffix else walk(path)
            elif wanted(path):
                yield path

    return walk(folder)


def _media_under(folder: Path) -> Iterator[Path]:
    return files_under(folder, _is_media, CLIPS_SUFFIX)


def _is_media(path: Path) -> bool:
    """By its suffix where that is known, so that a damaged recording is still reported, and otherwise by content."""
    suffix = path.suffix.lower()
    if suffix in MEDIA_SUFFIXES:
        return path.is_file() or not path.exists()
    kind = mimetypes.types_map.get(suffix, "")
    if suffix in _OTHER_SUFFIXES or kind.startswith(("text/", "image/")) or kind.endswith("json") or not path.is_file():
        return False
    try:
        AudioFile(path).close()
    except MediaError:
        return False
    return True
