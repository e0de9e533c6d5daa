"""The accurate model: the teacher and the fast network together, on a window that slides.

They err in different places: the teacher misses faint, breathy laughs, and the other takes bursts for laughs.
"""

import torch
from torch import Tensor, nn

from streamlaugh.training.clips import OUTPUTS
from streamlaugh.training.melbank import MELS, SILENCE
from streamlaugh.training.network import HOPS_PER_FRAME, Network
from streamlaugh.training.teacher import WINDOW_HOPS, TeacherHead, WhisperStates

STEP_FRAMES = 20
LOOK_AHEAD_FRAMES = 10


class Sliding(nn.Module):
    """Each call hears the latest window, and scores one step of it that has some audio on either side."""

    def __init__(self, states: WhisperStates, head: TeacherHead, fast: Network, fast_ahead: int) -> None:
        super().__init__()
        self.states, self.head, self.fast, self._fast_ahead = states, head, fast, fast_ahead
        self.decide = nn.Linear(len(OUTPUTS), len(OUTPUTS))  # changes nothing, until it is calibrated
        nn.init.eye_(self.decide.weight)
        nn.init.zeros_(self.decide.bias)
        self.state_shapes = [(WINDOW_HOPS - STEP_FRAMES * HOPS_PER_FRAME, MELS)]

    def forward(self, mel: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        window = torch.cat([past + SILENCE, mel], dim=1)  # so that a state of zeros is silence
        first = WINDOW_HOPS // HOPS_PER_FRAME - LOOK_AHEAD_FRAMES - STEP_FRAMES
        taught = self.head(self.states(window)).narrow(1, first, STEP_FRAMES)
        quick = self.fast.classifier.from_start(self.fast.embed(window)).narrow(
            1, first + self._fast_ahead, STEP_FRAMES
        )
        both = torch.stack([taught, quick])
        logits = both.sigmoid().mean(0).clamp(1e-6, 1 - 1e-6).logit()  # in a mean of logits, either could veto
        return self.decide(logits), window[:, STEP_FRAMES * HOPS_PER_FRAME :] - SILENCE
