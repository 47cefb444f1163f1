"""Filling a home, and looking at what it holds."""

import csv
import secrets
from io import StringIO

from core.files import write_whole
from core.workflows import queues
from core.workflows.actors import OPERATOR, Actor
from core.workflows.credentials import LOGIN, issue
from core.workflows.exporting import export_bytes
from core.workflows.importing import import_films
from core.workflows.labelling import Action, act
from db import users
from tests.films import chest, save


def sql(home, statement, *values):
    with home.db.read() if statement.startswith("SELECT") else home.db.write() as connection:
        result = connection.exec_driver_sql(statement, values)
        return result.all() if result.returns_rows else None


def events(home):
    return sql(home, "SELECT kind, value FROM labels ORDER BY id")


def rows_of(home, form, dataset=None):
    return list(
        csv.DictReader(StringIO(b"".join(export_bytes(home, OPERATOR, form, dataset)).decode()))
    )


def exported(home, dataset=None):
    return {row["path"]: row for row in rows_of(home, "labels", dataset)}


def export(home, path, dataset=None):
    write_whole(
        path, export_bytes(home, OPERATOR, "zip" if path.suffix == ".zip" else "labels", dataset)
    )
    return path


def files_holding(home, text):
    stored = (path for path in home.folder.rglob("*") if path.is_file())
    return [path for path in stored if text in path.name or text.encode() in path.read_bytes()]


def table(folder, rows, name="t.csv", header="path,label,patient,split"):
    """Each row's first cell is the seed of a film, which is drawn."""
    for seed, *_ in rows:
        save(folder / f"{seed}.png", chest(seed))
    lines = [",".join([f"{seed}.png", *cells]) for seed, *cells in rows]
    return save(folder / name, "\n".join([header, *lines]))


class Staffed:
    """A home with an admin and two simulated annotators, who work on dataset 1."""

    def __init__(self, home, folder):
        self.home, self.folder = home, folder
        self.admin, self.first, self.second = (
            self.person("admin", "admin"),
            self.person("first"),
            self.person("second"),
        )

    def person(self, name, role="annotator"):
        with self.home.db.write() as connection:
            return Actor(users.add(connection, name, role, password_hash="unusable"), name, role)

    def login(self, actor):
        with self.home.db.write() as connection:
            return issue(connection, LOGIN, actor.id)

    def add(self, rows):
        """Rows as for `table`, or a number of unlabelled films. Returns every film's digest."""
        rows = [(seed,) for seed in range(rows)] if isinstance(rows, int) else rows
        import_films(self.home, table(self.folder, rows))
        return [digest for (digest,) in sql(self.home, "SELECT digest FROM films ORDER BY id")]

    def label(self, actor, film, value="", adjudicating=False, **fields):
        action = Action(
            **{"token": secrets.token_hex(8), "dataset": 1, "film": film, "value": value, **fields}
        )
        act(self.home, actor, action, adjudicating)
        return action.token

    def take(self, actor, queue="unlabelled", held=(), dataset=1):
        return [
            item["film"]
            for item in queues.take(self.home, actor, dataset, queue, "", held, ())["films"]
        ]

    def current(self, film):
        statement = "SELECT state, label FROM members JOIN films ON id = film_id WHERE digest = ?"
        return tuple(sql(self.home, statement, film)[0])
