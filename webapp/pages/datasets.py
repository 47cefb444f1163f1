"""The admin's first page, and each dataset's settings, agreement and exports."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.responses import StreamingResponse

from core.workflows import datasets, exporting, offers
from core.workflows.agreement import agreement
from core.workflows.jobs import IMPORT, SCORE, list_jobs
from core.workflows.queues import disputes
from webapp.components.responses import AtHome, Id, Tick, Who, attachment, done, page

router = APIRouter(prefix="/admin")


@router.get("")
@router.get("/")
def overview(request: Request, home: AtHome, actor: Who) -> Response:
    return page(
        request,
        "admin.html",
        datasets=datasets.list_datasets(home, actor),
        disputes=disputes(home, actor),
        jobs=list_jobs(home, actor, IMPORT, SCORE),
        offers_open=offers.are_open(home),
    )


@router.get("/dataset")
def dataset_page(request: Request, home: AtHome, actor: Who, dataset: Id) -> Response:
    found = datasets.get_dataset(home, dataset)
    return page(request, "dataset.html", dataset=found, agreement=agreement(home, actor, dataset))


@router.post("/dataset")
def configure(
    home: AtHome,
    actor: Who,
    dataset: Id,
    classes: Annotated[str, Form()],
    reads: Annotated[int, Form()],
    reference: Tick = False,
) -> Response:
    datasets.configure(home, actor, dataset, classes, reads, reference)
    return done("The settings are saved.")


@router.post("/dataset/score")
def rescore(home: AtHome, actor: Who, dataset: Id) -> Response:
    datasets.rescore(home, actor, dataset)
    return done("The models will read the dataset again.", next="admin")


@router.get("/export")
def export(home: AtHome, actor: Who, dataset: Id, form: exporting.Form) -> Response:
    chunks = exporting.export_bytes(home, actor, form, datasets.get_dataset(home, dataset).name)
    name, kind = ("films.zip", "application/zip") if form == "zip" else (f"{form}.csv", "text/csv")
    return StreamingResponse(
        chunks, headers=attachment(f"lightbox-{dataset}-{name}"), media_type=kind
    )


@router.post("/offers")
def switch_offers(home: AtHome, actor: Who, wanted: Tick = False) -> Response:
    offers.set_open(home, actor, wanted)
    return done(f"Offers are {'on' if wanted else 'off'}.")
