"""`lightbox predict`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from core.cli.console import print_table, progress_bars, warn
from core.errors import LightboxError

if TYPE_CHECKING:
    from core.imaging.radiograph import Radiograph
    from core.inference.reading import Reading


def predict(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER...")],
    model: Annotated[
        list[str] | None,
        typer.Option(help="NAME or NAME@VERSION; may be repeated. By default, all served."),
    ] = None,
    heatmaps: Annotated[
        Path | None, typer.Option(help="A folder for one picture per film and model.")
    ] = None,
    style: Annotated[Literal["table", "csv", "jsonl"], typer.Option("--format")] = "table",
) -> None:
    """Read films with every served model, or with the named ones."""
    from core.datasets.sheets import SafeWriter
    from core.inference.predictor import Predictor
    from core.inference.reading import read_together
    from core.workflows.catalogue import lineup
    from core.workflows.home import Home
    from core.workflows.predicting import csv_header, csv_row, expand, predict_files

    home = Home()
    models, files = lineup(home, model or ()), expand(paths)
    if not files:
        raise LightboxError(f"There is no file in {', '.join(map(str, paths))}.")
    pictures = heatmaps and _Pictures(heatmaps)
    predictor = Predictor(home.models, models)
    with progress_bars() as progress:
        predictor.load(progress)
    for slot in models.slots:
        if slot.problem:
            warn(f"{slot.key} is unavailable. {slot.problem}")
    writer = SafeWriter(sys.stdout)
    if style == "csv":
        writer.row(csv_header(models))
    table: list[list[object]] = [["file", "status", "label", *models.classes, "agree", "reason"]]
    any_read = False
    results = predict_files(
        home, predictor, ((path, str(path)) for path in files), heatmaps=bool(pictures)
    )
    with progress_bars(style == "table" or not sys.stdout.isatty()) as progress:
        for done, (film, findings) in enumerate(results, 1):
            reading = read_together(findings, models)
            record = reading.record()
            any_read |= reading.status != "error"
            if pictures and film:
                pictures.save(film, reading, record)
            if style == "jsonl":
                print(json.dumps(record), flush=True)
            elif style == "csv":
                writer.row(csv_row(reading, models))
            else:
                scores = [(reading.probabilities or {}).get(key) for key in models.classes]
                agree = f"{reading.agreeing}/{reading.voting}" if reading.voting else None
                table.append(
                    [
                        reading.file,
                        reading.status,
                        reading.label,
                        *scores,
                        agree,
                        reading.reason or "",
                    ]
                )
            progress("Reading", done, len(files))
    if style == "table":
        print_table(table)
        warn("For research and teaching only: this is no diagnosis.")
    if not any_read:
        raise typer.Exit(1)


class _Pictures:
    """Writes each model's heatmap for the class that it chose."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._uses: dict[str, int] = {}

    def save(self, film: "Radiograph", reading: "Reading", record: dict[str, Any]) -> None:
        from core.imaging.overlay import overlay, shown

        stem = self._unused(
            Path(reading.file).stem.replace("\\", "_").encode()[:120].decode(errors="ignore")
        )
        picture = shown(film)
        for key, prediction in reading.models.items():
            path = self._folder / f"{stem}.{key}.png"
            layer = prediction.layer(prediction.label)
            overlay(picture, layer, prediction.region).save(path, compress_level=1)
            record["models"][key]["heatmap"] = str(path)

    def _unused(self, stem: str) -> str:
        """Films in different folders may share a name."""
        uses = self._uses[stem.casefold()] = self._uses.get(stem.casefold(), 0) + 1
        return stem if uses == 1 else self._unused(f"{stem}-{uses}")
