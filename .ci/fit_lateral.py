"""Fit the weights that tell a lateral film by its outline.

PYTHONPATH=. python .ci/fit_lateral.py FRONTAL_FILMS.csv COHEN/metadata.csv
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from core.datasets.splits import drawn_split
from core.imaging.decoder import read_film
from core.imaging.view import LATERAL_WEIGHTS, outline

MARGIN = 0.5  # A false doubt costs more than a missed lateral, as frontal films are the rule.


def main(frontal: Path, cohen: Path) -> None:
    films = (read_film(frontal.parent / path) for path in pd.read_csv(frontal).path)
    outlines = [outline(film) for film in films if drawn_split(film.digest) == "train"]
    groups = [f"film {number}" for number in range(len(outlines))]
    files = {path.stem: path for path in (cohen.parent / "images").iterdir()}
    for row in pd.read_csv(cohen).query("view == 'L'").itertuples():
        if path := files.get(Path(row.filename).stem):
            outlines.append(outline(read_film(path)))
            groups.append(f"patient {row.patientid}")
    features, lateral = np.array(outlines)[:, 1:], np.char.startswith(groups, "patient")
    model = LogisticRegression(C=0.01, class_weight="balanced", max_iter=1000)
    scores = cross_val_predict(
        model, features, lateral, groups=groups, cv=GroupKFold(10), method="decision_function"
    )
    for name, chosen in (("lateral", lateral), ("frontal", ~lateral)):
        print(f"Out of fold: {(scores[chosen] > MARGIN).sum()} of {chosen.sum()} {name} flagged")
    model.fit(features, lateral)
    weights = np.r_[model.intercept_ - MARGIN, model.coef_[0]].reshape(1, -1)
    np.savetxt(LATERAL_WEIGHTS, weights, "%.4f", "\n", header="Written by .ci/fit_lateral.py")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
