"""The visitors' page: upload films, and see every model's reading."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.classes import STANDARD
from core.imaging.overlay import OPACITY, shown
from core.inference.lineup import Slot
from core.inference.predictor import PATIENCE, Predictor
from core.inference.reading import Findings, read_together
from core.workflows import offers
from core.workflows.examples import Example
from core.workflows.home import Home
from core.workflows.predicting import examine, predict_files
from webapp.components.html import render
from webapp.components.results import results
from webapp.uploads import received

MAX_FILES = 500
_REDRAW_SECONDS = 0.5

Files = list[tuple[Path, str]]
Update = dict[Any, Any]


class ComparePage:
    def __init__(self, predictor: Predictor, home: Home) -> None:
        self._predictor, self._lineup, self._uploads = predictor, predictor.lineup, home.uploads
        self._home = home
        self._examples: list[Example] = []
        self._examples_done = False
        self.routes = [Route("/examples/{number:int}.png", self._example)]
        with gr.Blocks(title="Lightbox", analytics_enabled=False, fill_width=True) as self.blocks:
            self._lay_out()
            self._wire()

    def add_examples(self, examples: Iterable[Example]) -> None:
        try:
            self._examples.extend(examples)
        finally:
            self._examples_done = True

    def _lay_out(self) -> None:
        slots = self._lineup.slots
        verdict, cards = results([], 0, self._lineup, slots)
        _html(render("header.html"))
        self._status = _html("", "lb-status")
        with gr.Row(elem_id="lb-top"):
            with gr.Column(scale=2, min_width=300, elem_id="lb-input"):
                self._upload = gr.File(
                    label="Chest X-ray",
                    show_label=False,
                    file_count="multiple",
                    elem_id="lb-upload",
                )
                self._sources = _html(render("sources.html", examples=[]))
            with gr.Column(scale=3, min_width=300, elem_id="lb-output"):
                self._verdict = _html(verdict, "lb-verdict")
                _html(render("caution.html"))
        with gr.Row(elem_id="lb-controls"):
            choices = [
                (slot.title if "@" not in slot.key else slot.key, slot.key) for slot in slots
            ]
            self._chosen = gr.CheckboxGroup(
                choices,
                value=[slot.key for slot in slots],
                label="Models",
                elem_id="lb-models",
                container=False,
            )
            _html(render("toolbar.html", classes=self._lineup.classes, opacity=OPACITY), "lb-tools")
        self._cards = _html(cards, "lb-results")
        self._film = _html("", "lb-film")
        _html(render("footer.html", standard=STANDARD, days=offers.KEPT_FOR.days))
        self._findings = gr.State([], time_to_live=3600)
        self._timer = gr.Timer(1)

    def _wire(self) -> None:
        quiet: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden"}
        shown = [self._verdict, self._cards]
        # Without preprocessing, Gradio makes no further file, and passes on the sender's name.
        reading: dict[str, Any] = {"preprocess": False, "concurrency_limit": 4}
        read = self._upload.upload(
            self._read,
            [self._upload, self._chosen],
            [*shown, self._upload, self._film, self._findings],
            trigger_mode="always_last",
            **reading | quiet,
        )
        for after in (self._chosen.change, read.success):
            after(
                self._redraw,
                [self._findings, self._chosen],
                shown,
                trigger_mode="always_last",
                concurrency_limit=None,
                **quiet,
            )
        gr.on(
            [self.blocks.load, self._timer.tick],
            self._start_up,
            outputs=[self._status, self._sources, self._timer],
            concurrency_limit=None,
            **quiet,
        )
        with gr.Group(visible=False):
            keys = [slot.key for slot in self._lineup.slots]
            inputs = [gr.File(label="film"), gr.CheckboxGroup(keys, label="models")]
            gr.Button().click(
                self._predict, inputs, gr.JSON(label="reading"), api_name="predict", **reading
            )

    def _predict(self, film: dict[str, Any], models: list[str] | None = None) -> dict[str, Any]:
        """Read one chest film, and return the record that `lightbox predict` writes.

        Args:
            film: A PNG, JPEG, TIFF, BMP, WebP, HEIC or DICOM file. It is deleted after reading.
            models: The models to ask. By default, all of them.
        """
        if not film:
            raise gr.Error("No file was sent.", print_exception=False)
        with received(self._uploads, [film]) as files:
            slots = self._slots(models) or self._lineup.slots
            ((_, findings),) = predict_files(self._predictor, files, slots)
        return read_together(findings, self._lineup, slots).record()

    def _read(self, uploads: list[dict[str, Any]] | None, keys: list[str]) -> Iterator[Update]:
        if not uploads:
            return
        with received(self._uploads, uploads) as files:
            chosen = self._slots(keys)
            if len(files) == 1:
                film, findings = examine(*files[0])
            elif len(files) > MAX_FILES:
                reason = f"That is {len(files)} files. Add up to {MAX_FILES} at a time."
                film, findings = None, Findings("", ("error", reason))
            else:
                yield from self._read_many(files, chosen or list(self._lineup.slots))
                return
        style = render("film.html", picture=shown(film)) if film else ""
        fresh: Update = {self._upload: None, self._film: style}
        yield self._show([findings], 1, chosen, busy=bool(film)) | fresh
        if film:
            # Models that are not ticked run too, last: the film is gone by the time one is ticked.
            order = sorted(
                self._lineup.slots, key=lambda slot: (not slot.ready, slot not in chosen)
            )
            for slot in self._predictor.run(film, findings, order, True, PATIENCE):
                yield self._show([findings], 1, chosen, busy=slot is not order[-1])

    def _read_many(self, files: Files, chosen: list[Slot]) -> Iterator[Update]:
        done: list[Findings] = []
        yield self._show(done, len(files), chosen, True) | {self._upload: None, self._film: ""}
        drawn = time.monotonic()
        for _, findings in predict_files(self._predictor, files, chosen, patience=PATIENCE):
            done.append(findings)
            if time.monotonic() - drawn > _REDRAW_SECONDS:
                yield self._show(done, len(files), chosen, busy=True)
                drawn = time.monotonic()
        yield self._show(done, len(files), chosen, busy=False)

    def _show(self, files: list[Findings], total: int, chosen: list[Slot], busy: bool) -> Update:
        verdict, cards = results(
            files, total, self._lineup, chosen, busy, not busy and offers.are_open(self._home)
        )
        return {self._verdict: verdict, self._cards: cards, self._findings: None if busy else files}

    def _redraw(self, files: list[Findings] | None, keys: list[str]) -> Any:
        if files is None:  # A reading is under way, and this runs again when it ends.
            return gr.skip()
        return results(
            files, len(files), self._lineup, self._slots(keys), offers=offers.are_open(self._home)
        )

    def _start_up(self) -> tuple[str, str, gr.Timer]:
        slots = self._lineup.slots
        settled = self._examples_done and all(slot.settled.is_set() for slot in slots)
        return (
            render("status.html", slots=slots),
            render("sources.html", examples=list(self._examples)),
            gr.Timer(active=not settled),
        )

    def _slots(self, keys: list[str] | None) -> list[Slot]:
        known = [slot.key for slot in self._lineup.slots]
        for key in keys or ():
            if key not in known:
                message = f"One of the names is no served model. These are: {', '.join(known)}."
                raise gr.Error(message, print_exception=False)
        return [slot for slot in self._lineup.slots if slot.key in (keys or ())]

    async def _example(self, request: Request) -> Response:
        number = request.path_params["number"]
        if not 1 <= number <= len(self._examples):
            return Response(status_code=404)
        return Response(self._examples[number - 1].png, media_type="image/png")


def _html(value: str, elem_id: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=elem_id, padding=False, apply_default_css=False, js_on_load=None)
