"""Uploading films, and watching the jobs that import and score them."""

from typing import Annotated

import anyio
from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from core.datasets.report import report_csv
from core.errors import LightboxError
from core.workflows import incoming, jobs
from webapp.components.responses import AtHome, Id, Who, attachment, done, page

router = APIRouter(prefix="/admin")

_REMARKS_SHOWN = 500


@router.put("/upload")
async def upload(request: Request, home: AtHome, actor: Who, batch: str, path: str) -> None:
    """One file, straight to disk."""
    length, target = int(request.headers.get("content-length", 0)), None
    try:
        target = await run_in_threadpool(incoming.upload_target, home, actor, batch, path, length)
        async with await anyio.open_file(target, "wb") as file:
            async for chunk in request.stream():
                await file.write(chunk)
    except (OSError, ClientDisconnect) as error:
        if target and target.is_file():
            target.unlink()
        cause = getattr(error, "strerror", None) or "the upload was cut off"
        raise LightboxError(f"{path} could not be stored: {cause}.") from error


@router.post("/import")
def start(
    home: AtHome, actor: Who, batch: str, asked: Annotated[incoming.ImportRequest, Form()]
) -> Response:
    incoming.start_import(home, actor, batch, asked)
    return done("The import has started. Its films can be labelled as they arrive.")


@router.post("/jobs/cancel")
def cancel(home: AtHome, actor: Who, job: Id) -> Response:
    jobs.cancel(home, actor, job)
    return done("The job is cancelled.")


@router.get("/jobs/report")
def report(request: Request, home: AtHome, actor: Who, job: Id) -> Response:
    found, remarks = jobs.job_report(home, actor, job, _REMARKS_SHOWN)
    return page(request, "report.html", job=found, remarks=remarks, most=_REMARKS_SHOWN)


@router.get("/jobs/report/download")
def download(home: AtHome, actor: Who, job: Id) -> Response:
    rows = jobs.job_report(home, actor, job, None)[1]
    return Response(
        report_csv(rows), headers=attachment("import-report.csv"), media_type="text/csv"
    )
