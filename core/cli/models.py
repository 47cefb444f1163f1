"""`lightbox models`. Where a candidate is meant, a name alone is its newest version."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from core.cli.console import print_table, progress_bars, say, warn
from core.cli.results import print_findings
from core.cli.train import announce, watching
from core.workflows.actors import OPERATOR

if TYPE_CHECKING:
    from core.models.manifest import ModelRef
    from core.workflows.comparing import Comparison
    from core.workflows.home import Home

app = typer.Typer(
    help="List, promote, share and delete models.", no_args_is_help=True, rich_markup_mode=None
)

Newest = Annotated[str, typer.Argument(help="NAME@VERSION, or NAME for its newest version.")]
Repository = Annotated[str, typer.Argument(metavar="OWNER/NAME")]


@app.command("list")
def list_(style: Annotated[Literal["table", "json"], typer.Option("--format")] = "table") -> None:
    """Every version, served or candidate."""
    from core.workflows.catalogue import list_models

    rows = list_models(_home())
    if style == "json":
        print(json.dumps(rows, indent=2))
        return
    columns = ["name", "version", "served", "recipe", "backbone", "balanced_accuracy", "problem"]
    cells = (
        [{**row, "served": "yes" if row["served"] else "no"}[c] for c in columns] for row in rows
    )
    print_table([columns, *cells])


@app.command()
def compare(model: Newest) -> None:
    """A candidate against what is served, on films that neither trained on."""
    comparison = _compared(*_find(model))
    print_findings(comparison.candidate.new_sources, comparison.candidate.audit)
    say(" ".join([comparison.summary, *comparison.objections]))
    if comparison.changes:
        rows = ((digest[:12], *rest) for digest, *rest in comparison.changes)
        print_table([("film", "label", "served", "candidate"), *rows])


@app.command()
def promote(
    model: Newest,
    override: Annotated[
        bool, typer.Option("--override", "--force", help="Even if it is worse, or untested.")
    ] = False,
) -> None:
    """Serve a candidate. A running server follows at once."""
    from core.workflows import promoting

    home, ref = _find(model)
    comparison = _compared(home, ref)
    print_findings(comparison.candidate.new_sources, comparison.candidate.audit)
    message = promoting.promote(home, OPERATOR, ref, override)
    say(comparison.summary)
    say(message)


@app.command()
def rollback() -> None:
    """Undo the last promotion or withdrawal."""
    from core.workflows.promoting import roll_back

    say(roll_back(_home(), OPERATOR))


@app.command()
def withdraw(model: Annotated[str, typer.Argument(help="NAME or NAME@VERSION.")]) -> None:
    """Stop serving a model that stands beside the lead."""
    from core.workflows import promoting

    say(promoting.withdraw(_home(), OPERATOR, model))


@app.command()
def delete(model: Annotated[str, typer.Argument(metavar="NAME@VERSION")]) -> None:
    """Delete a version that is not served, for good."""
    from core.workflows.promoting import delete_version

    home, ref = _find(model)
    if "@" not in model and sum(each.name == ref.name for each in home.models.every()) > 1:
        raise typer.BadParameter(f"{ref.name} has several versions. Name one, as in {ref}.")
    say(delete_version(home, OPERATOR, ref))


@app.command()
def snapshot(model: Newest) -> None:
    """The films, labels and splits that a model was trained on, as CSV."""
    from core.workflows.snapshots import snapshot_csv

    home, ref = _find(model)
    print(snapshot_csv(home, OPERATOR, home.models.manifest(ref)), end="")


@app.command()
def repeat(model: Newest) -> None:
    """Train a model again, from its snapshot and settings."""
    from core.workflows.orders import repeat_order
    from core.workflows.training import carry_out

    home, ref = _find(model)
    with watching() as monitor:
        saved = carry_out(home, repeat_order(home, OPERATOR, ref), monitor)
    if saved:
        announce(saved)


@app.command()
def push(
    model: Newest,
    repository: Repository,
    public: Annotated[bool, typer.Option("--public", help="By default it is private.")] = False,
) -> None:
    """Upload a model to the Hugging Face Hub, with its card."""
    from core.workflows import sharing

    home, ref = _find(model)
    say(sharing.push(home, OPERATOR, ref, repository, public))


@app.command()
def pull(repository: Repository) -> None:
    """Download a model from the Hugging Face Hub, as a candidate."""
    from core.workflows import sharing

    say(f"{repository} is here as {sharing.pull(_home(), OPERATOR, repository).ref}.")


@app.command()
def prepare() -> None:
    """Download and check everything that serving needs."""
    from core.inference.predictor import Predictor
    from core.workflows.catalogue import lineup

    home = _home()
    predictor = Predictor(home.models, lineup(home))
    with progress_bars() as progress:
        predictor.load(progress, heatmaps=True)
    for slot in predictor.lineup.slots:
        if slot.problem:
            warn(f"{slot.key} is unavailable. {slot.problem}")
        else:
            say(f"{slot.ref} is ready.")
    if any(slot.problem for slot in predictor.lineup.slots):
        raise typer.Exit(1)


def _home() -> "Home":
    from core.workflows.home import Home

    return Home()


def _find(model: str) -> tuple["Home", "ModelRef"]:
    from core.workflows.catalogue import resolve

    home = _home()
    return home, resolve(home, model, newest=True)


def _compared(home: "Home", ref: "ModelRef") -> "Comparison":
    from core.workflows import comparing

    comparison = comparing.compare(home, OPERATOR, ref)
    if not comparison.unread:
        return comparison
    with progress_bars() as progress:
        comparing.read_for_comparison(home, ref, progress)
    return comparing.compare(home, OPERATOR, ref)
