"""`lightbox import` and `lightbox export`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.cli.console import progress_bars, say
from core.datasets.listing import FLAGGED, LEFT_OUT, SKIPPED
from core.errors import LightboxError
from core.files import printable, write_whole

if TYPE_CHECKING:
    from core.workflows.importing import ImportReport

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
    from core.datasets.sheets import csv_text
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
        rows = [(r.kind, r.place, printable(r.path), printable(r.reason)) for r in result.remarks]
        write_whole(
            report, csv_text([("outcome", "row", "path", "reason"), *rows]).encode("utf-8-sig")
        )
    if not result.tally:
        raise LightboxError(f"No film was found in {path}.")


def _print(report: "ImportReport") -> None:
    for note in report.notes:
        say(note)
    skips: Counter[str] = Counter()
    for kind in (SKIPPED, FLAGGED, LEFT_OUT):
        for remark in (remark for remark in report.remarks if remark.kind == kind):
            skips[remark.reason] += kind == SKIPPED
            if skips[remark.reason] <= _SKIPS_SHOWN or kind != SKIPPED:
                say(
                    f"{kind}: "
                    + ": ".join(filter(None, (remark.place, remark.path, remark.reason)))
                )
    for reason, count in skips.items():
        if count > _SKIPS_SHOWN:
            say(f"{SKIPPED}: {count - _SKIPS_SHOWN:,} more, which --report lists: {reason}")
    counts = report.counts + Counter(remark.kind for remark in report.remarks)
    say(f"New films: {counts['new']:,}; merged with one already there: {counts['merged']:,}.")
    others = ("near copies", "labels corrected", LEFT_OUT, SKIPPED, FLAGGED)
    if details := [f"{name}: {counts[name]:,}" for name in others if counts[name]]:
        say("; ".join(details).capitalize() + ".")
    if report.tally:
        parts = ", ".join(f"{label} {count:,}" for label, count in report.tally.items())
        say(f"Dataset {report.dataset!r} holds {sum(report.tally.values()):,} films: {parts}.")
    if list(report.tally) == ["(unlabelled)"]:
        say("To label them by folder, repeat with --folders-are-classes, or with --label CLASS.")


def export(
    file: Annotated[Path, typer.Argument(help="The CSV to write.")],
    dataset: Annotated[str | None, typer.Option(help="By default, every dataset.")] = None,
) -> None:
    """Write one row for each film, with its current label."""
    from core.datasets.sheets import csv_text
    from core.workflows.exporting import label_table
    from core.workflows.home import Home

    if file.suffix.lower() != ".csv":
        raise LightboxError(
            f"The export is a CSV, so its name must end in .csv, unlike {file.name!r}."
        )
    rows = list(label_table(Home(), dataset))
    write_whole(file, csv_text(rows).encode())
    say(f"Wrote {len(rows) - 1:,} films to {file}.")
