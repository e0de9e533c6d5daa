"""A model's recipe. models/recipe.toml explains each field."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from streamlaugh.detection.tracker import Tracking
from streamlaugh.errors import SettingError


@dataclass(frozen=True)
class Round:
    shards: int
    teacher_steps: int
    student_steps: int


@dataclass(frozen=True)
class Recipe:
    seed: int
    shares: dict[str, float]
    teacher: str
    shard_size: int
    student: str
    layers: int
    hidden: int
    kernel: int
    memory: int
    look_ahead_frames: int
    stored_per_batch: int
    new_per_batch: int
    encoder_rate: float
    classifier_rate: float
    imitation: float
    mining: float
    rounds: list[Round]
    calibration: dict[str, list[float]]  # by model: the scale and shift of the laughter logit
    tracking: dict[str, dict[str, Tracking]]  # by model, then by cue


def read_recipe(path: Path) -> Recipe:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tracking = {
            model: {cue: Tracking(**settings) for cue, settings in cues.items()}
            for model, cues in fields.pop("tracking", {}).items()
        }
        rounds = [Round(**each) for each in fields.pop("rounds", [])]
        if not any(each.student_steps for each in rounds):
            raise ValueError("no round has student_steps")
        return Recipe(**fields, rounds=rounds, tracking=tracking)
    except (TypeError, ValueError) as error:
        raise SettingError(f"{path}: not a usable recipe: {error}") from error
