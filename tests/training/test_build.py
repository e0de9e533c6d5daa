"""The whole recipe at a tiny size, from the real Whisper checkpoints."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from streamlaugh import Detector, Model
from streamlaugh.cli import main
from streamlaugh.errors import ModelError
from streamlaugh.training import export
from streamlaugh.training.opened import OpenedModel

RECIPE = Path(__file__).parents[2] / "models" / "recipe.toml"
TINY = """shard_size = 20
rounds = [
    { shards = 1, teacher_steps = 10, student_steps = 0 },
    { shards = 1, teacher_steps = 40, student_steps = 20 },
    { shards = 0, teacher_steps = 40, student_steps = 160 },
]
"""


def train(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)])


@pytest.fixture(scope="module")
def built(clips_folder, tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("built"), RECIPE.read_text()
    (folder / "tiny.toml").write_text(TINY + re.sub(r"(?ms)^shard_size = .*?$|^rounds = .*?^]", "", text))
    result = train(clips_folder, "--build", folder / "tiny.toml", "--output", folder)
    assert result.exit_code == 0, result.output
    return folder


@pytest.mark.parametrize("name", ["fast", "accurate"])
def test_a_built_model_runs_and_has_begun_to_learn(built, laughing, name):
    scores = []
    detector = Detector(model=built / f"{name}.onnx", on_scores=scores.append)
    detector.push(laughing)
    detector.flush()
    laughter = np.concatenate([each.probabilities[0, :, 0] for each in scores])
    times_s = scores[0].start_s + np.arange(len(laughter)) * scores[0].frame_s
    assert laughter[(times_s > 7.9) & (times_s < 8.8)].mean() > 1.5 * laughter[(times_s > 4) & (times_s < 7.4)].mean()


@pytest.mark.parametrize("name", ["fast", "accurate"])
def test_the_recipe_describes_the_shipped_models(built, name):
    assert Model(built / f"{name}.onnx").description == Model(name).description


def test_checkpoints_of_another_recipe_are_not_resumed(built, clips_folder):
    result = train(clips_folder, "--build", built / "tiny.toml", "--output", built, "--seed", 5)
    assert result.exit_code == 1 and "another recipe or other clips" in result.output


def test_an_export_that_differs_from_torch_is_not_written(laughing, tmp_path):
    opened, audio = OpenedModel(Model().path), laughing[None] / np.float32(32768)
    classifier = opened.classifier()
    with torch.no_grad():
        expected = classifier.from_start(opened.embed(audio).float()).sigmoid().numpy()
    assert np.abs(expected - export.probabilities(opened.model, audio, 64)).max() < 0.01
    with pytest.raises(ModelError, match="differs from torch"):
        export.save(opened.graph_with(classifier), opened.model.description, tmp_path / "m.onnx", audio, 1 - expected)
    assert not list(tmp_path.iterdir())
