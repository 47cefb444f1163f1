import csv
import json
import subprocess
import sys
from functools import partial
from io import StringIO

import pytest
from PIL import Image

from core.workflows.home import Home
from core.workflows.logins import log_in
from tests.films import chest, class_folders, dicom, real_chest, save
from tests.gates import open_gate_in
from tests.running import ROOT, SHIPPED, copy_of_checkout, lightbox, records


def test_import_train_evaluate_predict_export(tmp_path):
    root = copy_of_checkout(tmp_path / "checkout")
    open_gate_in(root / "checkpoints")
    run = partial(lightbox, root=root)
    home, films = tmp_path / "home", class_folders(tmp_path / "My Films", 20, ["covid", "normal"])
    save(films / "covid" / "\x1b[31mnote.jpg", "text")
    imported = run(home, "import", films, "--report", tmp_path / "report.csv")
    assert "left out: covid/\\x1b[31mnote.jpg: The file is not a PNG" in imported.stdout
    assert "Importing: 41 of 41" in imported.stderr
    assert "note.jpg" in (tmp_path / "report.csv").read_text()

    run(
        home,
        "train",
        "probe",
        "--backbone",
        "test_resnet",
        "--dataset",
        "my films",
        "--name",
        "mine",
    )
    listed = {
        row["name"]: row
        for row in json.loads(run(home, "models", "list", "--format", "json").stdout)
    }
    assert {name for name, row in listed.items() if row["served"]} == {*SHIPPED, "ensemble"}
    assert [listed["mine"][key] for key in ("version", "backbone", "recipe", "head")] == [
        "1",
        "test_resnet.r160_in1k",
        "probe",
        "pooled",
    ]
    scores = json.loads(
        run(home, "evaluate", "mine", "--dataset", "My Films", "--format", "json").stdout
    )
    assert scores["balanced_accuracy"] == listed["mine"]["balanced_accuracy"] == 1

    new = tmp_path / "new"
    save(new / "a/1.png", chest(5000, "covid"))
    save(new / "b/1.png", chest(5001, "normal"))
    save(new / "ct", dicom(chest(), Modality="CT"))
    save(new / "empty.png", b"")
    read = records(
        run(
            home,
            "predict",
            new,
            "--model",
            "mine",
            "--format",
            "jsonl",
            "--heatmaps",
            tmp_path / "maps",
        )
    )
    assert [(row["status"], row["label"]) for row in read] == [
        ("refused", None),
        ("error", None),
        ("ok", "covid"),
        ("ok", "normal"),
    ]
    assert {path.name: Image.open(path).size for path in (tmp_path / "maps").iterdir()} == {
        "1.mine.png": (160, 176),
        "1-2.mine.png": (160, 176),
    }
    table = csv.DictReader(
        StringIO(run(home, "predict", new, "--model", "mine", "--format", "csv").stdout)
    )
    assert [row["mine:label"] for row in table] == ["", "", "covid", "normal"]

    run(home, "export", tmp_path / "out.csv")
    rows = list(csv.DictReader(StringIO((tmp_path / "out.csv").read_text())))
    assert len(rows) == 40
    assert {"path", "sha256", "label", "source", "patient", "split"} <= set(rows[0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "nowhere"], "does not exist"),
        (["predict", "x.png", "--model", "nope"], "no model 'nope'"),
        (["export", "labels.xlsx"], "must end in .csv"),
        (["--host", "127.0.0.1", "--port", "{taken}"], "already in use"),
    ],
)
def test_a_mistake_gives_a_message(tmp_path, server, arguments, cause):
    arguments = [word.format(taken=server.url.rpartition(":")[2]) for word in arguments]
    assert cause in lightbox(tmp_path, *arguments, status=1).stderr


def test_row_9_without_sound_weights_there_is_no_reading(tmp_path):
    root = copy_of_checkout(tmp_path / "checkout")
    for name in ("vgg16", "dinov2-small"):
        (root / "checkpoints" / name / "weights.safetensors").write_bytes(b"junk")
    (root / "checkpoints/resnet50/manifest.json").unlink()
    offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    film = save(tmp_path / "film.png", real_chest())
    (record,) = records(
        lightbox(
            tmp_path / "home", "predict", film, "--format", "jsonl", root=root, status=1, **offline
        )
    )
    assert (record["status"], record["label"], record["models"]) == ("error", None, {})
    assert "checksum" in record["unavailable"]["vgg16"]
    assert "missing" in record["unavailable"]["resnet50"]
    assert "Could not download" in record["unavailable"]["mobilenetv2"]


def test_a_first_download_reports_its_progress(tmp_path):
    film = save(tmp_path / "film.png", real_chest())
    result = lightbox(
        tmp_path / "home",
        "predict",
        film,
        "--model",
        "mobilenetv2",
        HF_HUB_CACHE=str(tmp_path / "hub"),
    )
    assert "Downloading MobileNetV2: " in result.stderr
    assert "film.png" in result.stdout


def test_torch_loads_only_when_a_model_is_needed():
    modules = "core.cli.main, core.workflows.importing, core.workflows.catalogue, webapp.server"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_accounts(tmp_path):
    lightbox(tmp_path, "users", "add", "chief", "--role", "admin", typed="long enough\n")
    assert lightbox(tmp_path, "users", "add", "reader", "--link").stdout.startswith("/welcome/")
    lightbox(tmp_path, "users", "reset", "chief", typed="longer still\n")
    lightbox(tmp_path, "users", "disable", "reader")
    listed = json.loads(lightbox(tmp_path, "users", "list", "--format", "json").stdout)
    assert [(row["name"], row["role"], row["disabled"]) for row in listed] == [
        ("chief", "admin", False),
        ("reader", "annotator", True),
    ]
    assert log_in(Home(tmp_path), "chief", "longer still", "here")
