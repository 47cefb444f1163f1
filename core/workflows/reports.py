"""Results as files: one HTML page, JSON, each film's prediction, and a comparison table."""

import json
import re
import statistics
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import jinja2
import numpy as np

from core.classes import title
from core.datasets.sheets import csv_text
from core.evaluation.plots import reliability_chart, roc_chart, training_charts
from core.evaluation.scores import CLASS_TITLES, TITLES, figure
from core.files import write_whole
from core.training.outcome import Outcome
from core.workflows.actors import Actor
from core.workflows.evaluating import Evaluation, Result, describe_left_out
from core.workflows.home import Home
from db import films

File = Literal["report.html", "report.json", "predictions.csv", "comparison.csv", "comparison.tex"]
FILES: tuple[File, ...] = get_args(File)
HTML: File = "report.html"
TEMPLATES = Path(__file__).with_name("templates")
HELPERS = {
    "TITLES": TITLES,
    "CLASS_TITLES": CLASS_TITLES,
    "figure": figure,
    "class_title": title,
    "reliability_chart": reliability_chart,
    "training_charts": training_charts,
}
"""What the templates need, here and on the models page."""
_WORST = 12


def write_report(home: Home, actor: Actor, results: Sequence[Result], folder: Path) -> None:
    for name in FILES:
        write_whole(folder / name, report_file(home, actor, results, name).encode())


def report_file(home: Home, actor: Actor, results: Sequence[Result], name: File) -> str:
    """Two of them show films or their paths."""
    actor.require_admin()
    plain = {"report.json": as_json, "comparison.csv": as_csv, "comparison.tex": as_latex}
    if name in plain:
        return plain[name](results)
    with home.db.read() as connection:
        paths = films.first_paths(connection)
    return _as_html(home, results, paths) if name == HTML else _predictions(results, paths)


def as_json(results: Sequence[Result]) -> str:
    """An object for one result, and a list for several."""
    objects = [evaluation.model_dump(mode="json") for evaluation, _ in results]
    return json.dumps(objects if objects[1:] else objects[0], indent=2) + "\n"


def as_csv(results: Sequence[Result]) -> str:
    ends = [f"{name}{end}" for name in TITLES for end in ("", "_low", "_high")]
    rows: list[list[object]] = [["model", "films", *ends, "train_seconds", "test_seconds"]]
    for each, _ in results:
        values = [(getattr(each, name), *each.intervals.get(name, (None, None))) for name in TITLES]
        rows.append(
            [each.title, each.films, *(v for three in values for v in three), *_times(each)]
        )
    return csv_text(rows)


def as_latex(results: Sequence[Result]) -> str:
    def escaped(cell: str) -> str:
        plain = re.sub(r"[\\~^&%$#_{}<>|]", lambda mark: f"\\symbol{{{ord(mark[0])}}}", cell)
        return plain.replace("±", "$\\pm$")

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in comparison(results))
    columns = "l" + "r" * header.count(" & ")
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def comparison(results: Sequence[Result]) -> list[list[str]]:
    """A header, and a row for each result. Runs that differ by seed alone also get their mean."""
    rows = [["Model", "Films", *TITLES.values(), "Training, s", "Test, s"]]
    by_seed = defaultdict(list)
    for each, _ in results:
        cells = [figure(each, name) for name in TITLES]
        rows.append([each.title, str(each.films), *cells, *(f"{t:.1f}" for t in _times(each))])
        by_seed[re.sub(r" seed=\d+$", "", each.title)].append(each)
    for name, runs in by_seed.items():
        if len(runs) > 1:
            cells = [_mean([getattr(run, key) for run in runs]) for key in TITLES]
            rows.append([f"{name}, mean ± SD of {len(runs)} seeds", "", *cells, "", ""])
    return rows


def _mean(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{statistics.mean(known):.3f} ± {statistics.stdev(known):.3f}" if known[1:] else "-"


def _times(evaluation: Evaluation) -> tuple[float, float]:
    runs = [run for run in evaluation.runs.values() if run]
    tested = evaluation.seconds or sum(run.test_seconds for run in runs)
    return round(sum(run.train_seconds for run in runs), 1), round(tested, 1)


def _predictions(results: Sequence[Result], paths: dict[str, str]) -> str:
    classes = list(dict.fromkeys(key for _, outcome in results for key in outcome.classes))
    rows: list[list[object]] = [
        ["model", "path", "digest", "source", "label", "prediction", *classes]
    ]
    for evaluation, outcome in results:
        shares = outcome.probabilities.round(5).tolist()
        for film, reading, row in zip(outcome.films, outcome.readings, shares, strict=True):
            by_class = dict(zip(outcome.classes, row, strict=True))
            where = [evaluation.title, paths.get(film.digest), film.digest, film.source]
            rows.append([*where, film.label, reading, *map(by_class.get, classes)])
    return csv_text(rows)


def _as_html(home: Home, results: Sequence[Result], paths: dict[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.globals |= HELPERS
    sections = []
    for evaluation, outcome in results:
        truth = outcome.truth
        roc = roc_chart([title(key) for key in outcome.classes], truth, outcome.probabilities)
        sections.append((evaluation, roc, _worst_errors(home, outcome, truth, paths)))
    return environment.get_template(HTML).render(
        table=comparison(results), sections=sections, describe_left_out=describe_left_out
    )


def _worst_errors(
    home: Home, outcome: Outcome, truth: np.ndarray, paths: dict[str, str]
) -> list[dict[str, Any]]:
    """Those whose own label got the least probability."""
    called, worst = outcome.probabilities.argmax(axis=1), []
    order = outcome.probabilities[np.arange(len(truth)), truth].argsort()
    for at in order[(called != truth)[order]][:_WORST]:
        film = outcome.films[at]
        if film.digest in paths:
            worst.append(
                {
                    "film": film,
                    "path": paths[film.digest],
                    "reading": outcome.classes[called[at]],
                    "confidence": outcome.probabilities[at].max(),
                    "jpeg": b64encode(home.films.thumbnail(film.digest).read_bytes()).decode(),
                }
            )
    return worst
