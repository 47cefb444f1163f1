import csv
import json

import pytest

from core.errors import LightboxError
from core.training.bench import Monitor
from core.workflows import reports
from core.workflows.actors import OPERATOR
from core.workflows.evaluating import evaluate
from core.workflows.experiments import Design, run_experiment, shares
from core.workflows.importing import import_films
from core.workflows.reproducing import reproduce
from tests.films import chest, save
from tests.training import foreign_films, order


def run(home, **design):
    return run_experiment(home, order(home, dataset="drawn", epochs=3), Design(**design), Monitor())


def test_folds_score_every_film_once_and_save_no_model(own):
    ((evaluation, outcome),), saved = run(own, folds=5)
    assert (saved, evaluation.films, len({film.digest for film in outcome.films})) == (
        None,
        160,
        160,
    )
    assert [part.films for part in evaluation.parts.values()] == [32] * 5
    assert (len(own.models.every()), list(own.checkpoints.iterdir())) == (3, [])


def test_a_papers_ratio_gives_a_model_with_a_snapshot_of_its_own(own):
    _, saved = run(own, test=0.25)
    assert (saved.training.train, saved.training.validation, saved.test.films) == (108, 12, 40)
    assert evaluate(own, ["m"], "drawn", whole=True)[0].evaluation.left_out["trained_on"] == 120


def test_a_sweep_over_seeds_gives_each_run_and_each_mean(own):
    results, _ = run(own, seeds=2, sweep=("optimiser", ("sgd", "adadelta", "rmsprop")))
    rows = [row[0] for row in reports.comparison(results)]
    assert rows[1:3] == ["m optimiser=sgd seed=0", "m optimiser=sgd seed=1"]
    assert rows[-1] == "m optimiser=rmsprop, mean ± SD of 2 seeds"
    assert len({result.evaluation.runs["m"].epochs[-1].loss for result in results}) == 6


@pytest.mark.parametrize("text", ["75/25", "0.75 : 0.25", "75-25"])
def test_a_split_is_read_as_it_is_typed(text):
    assert (shares(text), shares("70/15/15")) == ((0.25, None), (0.15, 0.15))
    with pytest.raises(LightboxError, match="adds up to 100"):
        shares(text + "/5")


def test_a_report_holds_every_figure_and_keeps_names_as_text(own, tmp_path):
    folder = foreign_films(tmp_path / "ward", 5)
    (folder / "30000.png").rename(folder / "=<b>1.png")
    save(folder / "covid/1.png", chest(9001, "covid"))
    import_films(own, folder, "<i>ward", label="normal", source="<u>there")
    results = evaluate(own, ["a", "pair"], "<i>ward", whole=True)
    files = {name: reports.report_file(own, OPERATOR, results, name) for name in reports.FILES}
    html = files["report.html"]
    assert not any(tag in html for tag in ("<b>", "<i>", "<u>", "<script", 'src="http'))
    errors = sum(round(each.films * (1 - each.accuracy)) for each, _ in results)
    assert (html.count("data:image/jpeg"), html.count("<svg")) == (errors, 4 + 6) != (0, 10)
    assert [each["model"] for each in json.loads(files["report.json"])] == ["a", "pair"]
    rows = list(csv.DictReader(files["predictions.csv"].splitlines()))
    assert (len(rows), sum(row["label"] != row["prediction"] for row in rows)) == (12, errors)
    assert "'=<b>1.png" in {row["path"] for row in rows}
    (first, _) = csv.DictReader(files["comparison.csv"].splitlines())
    assert float(first["accuracy"]) == results[0].evaluation.accuracy
    results[0].evaluation.model = r"a_b\input"
    assert r"a\symbol{95}b\symbol{92}input@1 & 6 &" in reports.as_latex(results)


def test_a_paper_is_reproduced_from_its_downloads_or_the_missing_one_is_named(home, tmp_path):
    downloads, settings = tmp_path / "downloads", {"backbones": "test_resnet", "epochs": 2}
    for n in range(16):
        radiography = downloads / "COVID-19_Radiography_Dataset/COVID"
        save(radiography / f"images/COVID-{n}.png", chest(n, "covid"))
        save(radiography / f"masks/COVID-{n}.png", chest(500 + n))
    with pytest.raises(LightboxError, match=r"download is missing[^;]*Kermany[^;]*$"):
        reproduce(home, "1", downloads, None, settings, None, Monitor())
    for n in range(16):
        for top in ("chest_xray", "chest_xray/chest_xray", "chest_xray/__MACOSX"):
            kermany = downloads / top / ("train" if n % 4 else "test")
            save(kermany / f"NORMAL/IM-{n:04}-0001.jpeg", chest(100 + n))
            save(kermany / f"PNEUMONIA/person{n // 2}_virus_{n}.jpeg", chest(200 + n, "pneumonia"))
            save(kermany / f"PNEUMONIA/person{n}_bacteria_{n}.jpeg", chest(300 + n, "pneumonia"))
    done = reproduce(home, "1", downloads, None, settings, None, Monitor())
    assert "the paper's 97.8 %" in done.verdict
    assert (
        "on 12 test films, split by patient, from a list of 48 where the paper had 3,886"
        in done.verdict
    )
    assert (done.saved.recipe, done.saved.test.accuracy > 0.6) == ("frozen", True)
    tested = [film.group for film in done.results[0].outcome.films if film.label == "pneumonia"]
    assert (len(tested), len(set(tested))) == (4, 2)


@pytest.mark.parametrize(
    ("design", "cause"),
    [
        ({"test": 0.001}, "no film to test on"),
        ({"sweep": ("backbones", ("test_resnet", "nope"))}, "no backbone 'nope'"),
        ({"sweep": ("seed", ("1", "2"))}, "--seeds"),
        ({"leave_out": ("mars",)}, "The sources are: drawn"),
    ],
)
def test_a_faulty_experiment_is_refused_before_any_training(own, monkeypatch, design, cause):
    monkeypatch.setattr("core.workflows.experiments.train_all", None)
    with pytest.raises(LightboxError, match=cause):
        run(own, **design)
