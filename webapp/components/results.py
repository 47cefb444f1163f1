"""Readings as HTML: the verdict on top, and the cards or the table below."""

from collections import Counter
from collections.abc import Sequence

from core.classes import in_order
from core.datasets.sheets import csv_text
from core.inference.lineup import Lineup, Slot
from core.inference.reading import Findings, Reading, read_together
from core.workflows.predicting import csv_header, csv_row
from webapp.components.html import data_address, render


def results(
    files: Sequence[Findings],
    total: int,
    lineup: Lineup,
    chosen: Sequence[Slot],
    busy: bool = False,
    offers: bool = False,
) -> tuple[str, str]:
    """`files` holds those of the `total` that have been begun."""
    if not chosen:
        return render("verdict.html", message="Choose at least one model."), ""
    readings = [read_together(findings, lineup, chosen) for findings in files]
    if total > 1:
        labels = Counter(reading.label for reading in readings if reading.label)
        download = None if busy else _csv_address(readings, lineup)
        counts = {key: labels[key] for key in in_order(labels)}
        return (
            render("batch.html", readings=readings, total=total, counts=counts, download=download),
            render("table.html", readings=readings, slots=chosen),
        )
    reading = readings[0] if readings else None
    verdict = render(
        "verdict.html", reading=reading, busy=busy, lineup=lineup, slots=chosen, offers=offers
    )
    if files and files[0].rejection:
        reading = None
    cards = render("cards.html", reading=reading, busy=busy, slots=chosen, classes=lineup.classes)
    return verdict, cards


def _csv_address(readings: Sequence[Reading], lineup: Lineup) -> str:
    text = csv_text([csv_header(lineup), *(csv_row(reading, lineup) for reading in readings)])
    return data_address(text.encode("utf-8-sig"), "text/csv")
