"""Training the teacher's classifier, and then the fast model from labels, the teacher's scores and its states."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from streamlaugh.training.bank import Bank, mixed
from streamlaugh.training.clips import UNKNOWN, VOICED
from streamlaugh.training.loop import cross_entropy, fit
from streamlaugh.training.melbank import MELS, SILENCE, LogMel
from streamlaugh.training.mixing import Mixer
from streamlaugh.training.network import WIDTH, Network
from streamlaugh.training.recipe import Recipe
from streamlaugh.training.soap import Soap
from streamlaugh.training.teacher import TeacherHead
from streamlaugh.training.whisper import pretrained_encoder, transplant

OUTPUT_WEIGHTS = torch.tensor([1, 0.3, 0.3, 0.15, 0.3])
COMPONENTS = 192


def train_teacher(bank: Bank, steps: int, seed: int, checkpoint: Path) -> TeacherHead:
    torch.manual_seed(seed)
    head = TeacherHead()

    def loss(rng: np.random.Generator) -> Tensor:
        _, targets, states = bank.sample(8, rng)
        return cross_entropy(head(states), targets, (targets != UNKNOWN) * OUTPUT_WEIGHTS)

    rates = [(head.parameters(), 2e-3)]
    fit(head, rates, loss, title="Teacher", steps=steps, seed=seed, weight_decay=0.2, checkpoint=checkpoint)
    return head


class Summary:
    """The principal components of Whisper's states, half whitened, without what only tells their position."""

    def __init__(self, states: Tensor) -> None:
        self._mean = states.mean(0)
        centred = (states - self._mean).flatten(0, 1)
        spread = centred.std(0)
        variances, directions = torch.linalg.eigh(torch.cov((centred / spread).T))
        self._basis = directions[:, -COMPONENTS:] / variances[-COMPONENTS:] ** 0.25 / spread[:, None]
        self._basis /= (centred @ self._basis).std()

    def __call__(self, states: Tensor) -> Tensor:
        return (states - self._mean) @ self._basis


class Student(nn.Module):
    """The fast network, with the parts that only training needs."""

    def __init__(self, recipe: Recipe, bank: Bank) -> None:
        super().__init__()
        torch.manual_seed(recipe.seed)
        self.ahead = recipe.look_ahead_frames
        self.network = Network(recipe.layers, recipe.hidden, recipe.kernel, recipe.memory)
        # Whisper's states are mostly a constant, under which the classifier would hardly learn.
        self.standardise = nn.BatchNorm1d(WIDTH, affine=False, momentum=0.01)
        self.imitate = nn.Linear(WIDTH, COMPONENTS)
        nn.init.zeros_(self.imitate.weight)
        nn.init.constant_(self.network.classifier.decide.bias, -2)
        sample = bank.sample(200, np.random.default_rng(recipe.seed))
        self.summary = Summary(sample.states)
        transplant(pretrained_encoder(recipe.student), self.network.encoder, sample.mel[:8])

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.network.embed(mel)
        embeddings = self.standardise(embeddings.flatten(0, 1)).view_as(embeddings)
        return self.network.classifier.from_start(embeddings), embeddings

    def listen(self, mel: Tensor) -> Tensor:
        """Logits that line up with the frames which they are about."""
        return self(mel)[0][:, self.ahead :]

    @torch.no_grad()
    def graduate(self) -> Network:
        """A copy of the network alone, with the standardisation folded into its last normalisation."""
        network = copy.deepcopy(self.network)
        norm, mean, variance = network.encoder.norm, self.standardise.running_mean, self.standardise.running_var
        assert mean is not None and variance is not None
        scale = (variance + self.standardise.eps).rsqrt()
        norm.weight.mul_(scale)
        norm.bias.sub_(mean).mul_(scale)
        return network.eval()


def varied(mel: Tensor) -> Tensor:
    """Another level, colour and voice, so that a stored mixture is never quite the same twice."""
    count = len(mel)
    colour = functional.interpolate(0.06 * torch.randn(count, 1, 6), MELS, mode="linear")
    bands = (torch.arange(MELS) * (1 + 0.04 * torch.randn(count, 1, 1))).clamp(max=MELS - 1).expand_as(mel)
    warped = torch.lerp(mel.gather(2, bands.long()), mel.gather(2, bands.ceil().long()), bands.frac())
    change = (colour + 0.1 * torch.randn(count, 1, 1)) * (warped > SILENCE + 0.05)
    return (warped + change).clamp(min=SILENCE)


def train_student(
    student: Student,
    recipe: Recipe,
    bank: Bank,
    mixer: Mixer,
    teacher: TeacherHead,
    *,
    steps: int,
    seed: int,
    checkpoint: Path,
) -> None:
    """A batch is stored mixtures, which have the teacher's view, and new ones, which only have labels."""
    log_mel, ahead, summary = LogMel(), student.ahead, student.summary

    def loss(rng: np.random.Generator) -> Tensor:
        mel, labels, states = bank.sample(recipe.stored_per_batch, rng)
        new_mel, new_labels = mixed(mixer, log_mel, recipe.new_per_batch, rng)
        with torch.no_grad():
            taught = teacher(states).sigmoid()
        targets = torch.cat([torch.where(labels == UNKNOWN, taught, torch.lerp(labels, taught, 0.5)), new_labels])
        known = torch.cat([labels, new_labels]) != UNKNOWN
        known[: len(mel), :, :VOICED] = True
        logits, embeddings = student(torch.cat([varied(mel), new_mel]))
        weights = (known * OUTPUT_WEIGHTS)[:, :-ahead]
        imitation = functional.mse_loss(student.imitate(embeddings[: len(mel), ahead:]), summary(states)[:, :-ahead])
        return cross_entropy(logits[:, ahead:], targets[:, :-ahead], weights) + recipe.imitation * imitation

    heads = [*student.network.classifier.parameters(), *student.imitate.parameters()]
    rates = [(student.network.encoder.parameters(), recipe.encoder_rate), (heads, recipe.classifier_rate)]
    fit(student, rates, loss, title="Student", steps=steps, seed=seed, method=Soap, checkpoint=checkpoint)
