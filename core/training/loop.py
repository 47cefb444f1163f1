"""The training loop."""

import copy
from typing import NamedTuple

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn.functional import cross_entropy

from core.evaluation.calibration import MIN_FILMS, fit_temperature
from core.models.head import PooledHead
from core.progress import Progress
from core.training.recipes import Probe

_MIN_STEPS = 5  # In each epoch, so that a few dozen films are enough to learn from.


class Examples(NamedTuple):
    features: np.ndarray
    targets: np.ndarray


def fit_head(
    train: Examples, val: Examples, classes: int, recipe: Probe, progress: Progress
) -> PooledHead:
    """Every class weighs the same. Validation films choose the epoch and the temperature.

    With too few of them to judge by, the last epoch is kept, uncalibrated.
    """
    features, targets = torch.from_numpy(train.features), torch.from_numpy(train.targets)
    class_weight = len(targets) / classes / torch.bincount(targets, minlength=classes)
    judged = len(val.targets) >= MIN_FILMS and len(set(val.targets)) == classes
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        head = PooledHead(features.shape[1], classes, recipe.hidden, recipe.dropout)
        variance = features.var(dim=0, correction=0)
        head.mean = features.mean(dim=0)
        # The floor keeps a channel that never fired in training from ruling an unusual film.
        head.scale = (variance + 0.01 * variance.mean() + 1e-12).sqrt()
        passes = -(-_MIN_STEPS * recipe.batch_size // len(targets))
        steps = -(-passes * len(targets) // recipe.batch_size)
        optimiser = torch.optim.AdamW(head.parameters(), weight_decay=recipe.weight_decay)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, recipe.learning_rate, recipe.epochs * steps, pct_start=0.1
        )
        best, least = head, np.inf
        for epoch in range(recipe.epochs):
            head.train()
            order = torch.cat([torch.randperm(len(targets)) for _ in range(passes)])
            for batch in order.tensor_split(steps):
                optimiser.zero_grad()
                loss = cross_entropy(head(features[batch]), targets[batch], class_weight)
                loss.backward()
                optimiser.step()
                schedule.step()
            if judged:
                temperature, val_loss = _calibrated(head.eval(), val)
                if val_loss < least:
                    best, least = copy.deepcopy(head), val_loss
                    best.temperature.fill_(temperature)
            progress("Training the head", epoch + 1, recipe.epochs)
    return best.eval().requires_grad_(False)


def _calibrated(head: PooledHead, val: Examples) -> tuple[float, float]:
    with torch.no_grad():
        logits = head(torch.from_numpy(val.features)).numpy()
    return fit_temperature(logits, val.targets, compute_sample_weight("balanced", val.targets))
