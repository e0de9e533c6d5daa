"""From clips and a recipe to the shipped files."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from streamlaugh.detection.model import Description
from streamlaugh.errors import SettingError
from streamlaugh.training import accurate, replay
from streamlaugh.training.bank import MIXTURE_HOPS
from streamlaugh.training.clips import LAUGHTER, OUTPUTS, Clip, read_clips
from streamlaugh.training.export import export
from streamlaugh.training.mixing import Mixer
from streamlaugh.training.network import HOPS_PER_FRAME, Network
from streamlaugh.training.recipe import Recipe
from streamlaugh.training.school import School
from streamlaugh.training.teacher import TeacherHead, WhisperStates

STEP_FRAMES = 2  # of the fast model
MAX_STEPS = 64


def build(recipe: Recipe, clip_folders: Sequence[Path], output: Path) -> None:
    """Write fast.onnx, accurate.onnx and replay.npz into `output`. Run again, it goes on from its checkpoints."""
    clips = read_clips(clip_folders, "train")
    school = School(recipe, clips, _work_folder(output, recipe, clips))
    for number in range(len(recipe.rounds)):
        school.learn(number)
    assert school.teacher and school.student
    audio = _typical_audio(Mixer(clips, recipe.shares), 80, recipe.seed)
    write_fast(recipe, school.student.graduate(), audio, output)
    write_accurate(recipe, school.states, school.teacher, school.student.graduate(), audio, output)


def write_fast(recipe: Recipe, network: Network, audio: np.ndarray, output: Path) -> None:
    _calibrate(network.classifier.decide, *recipe.calibration["fast"])
    cues, ahead = recipe.tracking["fast"], recipe.look_ahead_frames
    description = Description("fast", OUTPUTS, cues, HOPS_PER_FRAME, STEP_FRAMES, MAX_STEPS, ahead)
    export(network, description, audio[:32], output / "fast.onnx")
    replay.write(output / "fast.onnx", audio, output / replay.SHIPPED.name)


def write_accurate(
    recipe: Recipe, states: WhisperStates, head: TeacherHead, fast: Network, audio: np.ndarray, output: Path
) -> None:
    network = accurate.Sliding(states, head, fast, recipe.look_ahead_frames)
    _calibrate(network.decide, *recipe.calibration["accurate"])
    cues, ahead = recipe.tracking["accurate"], accurate.LOOK_AHEAD_FRAMES
    description = Description("accurate", OUTPUTS, cues, HOPS_PER_FRAME, accurate.STEP_FRAMES, 1, ahead)
    export(network, description, audio[:3], output / "accurate.onnx", fixed_scales=False)


@torch.no_grad()
def _calibrate(layer: nn.Linear, scale: float, shift: float) -> None:
    layer.weight[LAUGHTER] *= scale
    layer.bias[LAUGHTER] = layer.bias[LAUGHTER] * scale + shift


def _typical_audio(mixer: Mixer, count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.stack([mixer.mixture(MIXTURE_HOPS, rng).audio for _ in range(count)])


def _work_folder(output: Path, recipe: Recipe, clips: Sequence[Clip]) -> Path:
    """Checkpoints belong to one recipe and one set of clips. What is only applied at export may change."""
    digest = hashlib.sha256(repr(replace(recipe, calibration={}, tracking={})).encode())
    for clip in clips:
        digest.update(clip.audio.tobytes() + clip.targets.tobytes())
    work = output / "checkpoints"
    work.mkdir(parents=True, exist_ok=True)
    stamp = work / "stamp"
    if stamp.exists() and stamp.read_text() != digest.hexdigest():
        raise SettingError(f"{work} was made from another recipe or other clips; remove it, or give another output")
    stamp.write_text(digest.hexdigest())
    return work
