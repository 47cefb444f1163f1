"""Leave a source out of training, reveal its labels in queue order, adapt, and score.

    python -m benchmarks.local_labels DATASET [CHART_FOLDER]

The dataset is one in LIGHTBOX_HOME with the sources below. The annotator is simulated: it gives
each film its source's own label. Labels come from the source's train split, scores from the rest.
It trains the `robust` recipe three times, which takes an hour on one core.
"""

import sys
from pathlib import Path

import numpy as np

from core.annotation.coverage import covering_order, embed
from core.cli.console import print_table
from core.evaluation.metrics import balanced_accuracy
from core.evaluation.plots import line_chart
from core.models.devices import one_thread
from core.models.head import probabilities
from core.models.manifest import SUMMARY
from core.models.tensors import part
from core.training.adapt import fit_correction, forgetting
from core.training.bench import Monitor
from core.training.features import readouts
from core.training.new_sources import folds_of
from core.training.summary import Summary, summarise
from core.workflows import snapshots
from core.workflows.actors import OPERATOR
from core.workflows.home import Home
from core.workflows.labelled import digests_of
from core.workflows.orders import place_order
from core.workflows.training import train_all

LEFT_OUT = {
    "shenzhen": "shenzhen+case-reports",
    "guangzhou": "guangzhou+covid-mixed",
    "rsna": "tbx11k+rsna+nih",
}
BUDGETS, SEEDS, MOST_OFFERED = (10, 25, 50, 100), range(10), 1000
CARD = '<rect x="-10" y="-8" width="360" height="300" fill="#fff"/>'


class Trial:
    """The shipped recipe, trained without a source, and what it makes of every film."""

    def __init__(self, home, order, snapshot, source):
        ((left_out, fold),) = folds_of(snapshot, [LEFT_OUT[source]], (), print)
        groups = {film.group for film in snapshot.films if film.source in left_out}
        others = [film for film in snapshot.side("test") if film.group not in groups]
        offered = [film for film in snapshot.side("train") if film.source == source][:MOST_OFFERED]
        local = offered + [film for film in snapshot.side("val", "test") if film.source == source]
        self.films = local + others
        self.is_local = np.arange(len(self.films)) < len(local)
        self.offered = np.arange(len(self.films)) < len(offered)
        trained, self.voting = train_all(home, order, fold, Monitor())
        self.members = []
        for each in trained:
            classes, weights = each.model.manifest.classes, each.model.weights
            readout = readouts(home.bench(Monitor()), each.classifier, digests_of(self.films))
            tested = Summary.of(summarise(readout.rows(~self.is_local), others, classes))
            self.members.append((readout, Summary.of(part(SUMMARY, weights)), tested))
        self.truth = np.array([classes.index(film.label) for film in self.films])
        self.before = self.voting([probabilities(readout) for readout, _, _ in self.members])

    def orders(self, seed):
        """Each seed is offered another four fifths of the films."""
        pool = np.random.default_rng(seed).permutation(np.flatnonzero(self.offered))
        pool, count = pool[: len(pool) * 4 // 5], max(BUDGETS)
        points = embed([readout.pooled[pool] for readout, _, _ in self.members])
        none, farthest = np.zeros(len(pool), bool), [0]
        while len(farthest) < count:
            farthest.append((points @ points[farthest].T).max(axis=1).argmin())
        top = np.sort(self.before[pool], axis=1)
        return {
            "Covering": pool[covering_order(points, none, ~none, count)],
            "Random": pool,
            "Farthest first": pool[farthest],
            "Least margin": pool[(top[:, -1] - top[:, -2]).argsort()],
        }

    def scores(self, joint):
        """At the source, and on the others' test films."""
        sides = self.is_local & ~self.offered, ~self.is_local
        return [balanced_accuracy(self.truth[side], joint[side].argmax(axis=1)) for side in sides]

    def adapted(self, rows):
        """The score at the source, the cost elsewhere, and that cost as the summaries tell it."""
        each, summaries = [], []
        for (readout, old, tested), share in zip(self.members, self.voting.shares, strict=True):
            correction = fit_correction(readout.rows(rows), self.truth[rows], old)
            each.append(probabilities(readout, correction))
            summaries.append((tested, correction, share))
        here, elsewhere = self.scores(self.voting(each))
        return here, self.scores(self.before)[1] - elsewhere, forgetting(summaries)


def report(source, trial, charts):
    runs = {}
    for seed in SEEDS:
        for name, order in trial.orders(seed).items():
            runs.setdefault(name, []).append([trial.adapted(order[:n]) for n in BUDGETS])
    start, runs = trial.scores(trial.before)[0], {name: np.array(r) for name, r in runs.items()}
    scored = (trial.is_local & ~trial.offered).sum()
    print(
        f"\n{source}: {start:.3f} with no labels, on {scored} films. Means of {len(SEEDS)} seeds."
    )
    rows = [(name, *values[..., 0].mean(axis=0).tolist()) for name, values in runs.items()]
    gain = (runs["Covering"] - runs["Random"])[..., 0]
    rows += [
        ("Covering less random", *gain.mean(axis=0).tolist()),
        ("  its standard error", *(gain.std(axis=0, ddof=1) / len(SEEDS) ** 0.5).tolist()),
        ("Covering, worst seed", *runs["Covering"][..., 0].min(axis=0).tolist()),
        ("Cost elsewhere", *runs["Covering"][..., 1].mean(axis=0).tolist()),
        ("  as estimated", *runs["Covering"][..., 2].mean(axis=0).tolist()),
    ]
    print_table([("Labels", *BUDGETS), *rows])
    if charts:
        lines = {name: [(0, start), *zip(BUDGETS, row, strict=True)] for name, *row in rows[:4]}
        chart = line_chart(f"Balanced accuracy at {source}", "Labels", lines)
        chart = chart.replace('viewBox="0 0 340 238"', 'viewBox="-10 -8 360 254" width="360"')
        (Path(charts[0]) / f"labels-{source}.svg").write_text(chart.replace(">", ">" + CARD, 1))


if __name__ == "__main__":
    home = Home()
    order = place_order(home, OPERATOR, "robust", sys.argv[1:2])
    with snapshots.using(home, order.snapshot, order.datasets) as snapshot:
        for source in LEFT_OUT:
            trial = Trial(home, order, snapshot, source)
            with one_thread():
                report(source, trial, sys.argv[2:])
