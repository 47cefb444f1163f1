"""Flip 5 % of a table's labels, and count those in the first tenth of the "probably wrong" queue.

    python -m benchmarks.wrong_labels FILMS.csv

The table needs `path` and `label`. Features are cached in LIGHTBOX_HOME, and nothing else is kept.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from core.workflows.home import Home
from core.workflows.importing import import_films
from core.workflows.scoring import score_dataset
from tests.stored import sql

SEEDS = range(3)


def trial(path, folder, seed):
    table, rng = pd.read_csv(path), np.random.default_rng(seed)
    classes = set(table.label)
    flipped = rng.choice(len(table), len(table) // 20, replace=False)
    table.loc[flipped, "label"] = [
        rng.choice(sorted(classes - {old})) for old in table.label[flipped]
    ]
    table.assign(folder=path.parent).to_csv(folder / "flipped.csv", index=False)
    home = Home(folder / "home")
    home.features = Home().features
    import_films(home, folder / "flipped.csv")
    score_dataset(home, "flipped")
    films = dict(sql(home, "SELECT path, film_id FROM entries"))
    wrong = [films[name] for name in table.path[flipped]]
    queue = [
        film
        for (film,) in sql(
            home, "SELECT film_id FROM members WHERE doubt IS NOT NULL ORDER BY doubt DESC"
        )
    ]
    tenth = set(queue[: len(queue) // 10])
    clashing = {film for (film,) in sql(home, "SELECT film_id FROM members WHERE disputed")}
    found, by_copy = (sum(film in chosen for film in wrong) for chosen in (tenth, tenth & clashing))
    print(
        f"Seed {seed}: {found} of {len(wrong)} ({found / len(wrong):.1%}) are in the first "
        f"{len(tenth)} films, {by_copy} of them because a copy has another label."
    )


if __name__ == "__main__":
    for number in SEEDS:
        with tempfile.TemporaryDirectory() as scratch:
            trial(Path(sys.argv[1]).resolve(), Path(scratch), number)
