"""A model's README, written from its manifest."""

from collections.abc import Iterable

from core.classes import title
from core.models.manifest import Manifest


def model_card(manifest: Manifest) -> str:
    training, classes = manifest.training, manifest.classes
    if manifest.backbone:
        made_of = (
            f"A {manifest.head} head on the frozen backbone `{manifest.backbone.name}`, whose "
            f"weights come from the Hugging Face Hub (licence: {manifest.backbone.licence})."
        )
    else:
        made_of = (
            f"The mean of the probabilities of {', '.join(f'`{m}`' for m in manifest.members)}."
        )
    parts = [
        f"# {manifest.title}, version {manifest.version}",
        f"Reads a frontal chest film as one of: {', '.join(map(title, classes))}. It knows no "
        "other finding. For research and teaching, not for diagnosis.",
        made_of,
        "## Training films",
        f"Recipe `{manifest.recipe}`, on {training.train:,} training and {training.validation:,} "
        "validation films. Where a class comes from sources of its own, a model can score well by "
        "telling the sources apart, and will do worse at any other hospital.",
        _table(
            ["Source", *map(title, classes)],
            (
                [source, *(row.get(key, 0) for key in classes)]
                for source, row in training.by_source.items()
            ),
        ),
    ]
    if test := manifest.test:
        parts += [
            "## Test films",
            f"On {test.films:,} films from the same sources, none of which it trained on: balanced "
            f"accuracy {test.balanced_accuracy:.3f}, accuracy {test.accuracy:.3f}.",
            _table(
                ["Class", "Films", "Sensitivity", "Specificity", "ROC AUC"],
                (
                    [title(key), c.films, c.sensitivity, c.specificity, c.roc_auc]
                    for key, c in test.per_class.items()
                ),
            ),
            _table(["Source", "Accuracy"], test.accuracy_by_source.items()),
        ]
    if manifest.licence:
        parts += ["## Terms and credit", manifest.licence]
    return "\n\n".join(parts) + "\n"


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    text = " ".join(str("" if value is None else value).split())
    return "".join(f"\\{mark}" if mark in "\\|<>[]`*" else mark for mark in text)
