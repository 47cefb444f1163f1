"""Scoring saved models on a dataset."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from core.classes import as_class
from core.errors import LightboxError
from core.evaluation.audit import Audit
from core.evaluation.scores import NewSources, Scores
from core.models.manifest import TRAINED_ON, Run
from core.progress import Progress, silent
from core.training.bench import Monitor
from core.training.outcome import Outcome
from core.training.snapshot import Snapshot
from core.workflows.catalogue import members_of, resolve
from core.workflows.home import Home
from core.workflows.labelled import Relatives, digests_of, forget_deleted, holdings, item


class Evaluation(Scores):
    model: str
    version: str | None
    """None for an experiment's model that was not saved."""
    dataset: str
    left_out: dict[str, int] = Field(default_factory=dict)
    """Films that were not scored: `trained_on`, `other_class` and `no_label`."""
    settings: dict[str, Any]
    runs: dict[str, Run | None]
    """Each network's curves and times."""
    parts: dict[str, Scores | None] = Field(default_factory=dict)
    """Of each fold and each member."""
    seconds: float | None = None
    trained_on: dict[str, dict[str, int]]
    """Training and validation films by source and class."""
    audit: Audit
    new_sources: NewSources | None = None

    @property
    def title(self) -> str:
        return f"{self.model}@{self.version}" if self.version else self.model


class Result(NamedTuple):
    evaluation: Evaluation
    outcome: Outcome


def evaluate(
    home: Home,
    models: Sequence[str],
    dataset: str,
    whole: bool = False,
    progress: Progress = silent,
) -> list[Result]:
    """On the test split or on the `whole` dataset, less the films that any of them trained on."""
    from core.workflows.reading_stored import (  # Loads torch.
        joint_evidence,
        joint_outcome,
        load_models,
    )

    refs = dict.fromkeys(resolve(home, model) for model in models)
    manifests = [home.models.manifest(ref) for ref in refs]
    (dataset,), *both = holdings(home, [dataset])
    labelled, others = ([film for film in some if whole or film.split == "test"] for some in both)
    known = [f for f in labelled if all(as_class(f.label, m.classes) for m in manifests)]
    trained_on = (home.models.weights(manifest)[TRAINED_ON] for manifest in manifests)
    seen = Relatives(home, digests_of(known)).seen_by(*trained_on)
    chosen = Snapshot((dataset,), tuple(item(film) for film in known if film.digest not in seen))
    left_out = {
        "trained_on": len(seen),
        "other_class": len(labelled) - len(known),
        "no_label": len(others),
    }
    results, bench = [], home.bench(Monitor(progress))
    for manifest in manifests:
        members, started = members_of(home, [manifest.ref]), time.monotonic()
        films = chosen.in_classes(manifest.classes)
        loaded = load_models(home, members, progress)
        try:
            outcome = joint_outcome(bench, loaded, manifest.voting, films)
            seconds = time.monotonic() - started
            evidence = joint_evidence(bench, loaded, manifest.voting, films) if films else None
        finally:
            forget_deleted(home, digests_of(films))
        if not (evidence and (scores := outcome.scores())):
            raise LightboxError(
                f"{dataset} has no {'' if whole else 'test '}film that {manifest.name} can be "
                f"scored on. Left out: {describe_left_out(left_out)}"
            )
        evaluation = Evaluation(
            **dict(scores),
            model=manifest.name,
            version=manifest.version,
            dataset=dataset,
            left_out=left_out,
            settings=manifest.settings,
            runs={member.title: member.run for member in members},
            seconds=seconds,
            trained_on=manifest.training.by_source,
            audit=evidence.audit(),
            new_sources=manifest.new_sources,
        )
        results.append(Result(evaluation, outcome))
    return results


def describe_left_out(counts: dict[str, int]) -> str:
    return (
        "{trained_on} that the model trained on, {other_class} of a class that it lacks, "
        "{no_label} with no label or a conflict."
    ).format(**counts)
