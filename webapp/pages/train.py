"""Starting trainings, and watching them."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.responses import PlainTextResponse

from core.errors import LightboxError
from core.evaluation.scores import Epoch
from core.models.names import SHORT_NAMES
from core.training.recipes import ABOUT, ADAPT, settings_of
from core.workflows import catalogue, jobs, orders, retraining, snapshots
from core.workflows.actors import Actor
from core.workflows.home import Home
from webapp.components.responses import AtHome, Id, Who, done, page

router = APIRouter(prefix="/admin/train")


@router.get("")
def overview(request: Request, home: AtHome, actor: Who, recipe: str = ADAPT) -> Response:
    listed = jobs.list_jobs(home, actor, jobs.TRAIN)
    curves = {
        job.id: (name, [Epoch(**epoch) for epoch in epochs])
        for job in listed[:2]
        for name, epochs in job.curves.items()
    }
    if "lightbox-live" in request.headers:
        return page(request, "trainings.html", jobs=listed, curves=curves)
    return page(
        request,
        "train.html",
        jobs=listed,
        curves=curves,
        recipe=recipe,
        recipes=ABOUT,
        settings={} if recipe == ADAPT else {each.name: each for each in settings_of(recipe)},
        backbones=SHORT_NAMES,
        news=snapshots.news(home, actor),
        kept=orders.already_adapted_to(home) if recipe == ADAPT else [],
        versions=catalogue.versions(home),
    )


@router.post("")
async def start(request: Request, home: AtHome, actor: Who) -> Response:
    await run_in_threadpool(_start, home, actor, await request.form(max_files=0))
    return done("The training is queued. You can leave this page.")


@router.get("/log")
def log(home: AtHome, actor: Who, job: Id) -> Response:
    found = jobs.job_report(home, actor, job, 0)[0]
    return PlainTextResponse(found.log + found.message)


def _start(home: Home, actor: Actor, form: FormData) -> None:
    def values(name: str) -> list[str]:
        return [text for value in form.getlist(name) if (text := str(value).strip())]

    recipe, members = str(form.get("recipe", ADAPT)), values("member")
    if not values("dataset"):
        raise LightboxError("Choose a dataset to train on.")
    typed = {
        each.name: ", ".join(values(each.name))
        for each in ([] if recipe == ADAPT else settings_of(recipe))
        if each.name in form and (each.name == "vote" or not members)
    }
    if typed.get("backbones") == "":
        raise LightboxError("Choose a backbone.")
    name = next(iter(values("name")), None)
    order = orders.place_order(home, actor, recipe, values("dataset"), name, typed, members)
    retraining.queue_training(home, actor, order)
