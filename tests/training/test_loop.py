import itertools

import pytest
import torch

from streamlaugh.training.loop import ADAMW, CHECKPOINT_STEPS, fit
from streamlaugh.training.soap import Soap


def trained(method, checkpoint=None, stop_after=None):
    torch.manual_seed(0)
    line, calls = torch.nn.Linear(1, 1), itertools.count()

    def loss(rng):
        if next(calls) == stop_after:
            raise KeyboardInterrupt
        x = torch.randn(8, 1) + rng.normal()
        return (line(x) - 3 * x).square().mean()

    steps = CHECKPOINT_STEPS + 50
    fit(
        line,
        [(line.parameters(), 0.1)],
        loss,
        title="",
        steps=steps,
        seed=1,
        method=method,
        weight_decay=0,
        checkpoint=checkpoint,
    )
    return line.weight.item(), next(calls)


@pytest.mark.parametrize("method", [ADAMW, Soap])
def test_an_interrupted_run_resumes_to_the_same_weights(method, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        trained(method, tmp_path / "checkpoint.pt", stop_after=CHECKPOINT_STEPS + 20)
    weight, steps_run = trained(method, tmp_path / "checkpoint.pt")
    assert steps_run == 50
    assert weight == trained(method)[0] == pytest.approx(3, abs=0.01)


def test_soap_fits_correlated_inputs_far_better_than_adam():
    def error(method):
        torch.manual_seed(0)
        layer, truth = torch.nn.Linear(12, 5, bias=False), torch.randn(12, 5)
        mixing = torch.logspace(0, -2, 12)[:, None] * torch.linalg.qr(torch.randn(12, 12))[0]

        def loss(rng):
            x = torch.randn(64, 12) @ mixing
            return (layer(x) - x @ truth).square().mean()

        fit(layer, [(layer.parameters(), 0.05)], loss, title="", steps=300, seed=0, method=method, weight_decay=0)
        return (layer.weight.T - truth).square().mean()

    assert error(Soap) < error(ADAMW) / 10
