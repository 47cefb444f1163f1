"""Carrying out an order, and saving what it makes as a candidate."""

from collections.abc import Sequence
from functools import partial

from accelerate.utils import gather_object

from core.errors import LightboxError
from core.models.manifest import TRAINED_ON, Manifest
from core.models.networks import full_name
from core.models.public_weights import weights_file
from core.training.bench import Monitor
from core.training.ensembles import ensemble_of
from core.training.outcome import Outcome, together
from core.training.recipes import ADAPT
from core.training.snapshot import Snapshot
from core.training.trainer import Trained, accelerator, train
from core.workflows import snapshots
from core.workflows.adapting import adapt
from core.workflows.home import Home
from core.workflows.labelled import Relatives, digests_of
from core.workflows.orders import Order
from core.workflows.reading_stored import joint_outcome


def carry_out(home: Home, order: Order, monitor: Monitor) -> Manifest | None:
    """Of several processes that train together, the first saves the model. The rest get None."""
    with snapshots.using(home, order.snapshot, order.datasets) as snapshot:
        sides = ", ".join(f"{len(snapshot.side(s)):,} {s}" for s in ("train", "val", "test"))
        monitor.log(f"Snapshot {snapshot.hash[:12]} of {', '.join(order.datasets)}: {sides}.")
        if order.members:
            make = adapt if order.recipe == ADAPT else _join
            return make(home, order, snapshot, monitor) if is_first_process() else None
        trained = train_all(home, order, snapshot, monitor)
        return save_all(home, order, trained) if is_first_process() else None


def is_first_process() -> bool:
    return bool(accelerator().is_main_process)


def train_all(home: Home, order: Order, snapshot: Snapshot, monitor: Monitor) -> list[Trained]:
    accelerator()
    if len(set(gather_object([snapshot.hash]))) > 1:
        raise LightboxError(
            "The processes see different labels. Give each the same home, and label nothing while "
            "they start."
        )
    parts = order.parts()
    for _, recipe in parts:  # A download that fails should not wait for hours of training.
        if recipe.pretrained:
            network = full_name(*recipe.backbones)
            weights_file(network, partial(monitor.progress, f"Downloading {network}"))
    return [
        train(home.bench(monitor), snapshot, order.recipe, recipe, name) for name, recipe in parts
    ]


def joint_test(order: Order, trained: Sequence[Trained]) -> Outcome:
    return together(
        [each.test for each in trained], order.settings["vote"] if trained[1:] else "mean"
    )


def save_all(home: Home, order: Order, trained: Sequence[Trained]) -> Manifest:
    """Several models are saved with their ensemble, which is then the one returned."""
    saved = [home.models.save(each.model) for each in trained]
    if len(saved) > 1:
        joined = ensemble_of(home.models, order.name, order.recipe, saved, order.settings["vote"])
        scores = joint_test(order, trained).scores()
        saved.append(home.models.save(joined.with_(settings=order.settings, test=scores)))
    for each in trained:
        each.checkpoint.unlink(missing_ok=True)
    return saved[-1]


def _join(home: Home, order: Order, snapshot: Snapshot, monitor: Monitor) -> Manifest:
    """The snapshot only tests the ensemble."""
    members, vote = [home.models.manifest(ref) for ref in order.members], order.settings["vote"]
    model = ensemble_of(home.models, order.name, order.recipe, members, vote)
    test = [film for film in snapshot.in_classes(model.manifest.classes) if film.split == "test"]
    seen = Relatives(home, digests_of(test)).seen_by(model.weights[TRAINED_ON])
    unseen = [film for film in test if film.digest not in seen]
    outcome = joint_outcome(home, members, vote, unseen, monitor.progress)
    tested_on = order.model_dump(mode="json", include={"datasets", "snapshot"})
    settings = {"vote": vote, "tested_on": tested_on}
    return home.models.save(model.with_(settings=settings, test=outcome.scores()))
