"""`lightbox users`."""

import json
import sys
from typing import Annotated, Literal

import typer

from core.cli.console import print_table, say, warn
from core.workflows.actors import OPERATOR

app = typer.Typer(help="Manage annotators and admins.", no_args_is_help=True, rich_markup_mode=None)

Link = Annotated[bool, typer.Option("--link", help="Print a one-time link that sets the password.")]


@app.command()
def add(name: str, role: Literal["annotator", "admin"] = "annotator", link: Link = False) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    from core.workflows.accounts import add_user
    from core.workflows.home import Home

    _report(f"Added the {role} {name}.", add_user(Home(), OPERATOR, name, role, _password(link)))


@app.command()
def reset(name: str, link: Link = False) -> None:
    """Set a new password, and end the account's logins."""
    from core.workflows.accounts import reset_password
    from core.workflows.home import Home

    _report(f"Reset {name}.", reset_password(Home(), OPERATOR, name, _password(link)))


@app.command()
def disable(name: str) -> None:
    """Shut an account out at once. Its labels stay."""
    _set_disabled(name, True)


@app.command()
def enable(name: str) -> None:
    """Let a disabled account log in again."""
    _set_disabled(name, False)


@app.command("list")
def list_(style: Annotated[Literal["table", "json"], typer.Option("--format")] = "table") -> None:
    """Every account, with its standing labels."""
    from core.workflows.accounts import list_users
    from core.workflows.home import Home

    columns = ["name", "role", "disabled", "labels"]
    rows = [
        {name: getattr(user, name) for name in columns} for user in list_users(Home(), OPERATOR)
    ]
    if style == "json":
        print(json.dumps(rows, indent=2))
    else:
        print_table([columns, *(row.values() for row in rows)])


def _set_disabled(name: str, disabled: bool) -> None:
    from core.workflows.accounts import set_disabled
    from core.workflows.home import Home

    set_disabled(Home(), OPERATOR, name, disabled)
    say(f"{name} is {'disabled' if disabled else 'enabled'}.")


def _password(link: bool) -> str | None:
    if link:
        return None
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


def _report(message: str, token: str | None) -> None:
    warn(message)
    if token:
        warn("Put the server's address before this link. It works once, for seven days.")
        say(f"/welcome/{token}")
