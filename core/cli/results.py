"""`lightbox evaluate`, and how scores are printed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from core.cli.console import print_table, progress_bars, say, warn

if TYPE_CHECKING:
    from core.evaluation.audit import Audit
    from core.evaluation.scores import NewSources, Scores
    from core.workflows.evaluating import Result
    from core.workflows.home import Home

Report = Annotated[
    Path | None,
    typer.Option(help="A folder for the report as HTML and JSON, and its tables as CSV and LaTeX."),
]


def evaluate(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="NAME or NAME@VERSION.")],
    dataset: Annotated[str, typer.Option(help="A name given to lightbox import.")],
    whole: Annotated[bool, typer.Option("--whole", help="Score every split.")] = False,
    style: Annotated[Literal["table", "json", "csv", "latex"], typer.Option("--format")] = "table",
    report: Report = None,
    new_sources: Annotated[
        str | None,
        typer.Option(
            metavar="A,B+C|each",
            help="Also train each model's recipe without these sources in turn, and test on them.",
        ),
    ] = None,
) -> None:
    """Score models on a dataset's test split, without the films that any of them trained on."""
    from core.training.bench import Monitor
    from core.workflows import evaluating, reports
    from core.workflows.actors import OPERATOR
    from core.workflows.home import Home

    home = Home()
    if new_sources:
        from core.workflows import experiments  # Loads torch.

        for model in models:
            experiments.with_a_recipe(home, model)
    with progress_bars() as progress:
        results = evaluating.evaluate(home, models, dataset, whole, progress)
        if new_sources:
            monitor = Monitor(progress, warn)
            for each, _ in results:
                each.new_sources = experiments.at_new_sources(home, each, new_sources, monitor)
    if style == "table":
        print_results(home, results, report)
        say(f"Films left out: {evaluating.describe_left_out(results[0].evaluation.left_out)}")
        return
    print(
        {"json": reports.as_json, "csv": reports.as_csv, "latex": reports.as_latex}[style](results),
        end="",
    )
    if report:
        reports.write_report(home, OPERATOR, results, report)


def print_results(home: "Home", results: Sequence["Result"], report: Path | None) -> None:
    from core.workflows import reports
    from core.workflows.actors import OPERATOR

    for evaluation, _ in results:
        say(f"{evaluation.title} on {evaluation.dataset}")
        if len(results) == 1:
            print_scores(evaluation, "films")
        parts = [(name, part) for name, part in evaluation.parts.items() if part]
        if parts:
            rows = ((name, p.films, p.accuracy, p.balanced_accuracy) for name, p in parts)
            print_table([("", "Films", "Accuracy", "Balanced accuracy"), *rows])
            print()
        print_findings(evaluation.new_sources, evaluation.audit)
    if len(results) > 1:
        print_table(reports.comparison(results))
    if report:
        reports.write_report(home, OPERATOR, results, report)
        warn(f"The report is {report / reports.HTML}")


def print_scores(scores: "Scores", films: str) -> None:
    from core.evaluation.scores import CLASS_TITLES, TITLES, figure

    say(f"On {scores.films:,} {films}, with 95 % intervals:")
    print_table((text, figure(scores, name)) for name, text in TITLES.items())
    print()
    rows = (
        [key, row.films, *(getattr(row, name) for name in CLASS_TITLES)]
        for key, row in scores.per_class.items()
    )
    print_table([["Class", "Films", *CLASS_TITLES.values()], *rows])
    print()
    counts = ([label, *row.values()] for label, row in scores.confusion.items())
    print_table([["Label, read as", *scores.confusion], *counts])
    print()
    print_table([("Source", "Accuracy"), *scores.accuracy_by_source.items()])
    print()


def print_findings(new: "NewSources | None", audit: "Audit | None") -> None:
    from core.evaluation.scores import figure

    if new:
        score = figure(new.scores, "balanced_accuracy")
        say(f"At sources left out of training, on {new.scores.films:,} films: {score} balanced.")
    if audit:
        say(f"Audit: {audit.verdict}")
