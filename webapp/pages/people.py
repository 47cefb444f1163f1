"""Accounts."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from core.workflows import accounts
from core.workflows.actors import Role
from core.workflows.labelling import void_labels
from webapp.components.responses import AtHome, Who, done, page

router = APIRouter(prefix="/admin/people")

Name = Annotated[str, Form()]


@router.get("")
def people(request: Request, home: AtHome, actor: Who) -> Response:
    return page(request, "people.html", users=accounts.list_users(home, actor))


@router.post("/add")
def add(home: AtHome, actor: Who, name: Name, role: Annotated[Role, Form()]) -> Response:
    return _link(name, accounts.add_user(home, actor, name, role))


@router.post("/reset")
def reset(home: AtHome, actor: Who, name: Name) -> Response:
    return _link(name, accounts.reset_password(home, actor, name))


@router.post("/disable")
def disable(home: AtHome, actor: Who, name: Name, disabled: Annotated[bool, Form()]) -> Response:
    accounts.set_disabled(home, actor, name, disabled)
    return done(f"{name} is {'disabled' if disabled else 'enabled'}.")


@router.post("/void")
def void(home: AtHome, actor: Who, name: Name) -> Response:
    return done(f"Labels of {name} voided: {void_labels(home, actor, name):,}.")


def _link(name: str, token: str | None) -> Response:
    message = f"Send {name} this link, which sets the password. It works once, for seven days."
    return done(message, link=f"welcome/{token}")
