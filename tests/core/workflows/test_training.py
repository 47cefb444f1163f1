import shutil

import numpy as np
import pytest
from PIL import Image

from core.errors import LightboxError
from core.models.backbone import Backbone
from core.training.recipes import Probe
from core.workflows.catalogue import list_models, resolve, served
from core.workflows.evaluating import evaluate
from core.workflows.home import Home
from core.workflows.importing import import_films
from core.workflows.training import train_ensemble, train_probe
from tests.films import CLASSES, chest, class_folders, save


def train(home, dataset="t", name="m"):
    return train_probe(home, dataset, "test_resnet", name, Probe())


def listed(folder, rows):
    """Rows of seed, what is drawn, label, split and patient."""
    for seed, drawn, *_ in rows:
        save(folder / f"{seed}.png", chest(seed, drawn))
    lines = [",".join([f"{seed}.png", *cells]) for seed, _, *cells in rows]
    return save(folder / "t.csv", "\n".join(["path,label,split,patient", *lines]))


def test_a_probe_learns_and_is_a_candidate(trained):
    manifest = trained.models.manifest(resolve(trained, "a"))
    assert (manifest.classes, manifest.backbone.name) == (CLASSES, "test_resnet.r160_in1k")
    assert manifest.test.balanced_accuracy > 0.9
    assert manifest.training.train + manifest.training.validation + manifest.test.films == 160
    assert not any(row["served"] for row in list_models(trained))
    for name in ("a", "pair"):
        saved = trained.models.manifest(resolve(trained, name)).test
        assert saved.model_dump().items() <= evaluate(trained, name, "drawn").model_dump().items()


@pytest.mark.parametrize("absent_from", ["val", "test"])
def test_row_12_classes_go_by_name(home, tmp_path, absent_from):
    seeds = iter(range(999))
    for split, count in {"train": 12, "val": 11, "test": 5}.items():
        for folder, drawn in {
            "COVID": "covid",
            "Normal": "normal",
            "pneumonia": "pneumonia",
        }.items():
            for _ in range(0 if (split, folder) == (absent_from, "COVID") else count):
                seed = next(seeds)
                save(tmp_path / "t" / split / folder / f"{seed}.png", chest(seed, drawn))
    import_films(home, tmp_path / "t")
    manifest = train(home)
    assert manifest.classes == ("covid", "pneumonia", "normal")
    assert manifest.test.balanced_accuracy == 1
    assert manifest.test.confusion["normal"] == {"covid": 0, "pneumonia": 0, "normal": 5}


def test_test_labels_have_no_say_in_the_weights(tmp_path):
    sides = ["train"] * 20 + ["val"] * 20 + ["test"] * 10
    manifests = []
    for shift in (0, 1):
        rows = [
            (seed, CLASSES[seed % 2], CLASSES[(seed + shift * (side == "test")) % 2], side)
            for seed, side in enumerate(sides)
        ]
        home = Home(tmp_path / f"home{shift}")
        import_films(home, listed(tmp_path, rows[:: 1 - 2 * shift]))
        manifests.append(train(home))
    assert manifests[0].sha256 == manifests[1].sha256
    assert [manifest.test.accuracy for manifest in manifests] == [1, 0]


def test_conflicts_are_not_trained_on_and_features_are_computed_once(home, tmp_path, monkeypatch):
    rows = [(seed, CLASSES[seed % 2], CLASSES[seed % 2], "train") for seed in range(10)]
    import_films(home, listed(tmp_path, [*rows, (0, "covid", "normal", "train")]))
    first = train(home)
    assert (first.training.train, first.test) == (9, None)
    monkeypatch.setattr(Backbone, "__call__", None)
    second = train(home)
    assert (first.version, second.version, second.sha256) == ("1", "2", first.sha256)
    assert (resolve(home, "M").version, resolve(home, "m@1").version) == ("2", "1")


def test_no_score_comes_from_a_film_that_the_model_trained_on(home, tmp_path):
    import_films(
        home, listed(tmp_path, [(s, CLASSES[s % 2], CLASSES[s % 2], "train") for s in range(10)])
    )
    train(home)
    elsewhere = Home(tmp_path / "elsewhere")
    shutil.copytree(home.folder / "models", elsewhere.folder / "models")
    rows = [(0, "covid", "covid", "test", "A"), (50, "covid", "covid", "test", "A")]
    rows += [
        (51, "covid", "covid", "test"),
        (52, "normal", "normal", "test"),
        (53, "covid", "", "test"),
    ]
    table = listed(tmp_path / "other", rows)
    save(
        table.with_name("0.png"), np.asarray(Image.fromarray(chest(0, "covid")).resize((300, 300)))
    )
    import_films(elsewhere, table)
    result = evaluate(elsewhere, "m", "t")
    assert (result.films, result.left_out) == (
        1,
        {"trained_on": 2, "other_class": 1, "no_label": 1},
    )


def test_no_score_comes_from_a_patient_that_the_model_met_in_another_dataset(home, tmp_path):
    def rows(seeds, side):
        return [(s, CLASSES[s % 2], CLASSES[s % 2], side, f"P{s % 100}") for s in seeds]

    import_films(home, listed(tmp_path, rows(range(8), "train")))
    train(home)
    import_films(home, listed(tmp_path, rows(range(105, 110), "test")), "later")
    result = evaluate(home, "m", "later")
    assert (result.films, result.left_out["trained_on"]) == (2, 3)


def test_what_cannot_be_trained_is_named(home, tmp_path):
    import_films(home, class_folders(tmp_path / "t", 4, ["covid"]))
    for arguments, cause in [
        (("other", "test_resnet", None), "The datasets are: t"),
        (("t", "nonet", None), "no backbone 'nonet'"),
        (("t", "test_resnet", "../up"), "model's name"),
        (("t", "test_resnet", None), "two classes"),
    ]:
        with pytest.raises(LightboxError, match=cause):
            train_probe(home, *arguments, Probe())


def test_a_new_release_breaks_no_ensemble_of_the_users(trained, home, tmp_path):
    for name in "ab":
        shutil.copytree(trained.folder / "models" / name / "1", tmp_path / "checkpoints" / name)
    import_films(home, class_folders(tmp_path / "t", 8, seed=500))
    before = train_ensemble(home, "t", [], "mine").test
    assert train(home, name="a").version == "1.1"
    manifest = tmp_path / "checkpoints/a/manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": "1"', '"version": "2"'))
    assert sorted(map(str, served(home))) == ["a@2", "b@1"]
    assert evaluate(home, "mine", "t").confusion == before.confusion
