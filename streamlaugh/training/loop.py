"""The optimisation loop: seeded, resumable, with a progress bar."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from streamlaugh.storage import written_whole

CHECKPOINT_STEPS = 250
ADAMW = partial(torch.optim.AdamW, betas=(0.9, 0.98), fused=True)

Item = TypeVar("Item")


def progress(items: Sequence[Item], title: str) -> Iterable[Item]:
    return track(items, title, console=Console(stderr=True))


def cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (functional.binary_cross_entropy_with_logits(logits, targets, reduction="none") * weights).mean((0, 1)).sum()


def fit(
    module: nn.Module,
    rates: Sequence[tuple[Iterable[nn.Parameter], float]],
    loss: Callable[[np.random.Generator], Tensor],
    *,
    title: str,
    steps: int,
    seed: int,
    method: Callable[..., torch.optim.Optimizer] = ADAMW,
    weight_decay: float = 0.05,
    checkpoint: Path | None = None,
) -> None:
    """Warm-up, then cosine decay. Each step has its own seed, so a resumed run equals an unbroken one."""
    groups = [{"params": list(parameters), "peak": rate} for parameters, rate in rates]
    optimiser, done = method(groups, weight_decay=weight_decay), 0
    if checkpoint and checkpoint.exists():
        done, weights, moments = torch.load(checkpoint, weights_only=True)
        module.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    module.train()
    for step in progress(range(done, steps), title):
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        for group in optimiser.param_groups:
            group["lr"] = (
                group["peak"] * min(1, (step + 1) / (0.03 * steps)) * math.cos(math.pi / 2 * step / steps) ** 2
            )
        optimiser.zero_grad()
        loss(rng).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        optimiser.step()
        if checkpoint and ((step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps):
            with written_whole(checkpoint) as draft:
                torch.save((step + 1, module.state_dict(), optimiser.state_dict()), draft)
    module.eval()
