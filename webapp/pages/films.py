"""The browser of all films, one film's record, and deletion."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from core.workflows import browsing, deleting
from webapp.components.responses import AtHome, Id, PageNumber, Who, done, page

router = APIRouter(prefix="/admin/films")

_PAGE = 48


@router.get("")
def browse(
    request: Request,
    home: AtHome,
    actor: Who,
    dataset: Id = 0,
    label: str = "",
    source: str = "",
    annotator: Id = 0,
    disagree: bool = False,
    number: PageNumber = 1,
) -> Response:
    filters = browsing.Filters(dataset, label, source, annotator, disagree)
    shelf = browsing.browse(home, actor, filters, (number - 1) * _PAGE, _PAGE)
    more = number * _PAGE < shelf.total
    return page(
        request, "films.html", shelf=shelf, filters=asdict(filters), number=number, more=more
    )


@router.get("/{digest}")
def film(request: Request, home: AtHome, actor: Who, digest: str) -> Response:
    return page(request, "film.html", details=browsing.details(home, actor, digest))


@router.get("/{digest}/delete")
def confirm(
    request: Request, home: AtHome, actor: Who, digest: str, patient: bool = False
) -> Response:
    plan = deleting.plan_deletion(home, actor, digest, patient)
    return page(request, "delete.html", plan=plan, digest=digest, patient=patient)


@router.post("/{digest}/delete")
def delete(
    home: AtHome, actor: Who, digest: str, expected: Annotated[int, Form()], patient: bool = False
) -> Response:
    plan = deleting.delete(home, actor, digest, patient, expected)
    models = ", ".join(map(str, plan.models)) or "none"
    return done(
        f"Films deleted: {len(plan.films)}. Models that trained on them: {models}.",
        next="admin/films",
    )
