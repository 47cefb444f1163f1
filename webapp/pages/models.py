"""Every model version: its scores, how it compares with what is served, and promotion."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from core.errors import LightboxError
from core.inference.reading import read_together
from core.models.card import made_of
from core.models.manifest import ModelRef
from core.workflows import catalogue, comparing, jobs, promoting, reports, retraining, snapshots
from core.workflows.datasets import get_dataset, list_datasets
from core.workflows.evaluating import evaluate
from core.workflows.orders import repeat_order
from core.workflows.predicting import try_candidate
from webapp.components.html import render
from webapp.components.responses import AtHome, Id, Tick, Who, attachment, done, page

router = APIRouter(prefix="/admin/models")

_CHANGES_SHOWN = 48


def _named(home: AtHome, model: str) -> ModelRef:
    return catalogue.resolve(home, model)


Named = Annotated[ModelRef, Depends(_named)]


@router.get("")
def overview(request: Request, home: AtHome, actor: Who) -> Response:
    every, now = {each.ref: each for each in catalogue.versions(home)}, catalogue.serving(home)
    members = {ref for each in every.values() if each.manifest for ref in each.manifest.members}
    candidates = [each for each in every.values() if not (each.served or each.ref in members)]
    candidates.sort(
        key=lambda each: (str(each.manifest and each.manifest.created), each.ref.numbers)
    )
    return page(
        request,
        "models.html",
        every=every,
        serving=now,
        candidates=candidates[::-1],
        change=promoting.last_change(home),
        datasets=[dataset for dataset, _ in list_datasets(home, actor)],
        jobs=jobs.list_jobs(home, actor, jobs.EVALUATE)[:4],
    )


@router.get("/version")
def version(request: Request, home: AtHome, actor: Who, ref: Named) -> Response:
    manifest, now = home.models.manifest(ref), catalogue.serving(home)
    served = ref in catalogue.served(home, now)
    comparisons = [j for j in jobs.list_jobs(home, actor, jobs.COMPARE) if j.subject == str(ref)]
    return page(
        request,
        "model.html",
        manifest=manifest,
        made_of=made_of(manifest),
        served=served,
        beside=ref in now.beside,
        shipped=ref in home.models.shipped(),
        traceable=snapshots.is_kept(home, manifest),
        comparison=None if served else comparing.compare(home, actor, ref),
        job=next(iter(comparisons), None),
        most=_CHANGES_SHOWN,
    )


@router.post("/compare")
def compare(home: AtHome, actor: Who, ref: Named) -> Response:
    retraining.queue_comparison(home, actor, ref)
    return done("The models will read the films.")


@router.post("/promote")
def promote(home: AtHome, actor: Who, ref: Named, override: Tick = False) -> Response:
    return done(promoting.promote(home, actor, ref, override), next="admin/models")


@router.post("/withdraw")
def withdraw(home: AtHome, actor: Who, ref: Named) -> Response:
    return done(promoting.withdraw(home, actor, str(ref)), next="admin/models")


@router.post("/rollback")
def roll_back(home: AtHome, actor: Who, change: Id) -> Response:
    return done(promoting.roll_back(home, actor, change))


@router.post("/delete")
def delete(home: AtHome, actor: Who, ref: Named) -> Response:
    return done(promoting.delete_version(home, actor, ref), next="admin/models")


@router.post("/repeat")
def repeat(home: AtHome, actor: Who, ref: Named) -> Response:
    retraining.queue_training(home, actor, repeat_order(home, actor, ref))
    return done("The training is queued.", next="admin/train")


@router.get("/snapshot")
def snapshot(home: AtHome, actor: Who, ref: Named) -> Response:
    text = snapshots.snapshot_csv(home, actor, home.models.manifest(ref))
    return Response(text, headers=attachment(f"{ref}-snapshot.csv"), media_type="text/csv")


@router.post("/try")
async def try_film(request: Request, home: AtHome, actor: Who, ref: Named) -> dict[str, str]:
    """The film is held in memory alone."""

    def read(data: bytes) -> str:
        live = request.app.state.models
        picture, both = try_candidate(home, live.trying(actor, ref), live.current(), data)
        sides = [(lineup, read_together(findings, lineup)) for lineup, findings in both]
        return render("staff/trial.html", picture=picture, sides=sides, ref=ref)

    return {"html": await run_in_threadpool(read, await request.body())}


@router.post("/report")
def start_report(
    home: AtHome,
    actor: Who,
    dataset: Annotated[int, Form(ge=0, lt=2**31)],
    model: Annotated[list[str] | None, Form()] = None,
    whole: Tick = False,
) -> Response:
    if not model:
        raise LightboxError("Choose at least one model.")
    retraining.queue_evaluation(home, actor, model, get_dataset(home, dataset).name, whole)
    return done("The models will read the films. The report then appears under Evaluations.")


@router.get("/report")
def report(
    home: AtHome,
    actor: Who,
    model: Annotated[list[str], Query()],
    films: str,
    whole: bool = False,
    file: reports.File = reports.HTML,
    save: bool = False,
) -> Response:
    """Made anew from cached features, so that no stored report outlives a deleted film."""
    text = reports.report_file(home, actor, evaluate(home, model, films, whole), file)
    shown = file == reports.HTML and not save
    headers = None if shown else attachment(f"lightbox-{file}")
    return Response(text, headers=headers, media_type="text/html" if shown else "text/plain")
