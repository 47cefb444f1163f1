"""The reading room. Under /admin it is the same room, and what is said there is an adjudication."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import BaseModel, Field

from core.annotation.marks import MARKS
from core.classes import title
from core.errors import Forbidden, NotFound
from core.workflows import browsing, labelling, queues
from core.workflows.datasets import get_dataset
from webapp.components.html import percent, picture_address
from webapp.components.responses import AtHome, Id, PageNumber, Who, page

_HISTORY_PAGE = 60

Tab = Annotated[str, Field(max_length=64)]


class _Take(BaseModel):
    dataset: int = Field(ge=1, lt=2**31)
    queue: str
    tab: Tab = ""
    held: list[str] = Field([], max_length=50)
    done: list[str] = Field([], max_length=200)


class _Press(labelling.Action):
    user: int | None = None
    """Who was logged in at the key press. Another person may be by the time it is sent."""


def _room(prefix: str) -> APIRouter:
    router, adjudicating = APIRouter(prefix=prefix), prefix == "/admin"

    @router.get("/read")
    def read(
        request: Request, home: AtHome, actor: Who, dataset: Id, queue: str = "", film: str = ""
    ) -> Response:
        about = None if film else queues.find_queue(actor, queue)
        if about and about.admin != adjudicating:
            raise NotFound(f"The queue {queue!r} is not here.")
        values: dict[str, Any] = {"queue": queue, "about": about, "film": film, "marks": MARKS}
        return page(
            request,
            "room.html",
            dataset=get_dataset(home, dataset),
            adjudicating=adjudicating,
            **values,
        )

    @router.post("/api/act")
    def act(home: AtHome, actor: Who, press: _Press) -> dict[str, bool]:
        if press.user not in (None, actor.id):
            raise Forbidden("Someone else has logged in on this browser.")
        labelling.act(home, actor, press, adjudicating)
        return {"saved": True}

    return router


router = APIRouter(prefix="/annotate")
routers = (router, _room("/annotate"), _room("/admin"))


@router.get("")
@router.get("/")
def overview(request: Request, home: AtHome, actor: Who) -> Response:
    return page(request, "queues.html", datasets=queues.overview(home, actor), queues=queues.QUEUES)


@router.get("/history")
def history(request: Request, home: AtHome, actor: Who, number: PageNumber = 1) -> Response:
    events = labelling.own_history(home, actor, (number - 1) * _HISTORY_PAGE, _HISTORY_PAGE + 1)
    more = len(events) > _HISTORY_PAGE
    return page(request, "history.html", events=events[:_HISTORY_PAGE], number=number, more=more)


@router.post("/api/take")
def take(home: AtHome, actor: Who, asked: _Take) -> dict[str, Any]:
    return queues.take(home, actor, asked.dataset, asked.queue, asked.tab, asked.held, asked.done)


@router.get("/api/progress")
def progress(home: AtHome, actor: Who, dataset: Id, queue: str) -> dict[str, int]:
    return queues.progress(home, actor, dataset, queue)


@router.get("/api/open")
def open_film(home: AtHome, actor: Who, dataset: Id, film: str) -> dict[str, Any]:
    return queues.open_film(home, actor, dataset, film)


@router.get("/api/review")
def review(home: AtHome, actor: Who, dataset: Id, film: str) -> dict[str, Any]:
    return queues.review(home, actor, dataset, film)


@router.post("/api/release")
def release(home: AtHome, actor: Who, tab: Annotated[str, Body(embed=True)]) -> None:
    queues.release(home, actor, tab)


@router.post("/api/unskip")
def unskip(home: AtHome, actor: Who) -> None:
    queues.bring_back_skipped(home, actor)


@router.get("/films/{digest}/pixels")
def pixels(home: AtHome, digest: str) -> Response:
    return _picture(browsing.picture_file(home, digest, thumbnail=False))


@router.get("/films/{digest}/thumbnail")
def thumbnail(home: AtHome, digest: str) -> Response:
    return _picture(browsing.picture_file(home, digest, thumbnail=True))


@router.get("/films/{digest}/predictions")
def predictions(request: Request, home: AtHome, actor: Who, digest: str) -> list[dict[str, Any]]:
    predictor = request.app.state.models.current()
    found = browsing.models_on(home, actor, predictor, digest).predictions
    return [
        {
            "model": slot.title,
            "version": each.version,
            "reading": f"{title(each.label)} {percent(each.probabilities[each.label])}",
            "region": each.region,
            "heatmap": picture_address(each.layer(each.label)),
        }
        for slot in predictor.lineup.slots
        if (each := found.get(slot.key))
    ]


def _picture(path: Path) -> Response:
    # The file's time would tell the order of the import, and with it the class folder.
    return Response(
        path.read_bytes(), media_type=f"image/{'png' if path.suffix == '.png' else 'jpeg'}"
    )
