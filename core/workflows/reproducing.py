"""A paper's experiment, from the downloads to our figure beside its own."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from core.datasets import papers
from core.datasets.sheets import csv_text
from core.errors import LightboxError
from core.files import write_whole
from core.models.manifest import Manifest
from core.training.bench import Monitor
from core.training.recipes import recipe_named
from core.workflows.actors import OPERATOR
from core.workflows.evaluating import Result
from core.workflows.experiments import Design, run_experiment
from core.workflows.home import Home
from core.workflows.importing import import_films
from core.workflows.orders import place_order


class Paper(NamedTuple):
    recipe: str
    design: Design
    films: list[tuple[papers.Pool, int]]
    accuracy: float
    variants: Mapping[str, float]
    """The accuracies that it gives for other recipes, backbones and classes."""


PAPERS = {
    "1": Paper(
        "frozen",
        Design(test=0.25),
        [(papers.COVID, 1200), (papers.VIRAL, 1345), (papers.CHILD_NORMAL, 1341)],
        97.8,
        {
            "resnet50": 97.4,
            "efficientnet-b0": 95.9,
            "densenet201": 95.7,
            "mobilenetv2": 94.2,
            "xception": 93.7,
        },
    ),
    "2": Paper(
        "ensemble",
        Design(test=0.15, validation=0.17),
        [
            (papers.COVID, 1000),
            (papers.CHILD_PNEUMONIA, 1000),
            (papers.CHILD_NORMAL, 1000),
            (papers.SHENZHEN, 331),
            (papers.TBX11K, 669),
        ],
        99.32,
        {"covid,not-covid": 99.28},
    ),
    "3": Paper(
        "end-to-end",
        Design(test=0.2),
        [(papers.CASE_REPORTS, 644), (papers.OPACITY, 4000), (papers.ADULT_NORMAL, 4000)],
        92.19,
        {"light-cnn": 89.7},
    ),
    "4": Paper(
        "slim-vgg",
        Design(test=0.15, validation=0.15),
        [(papers.COVID, 1320), (papers.CHILD_NORMAL, 1578)],
        99.54,
        {},
    ),
    "5": Paper(
        "two-stage",
        Design(folds=5, validation=0.16),
        [(papers.CASE_REPORTS, 147), (papers.CHILD_PNEUMONIA, 600), (papers.CHILD_NORMAL, 525)],
        97.12,
        {},
    ),
    "ozturk": Paper(
        "best",
        Design(folds=5),
        [(papers.OZTURK_COVID, 125), (papers.OZTURK_PNEUMONIA, 500), (papers.OZTURK_NORMAL, 500)],
        87.02,
        {"covid,normal": 98.08},
    ),
}


class Reproduction(NamedTuple):
    results: list[Result]
    saved: Manifest | None
    verdict: str


def reproduce(
    home: Home,
    name: str,
    downloads: Path,
    recipe: str | None,
    settings: Mapping[str, object],
    fold: int | None,
    monitor: Monitor,
) -> Reproduction:
    """The list is imported as a dataset, whose name changes with its films."""
    if (name := name.lower()) not in PAPERS:
        raise LightboxError(f"There is no paper {name!r}. These are: {', '.join(PAPERS)}.")
    paper = PAPERS[name]
    recipe, design = (recipe or paper.recipe).lower(), replace(paper.design, only_fold=fold)
    chosen = recipe_named(recipe).changed(settings)
    films = papers.film_list(downloads.absolute(), paper.films)
    counts = Counter(film.label for film in films)
    monitor.log("The list has " + ", ".join(f"{n:,} {label}" for label, n in counts.items()) + ".")
    key = hashlib.sha256(ascii([film.path.stem for film in films]).encode()).hexdigest()[:6]
    table = home.checkpoints / f"paper-{name}-{key}.csv"
    write_whole(table, csv_text([papers.Listed._fields, *films]).encode())
    import_films(home, table, progress=monitor.progress)
    order = place_order(home, OPERATOR, recipe, [table.stem], None, settings, own_split=True)
    results, saved = run_experiment(home, order, design, monitor)
    ours = results[0].evaluation
    keys = [
        ",".join(ours.confusion),
        recipe,
        *([",".join(chosen.backbones)] * (recipe == paper.recipe)),
    ]
    theirs = next(
        (f"{paper.variants[key]} % for {key}" for key in keys if key in paper.variants),
        f"{paper.accuracy} % for its main model",
    )
    low, high = ours.intervals["accuracy"]
    verdict = (
        f"Accuracy: ours {100 * ours.accuracy:.2f} % ({100 * low:.1f} to {100 * high:.1f}), the "
        f"paper's {theirs}. Ours is on {ours.films:,} test films, split by patient, from a list "
        f"of {len(films):,} where the paper had {sum(count for _, count in paper.films):,}."
    )
    return Reproduction(results, saved, verdict)
