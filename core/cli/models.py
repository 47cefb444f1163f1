"""`lightbox train`, `lightbox evaluate` and `lightbox models`."""

import json
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from core.cli.console import print_table, progress_bars, say, warn
from core.errors import LightboxError

if TYPE_CHECKING:
    from core.evaluation.scores import Scores

app = typer.Typer(
    help="List models, and fetch what they need.", no_args_is_help=True, rich_markup_mode=None
)

Dataset = Annotated[str, typer.Option(help="A name given to lightbox import.")]
Style = Annotated[Literal["table", "json"], typer.Option("--format")]


def train(
    recipe: Literal["probe", "ensemble"],
    dataset: Dataset,
    backbone: Annotated[
        str, typer.Option(help="For probe: a short name or any timm name.")
    ] = "efficientnet-b0",
    name: Annotated[str | None, typer.Option(help="By default, BACKBONE-DATASET.")] = None,
    member: Annotated[
        list[str] | None,
        typer.Option(help="For ensemble; may be repeated. By default, all served."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
) -> None:
    """Train a model, and save it as a candidate.

    probe trains a small head on a frozen backbone. ensemble averages trained models.
    """
    from core.training.recipes import Probe
    from core.workflows.home import Home
    from core.workflows.training import train_ensemble, train_probe

    if member and recipe != "ensemble":
        raise LightboxError("--member belongs to the ensemble recipe.")
    with progress_bars() as progress:
        if recipe == "probe":
            manifest = train_probe(Home(), dataset, backbone, name, Probe(seed=seed), progress)
        else:
            manifest = train_ensemble(Home(), dataset, member or (), name, progress)
    say(f"Saved the candidate {manifest.ref}, with the classes {', '.join(manifest.classes)}.")
    if manifest.test:
        _print_scores(manifest.test)
    else:
        say("It has no score: the dataset has no test film for it.")
    say(f"Try it with: lightbox predict FILE --model {manifest.ref}")


def evaluate(
    model: Annotated[str, typer.Argument(help="NAME or NAME@VERSION.")],
    dataset: Dataset,
    style: Style = "table",
) -> None:
    """Score a model on a dataset's test split, without the films that it trained on."""
    from core.workflows import evaluating
    from core.workflows.home import Home

    with progress_bars() as progress:
        result = evaluating.evaluate(Home(), model, dataset, progress)
    if style == "json":
        print(result.model_dump_json(indent=2))
        return
    say(f"{result.model}@{result.version} on {result.dataset}")
    _print_scores(result)
    say(f"Test films left out: {evaluating.describe_left_out(result.left_out)}")


def _print_scores(scores: "Scores") -> None:
    say(
        f"{scores.films:,} test films: balanced accuracy {scores.balanced_accuracy:.3f}, accuracy "
        f"{scores.accuracy:.3f}, macro F1 {scores.macro_f1:.3f}, MCC {scores.mcc:.3f}"
    )
    print()
    header = ["class", "films", "sensitivity", "specificity", "precision", "ROC AUC"]
    print_table([header, *([key, *dict(row).values()] for key, row in scores.per_class.items())])
    print()
    print_table([("source", "accuracy"), *scores.accuracy_by_source.items()])
    print()


@app.command("list")
def list_(style: Style = "table") -> None:
    """Every version, served or candidate."""
    from core.workflows.catalogue import list_models
    from core.workflows.home import Home

    rows = list_models(Home())
    if style == "json":
        print(json.dumps(rows, indent=2))
        return
    columns = ["name", "version", "served", "recipe", "backbone", "balanced_accuracy", "problem"]
    cells = (
        [{**row, "served": "yes" if row["served"] else "no"}[c] for c in columns] for row in rows
    )
    print_table([columns, *cells])


@app.command()
def prepare() -> None:
    """Download and check everything that serving needs."""
    from core.inference.predictor import Predictor
    from core.workflows.catalogue import lineup
    from core.workflows.home import Home

    home = Home()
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
