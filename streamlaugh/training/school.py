"""The teacher and the student, who learn in rounds. Each round draws on what they made of the clips after the last."""

from collections.abc import Sequence
from pathlib import Path

import torch

from streamlaugh.training.bank import Bank
from streamlaugh.training.clips import Clip
from streamlaugh.training.distillation import Student, train_student, train_teacher
from streamlaugh.training.listening import laughter_by_hop
from streamlaugh.training.mining import emphasised, hardness
from streamlaugh.training.mixing import Mixer
from streamlaugh.training.recipe import Recipe
from streamlaugh.training.relabelling import DOUBTFUL, relabelled
from streamlaugh.training.teacher import Ears, TeacherHead, WhisperStates
from streamlaugh.training.whisper import pretrained_encoder


class School:
    """Every stage keeps a checkpoint in `work`, and goes on from it."""

    def __init__(self, recipe: Recipe, clips: Sequence[Clip], work: Path) -> None:
        self._recipe, self._clips, self._work = recipe, clips, work
        self.states = WhisperStates(pretrained_encoder(recipe.teacher))
        self.ears, self.bank = Ears(self.states), Bank(work, recipe.shard_size, recipe.seed)
        self.teacher: TeacherHead | None = None
        self.student: Student | None = None

    def learn(self, number: int) -> None:
        """One round of the recipe."""
        recipe, plan = self._recipe, self._recipe.rounds[number]
        mixer = Mixer(self.reviewed(number), recipe.shares)
        self.bank.add(plan.shards, mixer, self.ears)
        self.teacher = train_teacher(self.bank, plan.teacher_steps, recipe.seed, self._work / f"teacher-{number}.pt")
        if plan.student_steps:
            self.student = self.student or Student(recipe, self.bank)
            train_student(
                self.student,
                recipe,
                self.bank,
                mixer,
                self.teacher,
                steps=plan.student_steps,
                seed=recipe.seed + number,
                checkpoint=self._work / f"student-{number}.pt",
            )

    def reviewed(self, number: int) -> list[Clip]:
        """The clips as the teacher would label them, with more of those that fool the student."""
        clips, taught, weights = self._clips, {}, [1.0] * len(self._clips)
        if teacher := self.teacher:
            taught = laughter_by_hop(
                [clip for clip in clips if clip.label in DOUBTFUL],
                lambda mel: teacher(torch.from_numpy(self.ears(mel[0].numpy()))[None]),
                self._work / f"taught-{number}.npy",
            )
            clips = [relabelled(clip, taught[clip]) if clip in taught else clip for clip in clips]
        if self.student:
            heard = laughter_by_hop(self._clips, self.student.listen, self._work / f"heard-{number}.npy")
            weights = [
                1 + self._recipe.mining * hardness(clip, heard[original], taught.get(original))
                for clip, original in zip(clips, self._clips, strict=True)
            ]
        return emphasised(clips, weights)
