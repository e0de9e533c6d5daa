import re

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from streamlaugh import Detector, End, detect
from streamlaugh.cli import main
from streamlaugh.errors import MediaError
from streamlaugh.training import finetuning

STARTS_S = (2, 6, 10, 14)


def record(path, seed, starts_s=STARTS_S):
    """Noise with whistles in it, which this user calls laughter and the shipped model does not."""
    rng, time_s = np.random.default_rng(seed), np.arange(16000) / 16000
    audio = rng.normal(0, 0.003, 18 * 16000)
    for start in STARTS_S:
        audio[start * 16000 :][:16000] += 0.1 * np.sin(2 * np.pi * rng.uniform(900, 1300) * (time_s + time_s**2))
    soundfile.write(path.with_suffix(".wav"), audio, 16000)
    path.with_suffix(".csv").write_text("start,end,label\n" + "".join(f"{s},{s + 1},laugh\n" for s in starts_s))


def train(folder, output):
    return CliRunner().invoke(main, ["train", str(folder), "--output", str(output)])


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder, output = tmp_path_factory.mktemp("recordings"), tmp_path_factory.mktemp("model") / "mine.onnx"
    for seed in range(5):
        record(folder / f"take{seed}", seed)
    result = train(folder, output)
    assert result.exit_code == 0, result.output
    return output, result.stdout


def test_it_prints_before_and_after_on_a_held_out_recording(tuned):
    assert re.search(r"(?m)^Held out: take\d$", tuned[1])
    f1 = {line.split()[0]: float(line.split()[4]) for line in tuned[1].splitlines() if line.startswith(("bef", "aft"))}
    assert f1 == {"before": 0, "after": 1}


def test_the_model_finds_the_users_sound_in_a_new_recording(tuned, tmp_path):
    record(tmp_path / "new", seed=99)
    ends = [event for event in detect(tmp_path / "new.wav", model=tuned[0]) if isinstance(event, End)]
    assert [event.start_s for event in ends] == pytest.approx(STARTS_S, abs=0.4)


def test_general_laughter_is_not_forgotten(tuned, laughing):
    detector = Detector(model=tuned[0])
    ends = [event for event in detector.push(laughing) + detector.flush() if isinstance(event, End)]
    breathy, clear = ends
    assert 2.17 < breathy.peak_s < 3.42 and 7.81 < clear.peak_s < 8.86
    assert clear.start_s == pytest.approx(7.81, abs=0.2)


@pytest.mark.parametrize(
    ("takes", "message"),
    [
        ([(2,), (6,)], "too few labels: found 2 laughter"),
        ([STARTS_S * 3, ()], "none can be held out"),
        ([STARTS_S * 2, (*STARTS_S, 40)], "past the end of the audio"),
    ],
)
def test_labels_that_cannot_be_learned_from_are_explained(tmp_path, takes, message):
    for index, starts_s in enumerate(takes):
        record(tmp_path / f"take{index}", index, starts_s)
    result = train(tmp_path, tmp_path / "mine.onnx")
    assert result.exit_code == 1 and message in result.output
    assert not (tmp_path / "mine.onnx").exists()


def test_a_model_that_is_there_is_kept(tmp_path):
    (tmp_path / "mine.onnx").write_text("last week's")
    assert "already there" in train(tmp_path, tmp_path / "mine.onnx").output
    assert (tmp_path / "mine.onnx").read_text() == "last week's"


@pytest.fixture
def takes(tmp_path, monkeypatch):
    """Short recordings, given each one's labels, for a training that is over at once."""
    monkeypatch.setattr(finetuning, "STEPS", 1)

    def write(*labels):
        for index, rows in enumerate(labels):
            soundfile.write(tmp_path / f"take{index}.wav", np.random.default_rng(index).normal(0, 0.01, 32000), 16000)
            (tmp_path / f"take{index}.csv").write_text("start,end,label\n" + rows)
        return tmp_path

    return write


LAUGHS, FILLERS = "0.2,0.6,laugh\n" * 10, "1.2,1.6,filler\n" * 10


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["1,1,laugh\n" * 10] * 2, "found 0 laughter with a start and an end"),
        (["1,2,haha\n" * 10] * 2, "one of ['haha'], use `streamlaugh import --rename`"),
        ([LAUGHS, LAUGHS, FILLERS, FILLERS], "label these cues in every recording"),
    ],
)
def test_a_refusal_says_what_to_change(takes, labels, message):
    folder = takes(*labels)
    assert message in train(folder, folder / "mine.onnx").stderr


def test_labels_that_are_not_learned_are_pointed_out(takes):
    folder = takes(LAUGHS + FILLERS, LAUGHS + "1,2,speech-laugh\n")
    result = train(folder, folder / "mine.onnx")
    assert result.exit_code == 0 and "filler" not in result.stdout
    assert "filler is not learned" in result.stderr and "['speech-laugh'] do not count as laughter" in result.stderr


@pytest.mark.parametrize("seed", range(2))
def test_every_cue_is_both_learned_and_tested(takes, seed):
    folder = takes(LAUGHS + FILLERS, LAUGHS + FILLERS, LAUGHS, LAUGHS)
    results = finetuning.fine_tune(folder, folder / "mine.onnx", seed=seed)
    assert {each.cue: each.after["events"] for each in results} == {"laughter": 1, "filler": 1}


def test_a_run_that_fails_on_a_held_out_recording_replaces_no_model(takes):
    folder = takes(LAUGHS, LAUGHS)
    (held_out,) = finetuning.fine_tune(folder, folder / "mine.onnx")[0].held_out
    (folder / "mine.onnx").write_text("last week's")
    (audio := folder / f"{held_out}.wav").write_bytes(audio.read_bytes()[:-999])
    with pytest.raises(MediaError, match="truncated"):
        finetuning.fine_tune(folder, folder / "mine.onnx")
    assert (folder / "mine.onnx").read_text() == "last week's"
