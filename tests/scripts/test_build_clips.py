import csv
import importlib
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from streamlaugh.training.clips import LAUGHTER, read_clips

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

SCRIPTS = Path(__file__).parents[2] / "scripts"
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(SCRIPTS)
    build_clips, sources = map(importlib.import_module, ("build_clips", "sources"))

TRAIN_VOICE, DEV_VOICE = "000001", "000357"  # of EmoGator, whose split the made-up source borrows


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def tone(before_s, length_s, after_s, rate):
    sound = 0.1 * np.sin(2 * np.pi * 440 * np.arange(round(length_s * rate)) / rate)
    return np.pad(sound, (round(before_s * rate), round(after_s * rate)))


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A repository of tones that git reaches in GitHub's place, as the source of "esc10" and "esc50"."""
    repository = tmp_path / "hub" / "made" / "up"
    repository.mkdir(parents=True)
    soundfile.write(repository / f"{TRAIN_VOICE}-웃음.wav", np.tile(tone(1, 0.5, 1, 44_100)[:, None], 2), 44_100)
    soundfile.write(repository / f"{TRAIN_VOICE}-long.flac", tone(0.5, 1.5, 0.5, 8_000), 8_000)
    soundfile.write(repository / f"{TRAIN_VOICE}-silent.wav", np.zeros(8_000), 8_000)
    soundfile.write(repository / f"{DEV_VOICE}-short.wav", tone(0.5, 0.3, 0.5, 16_000), 16_000)
    (repository / f"{DEV_VOICE}-broken.wav").write_text("not audio")
    git(repository, "init")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "Add tones")
    commit = git(repository, "rev-parse", "HEAD")

    def made_up(downloads):
        for file in downloads.github("made/up", commit).files("*"):
            speaker = f"emogator:{file.path.name[:6]}"
            yield sources.Recording(file.path.name, file.audio, "laughter", "tone", speaker)

    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{(tmp_path / 'hub').as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")
    for name in ("esc10", "esc50"):
        monkeypatch.setitem(sources.SOURCES, name, made_up)
    return repository


@pytest.fixture
def build(tmp_path, publisher):
    folders = [str(tmp_path / "downloads"), str(tmp_path / "clips")]
    return lambda *options: CliRunner().invoke(build_clips.command, [*folders, *options], catch_exceptions=False)


def laugh_lengths_s(folder, split):
    return [clip.targets[:, LAUGHTER].sum() / 100 for clip in read_clips([folder], split)]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("pack_frames", "packs"), [(60_000, 2), (100, 3)])
def test_training_reads_what_was_built(build, tmp_path, monkeypatch, pack_frames, packs):
    monkeypatch.setattr(build_clips.write_packs.__module__ + ".PACK", pack_frames)
    result = build("--only", "esc50")
    clips = tmp_path / "clips"
    assert result.exit_code == 0
    assert f"left out {DEV_VOICE}-broken.wav" in result.stderr
    assert len(list(clips.glob("*.flac"))) == packs
    assert laugh_lengths_s(clips, "train") == pytest.approx([1.5, 0.5], abs=0.03)
    assert laugh_lengths_s(clips, "dev") == pytest.approx([0.3], abs=0.03)
    for clip in read_clips([clips], "train"):
        loud = np.abs(clip.audio.reshape(len(clip.targets), -1)).max(axis=1) > 5_000
        assert np.count_nonzero(loud != clip.targets[:, LAUGHTER]) <= 2


def test_a_second_build_downloads_nothing_and_replaces_the_first(build, publisher, tmp_path):
    build("--only", "esc50")
    publisher.rename(tmp_path / "gone")
    assert build("--only", "esc50", "--limit", "1").exit_code == 0
    assert set(contents(tmp_path / "clips")) == {"esc50.csv", "esc50-train-0.flac"}
    assert len(laugh_lengths_s(tmp_path / "clips", "train")) == 1


def test_a_failed_download_loses_nothing_and_can_be_tried_again(build, publisher, tmp_path):
    build("--only", "esc50")
    before = contents(tmp_path / "clips")
    shutil.rmtree(tmp_path / "downloads")
    publisher.rename(tmp_path / "gone")
    result = build("--only", "esc50", "--only", "esc10")
    assert result.exit_code == 1
    assert "`git fetch` failed" in result.stderr
    assert "--only esc50 --only esc10" in result.output
    assert contents(tmp_path / "clips") == before
    (tmp_path / "gone").rename(publisher)
    assert build("--only", "esc50").exit_code == 0


def test_only_extra_sources_are_added_to_a_corpus_that_has_the_base(build, tmp_path):
    build("--only", "esc10")
    clips = tmp_path / "clips"
    (clips / "esc10.csv").rename(clips / "index.csv")
    before = contents(clips)
    assert "--only extra" in build().stderr
    assert build("--only", "esc50").exit_code == 0
    assert before.items() < contents(clips).items()
    assert len(read_clips([clips], "dev")) == 2


def test_the_split_is_that_of_the_corpus(corpus):
    with (corpus / "clips" / "index.csv").open(encoding="utf-8") as file:
        splits = {(row["speaker"], row["split"]) for row in csv.DictReader(file)}
    assert splits == {(speaker, sources.recording.split_of(speaker)) for speaker, _ in splits}


@given(st.lists(st.tuples(st.integers(0, 30_000), st.sampled_from([0, 1e-4, 0.01, 0.3])), max_size=5))
def test_the_audible_part_lies_inside_its_clip(stretches):
    rng = np.random.default_rng(0)
    audio = np.concatenate([np.zeros(0), *(level * rng.uniform(-1, 1, length) for length, level in stretches)])
    for cut in (sources.cutting.trimmed, sources.cutting.phrases):
        for piece in cut(audio):
            assert 0 <= piece.onset < piece.offset <= len(piece.audio) // 160


def test_training_finds_spans_where_they_were_in_each_clip(tmp_path):
    piece = sources.cutting.Piece(tone(0, 2, 0, 16_000), 0, 200, (sources.cutting.Span(50, 80, "laughter"),))
    recording = sources.Recording("tone", lambda: piece.audio, "conversation", "tone", "made:up", lambda _: [piece] * 2)
    build_clips.write_packs("tones", [recording], tmp_path)
    laughing = [np.flatnonzero(clip.targets[:, LAUGHTER]).tolist() for clip in read_clips([tmp_path], "train")]
    assert laughing == [list(range(50, 80))] * 2
