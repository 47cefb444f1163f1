"""Visitors offer a film, and withdraw it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool

from core.workflows import offers
from webapp.components.responses import AtHome, client, done, page

router = APIRouter(prefix="/offer")


@router.post("")
async def offer(
    request: Request, home: AtHome, consent: bool = False, suggestion: str = ""
) -> dict[str, str]:
    png = await request.body()
    return {
        "code": await run_in_threadpool(
            offers.offer, home, png, consent, suggestion, client(request)
        )
    }


@router.get("/withdraw")
def withdraw_page(request: Request) -> Response:
    return page(request, "withdraw.html")


@router.post("/withdraw")
def withdraw(home: AtHome, code: Annotated[str, Form()]) -> Response:
    offers.withdraw(home, code)
    return done("The film is withdrawn and deleted.")
