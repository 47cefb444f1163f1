"""`lightbox import` and `lightbox export`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.cli.console import progress_bars, say
from core.datasets.listing import FLAGGED, LEFT_OUT, SKIPPED
from core.errors import LightboxError
from core.files import write_whole

if TYPE_CHECKING:
    from core.datasets.report import ImportReport

_SKIPS_SHOWN = 20


def import_(
    path: Annotated[Path, typer.Argument(help="A folder, a zip, or a CSV or xlsx table.")],
    name: Annotated[str | None, typer.Option(help="The dataset. By default, PATH's name.")] = None,
    source: Annotated[str, typer.Option(help="The hospital, for films that name none.")] = "",
    label: Annotated[str, typer.Option(help="The class, for films that have none.")] = "",
    folders_are_classes: Annotated[
        bool, typer.Option("--folders-are-classes", help="Take each top folder's name as a class.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Also write the report to this CSV.")] = None,
) -> None:
    """Add films and their labels to a dataset. Safe to repeat or interrupt."""
    from core.datasets.report import report_csv
    from core.workflows.home import Home
    from core.workflows.importing import import_films

    with progress_bars() as progress:
        result = import_films(
            Home(),
            path,
            name,
            source=source,
            label=label,
            folders_are_classes=folders_are_classes,
            progress=progress,
        )
    _print(result)
    if report:
        write_whole(report, report_csv(result.rows()))
    if not result.tally:
        raise LightboxError(f"No film could be taken from {path}.")


def _print(report: "ImportReport") -> None:
    for note in report.notes:
        say(note)
    skips: Counter[str] = Counter()
    for remark in report.in_order((SKIPPED, FLAGGED, LEFT_OUT)):  # The worst stays on screen.
        skips[remark.reason] += remark.kind == SKIPPED
        if skips[remark.reason] <= _SKIPS_SHOWN or remark.kind != SKIPPED:
            say(": ".join(filter(None, (remark.kind, remark.place, remark.path, remark.reason))))
    for reason, count in skips.items():
        if count > _SKIPS_SHOWN:
            say(f"{SKIPPED}: {count - _SKIPS_SHOWN:,} more, which --report lists: {reason}")
    for line in report.summary():
        say(line)
    if list(report.tally) == ["(unlabelled)"]:
        say("To label them by folder, repeat with --folders-are-classes, or with --label CLASS.")


def export(
    file: Annotated[Path, typer.Argument(help="A .csv for labels, or a .zip for the films too.")],
    dataset: Annotated[str | None, typer.Option(help="By default, every dataset.")] = None,
    history: Annotated[
        bool, typer.Option("--history", help="One row for each label ever given.")
    ] = False,
) -> None:
    """Write one row for each film, with its current label."""
    from core.workflows.actors import OPERATOR
    from core.workflows.exporting import Form, export_bytes
    from core.workflows.home import Home

    if file.suffix.lower() not in (".csv", ".zip"):
        raise LightboxError(f"An export's name must end in .csv or .zip, unlike {file.name!r}.")
    form: Form = "zip" if file.suffix.lower() == ".zip" else "history" if history else "labels"
    write_whole(file, export_bytes(Home(), OPERATOR, form, dataset))
    say(f"Wrote {file}.")
