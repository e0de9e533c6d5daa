"""SOAP (Vyas et al. 2024): Adam, run in the basis in which a weight matrix's gradients are uncorrelated.

Batches on a CPU are small, so the covariances and bases are renewed only now and then, or they would cost more than
the gradients do.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, SQUARES, COVARIANCE = 0.9, 0.98, 0.95  # how much of each running mean a step keeps
COVARIANCE_STEPS, BASIS_STEPS = 4, 40


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: Iterable[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                update = _update(weight.grad, self.state[weight])
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _update(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient), rows=0, columns=0)
    count = state["count"] = state["count"] + 1
    if matrix := gradient.ndim == 2:
        if count < 10 or count % COVARIANCE_STEPS == 0:
            state["rows"] = COVARIANCE * state["rows"] + gradient @ gradient.T
            state["columns"] = COVARIANCE * state["columns"] + gradient.T @ gradient
        if count in (1, 4, 10, 20) or count % BASIS_STEPS == 0:
            _turn(state, _axes(state["rows"]), _axes(state["columns"]))
        gradient = state["left"].T @ gradient @ state["right"]
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["square"].lerp_(gradient.square(), 1 - SQUARES)
    update = state["mean"] / (1 - MOMENTUM**count) / ((state["square"] / (1 - SQUARES**count)).sqrt() + 1e-9)
    return state["left"] @ update @ state["right"].T if matrix else update


def _axes(covariance: Tensor) -> Tensor:
    return torch.linalg.eigh(covariance / (covariance.trace() + 1e-30) + 1e-9 * torch.eye(len(covariance)))[1]


def _turn(state: dict[str, Any], left: Tensor, right: Tensor) -> None:
    """Carry the running means into new bases."""
    if "left" in state:
        before, after = left.T @ state["left"], state["right"].T @ right
        state.update(mean=before @ state["mean"] @ after, square=before.square() @ state["square"] @ after.square())
    state.update(left=left, right=right)
