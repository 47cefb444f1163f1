"""Correcting a model from a few labels, while holding it to what it said of its old films."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from core.evaluation.calibration import even
from core.evaluation.metrics import balanced_accuracy
from core.evaluation.voting import Vote, Voting
from core.models.head import Correction, Readout, probabilities
from core.training.summary import Summary

# Chosen on training films of sources that were left out. docs/retraining.md has the method.
SETTINGS = {"trust": 0.7, "replay": 4.0, "penalty": 0.002, "steps": 40}


def fit_correction(new: Readout, targets: np.ndarray, old: Summary) -> Correction:
    """Each class weighs the same, within the new labels and within the old blends."""
    trust, classes = SETTINGS["trust"], new.logits.shape[1]
    pooled, logits = (np.concatenate(pair) for pair in zip(new, old.readout, strict=True))
    scale = old.scale * len(old.scale) ** 0.5
    features, start = torch.tensor((pooled - old.mean) / scale), torch.tensor(trust * logits)
    wanted = torch.tensor(np.vstack([np.eye(classes)[targets], probabilities(old.readout)])).float()
    weights = torch.tensor(np.r_[even(targets), SETTINGS["replay"] * even(old.targets)]).float()
    weight = torch.zeros(features.shape[1], classes, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weight], max_iter=int(SETTINGS["steps"]), history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = cross_entropy(start + features @ weight, wanted, reduction="none") @ weights
        total = misfit + SETTINGS["penalty"] / len(targets) * weight.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    unscaled = weight.detach().numpy() / scale[:, None]
    return Correction(np.array(trust, np.float32), unscaled, -old.mean @ unscaled)


def out_of_fold(
    new: Readout, targets: np.ndarray, folds: np.ndarray, old: Summary
) -> Iterator[tuple[np.ndarray, Correction | None]]:
    """For each fold, which films it holds, and a correction that saw none of them."""
    for fold in np.unique(folds):
        held = folds == fold
        yield held, None if held.all() else fit_correction(new.rows(~held), targets[~held], old)


def forgetting(
    members: Sequence[tuple[Summary, Correction, float]], vote: Vote = "mean"
) -> float | None:
    """The balanced accuracy that corrections lose on summaries of test films.

    Each member comes with its share. Those that were tested on the same films are read together.
    """
    together, losses = defaultdict(list), []
    for member in members:
        together[member[0].films].append(member)
    for some in together.values():
        voting = Voting(vote, tuple(share for *_, share in some))
        before = voting([probabilities(summary.readout) for summary, _, _ in some])
        after = voting([probabilities(summary.readout, fix) for summary, fix, _ in some])
        old, new = (balanced_accuracy(some[0][0].targets, p.argmax(1)) for p in (before, after))
        losses.append(old - new)
    return float(np.mean(losses)) if losses else None
