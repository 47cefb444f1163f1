import shutil
import zipfile

import pytest

from core.workflows.accounts import first_admin
from core.workflows.datasets import configure
from core.workflows.home import Home
from core.workflows.importing import import_films
from core.workflows.labelling import void_labels
from core.workflows.logins import identify, log_in
from tests.films import chest, dicom, save
from tests.stored import events, export, exported, rows_of, table

NAMES = ["a/1.png", "b/1.png", "胸部 é.png", "=1+1.png", "deep.dcm", "blank.png"]


@pytest.fixture
def worked(staffed):
    """Every kind of state, with a copy, a note and an undo."""
    for seed, name in enumerate(NAMES):
        deep = dicom(
            chest(seed).astype("u2") * 16, WindowCenter=2000, WindowWidth=999, PatientID="7"
        )
        save(staffed.folder / name, deep if name.endswith("dcm") else chest(seed))
    save(staffed.folder / "copy.png", chest(0))
    rows = [
        f"{name},{label},@Site"
        for name, label in zip([*NAMES, "copy.png"], ["covid"] * 5 + ["", ""], strict=True)
    ]
    import_films(
        staffed.home, save(staffed.folder / "t.csv", "\n".join(["path,label,source", *rows]))
    )
    films = [row["film"] for row in rows_of(staffed.home, "history")]
    configure(staffed.home, staffed.admin, 1, "normal,covid,Effusion", 2, False)
    for film, first, second in zip(
        films[1:],
        ["normal", "normal", "(too-poor)", "normal"],
        ["normal", "covid", "(too-poor)", "covid"],
        strict=True,
    ):
        staffed.label(staffed.first, film, first, note="=HYPERLINK(1)\nsecond line", seconds=1.5)
        staffed.label(staffed.second, film, second)
    staffed.label(staffed.admin, films[4], "effusion", adjudicating=True)
    staffed.label(
        staffed.first,
        films[0],
        action="undo",
        undoes=staffed.label(staffed.first, films[0], "normal"),
    )
    return staffed.home


def without(rows, *columns):
    return [{name: value for name, value in row.items() if name not in columns} for row in rows]


def test_row_24_a_zip_restores_films_paths_settings_and_history(worked, tmp_path):
    archive, other = export(worked, tmp_path / "out/t.zip"), Home(tmp_path / "other")
    shutil.rmtree(tmp_path / "films")
    for _ in "12":
        assert not [r for r in import_films(other, archive).remarks if r.kind != "flagged"]
        assert exported(other) == exported(worked)
        assert rows_of(other, "history") == rows_of(worked, "history")
    assert list(exported(other)) == [name.replace("=", "'=") for name in NAMES]
    assert "'=HYPERLINK(1)\nsecond line" in [row["note"] for row in rows_of(other, "history")]
    before = events(worked)
    import_films(worked, archive)
    assert events(worked) == before


def test_a_zip_holds_only_labelled_films_in_class_folders(worked, tmp_path):
    names = zipfile.ZipFile(export(worked, tmp_path / "t.zip")).namelist()
    folders = [name.split("/")[:-1] for name in names if name.endswith(".png")]
    assert [folder[-1] for folder in folders] == [
        "covid",
        "normal",
        "unused",
        "unused",
        "effusion",
        "unused",
    ]
    assert {folder[0] for folder in folders} <= {"train", "validation", "test", "unused"}


def test_row_24_a_csv_restores_every_current_label(worked, tmp_path):
    other = Home(tmp_path / "other")
    import_films(other, export(worked, tmp_path / "out/t.csv"))
    assert without(exported(other).values(), "basis") == without(exported(worked).values(), "basis")


def test_a_csv_finds_its_films_in_a_zip_or_in_the_store(home, tmp_path):
    save(tmp_path / "set/films/TB/1.png", chest())
    archive = tmp_path / "set.zip"
    shutil.make_archive(tmp_path / "set", "zip", tmp_path / "set")
    import_films(home, archive)
    listed = export(home, tmp_path / "t.csv")
    assert import_films(Home(tmp_path / "other"), listed).tally == {"tuberculosis": 1}
    archive.unlink()
    assert import_films(home, listed).tally == {"tuberculosis": 1}
    assert "zip export" in import_films(Home(tmp_path / "third"), listed).remarks[0].reason


@pytest.mark.parametrize("name", ["pcr", "mined"])
def test_a_zip_keeps_which_labels_are_reference_truth(staffed, tmp_path, name):
    for dataset, label in {"pcr": "covid", "mined": "normal"}.items():
        import_films(staffed.home, table(tmp_path, [(1, label)], f"{dataset}.csv"))
    configure(staffed.home, staffed.admin, 1, "covid,normal", 1, True)
    other = Home(tmp_path / "other")
    import_films(other, export(staffed.home, tmp_path / f"{name}.zip", name))
    assert exported(other, name) == exported(staffed.home, name)
    assert exported(other, name)["1.png"]["basis"] == "reference"


def test_a_restored_name_can_become_the_first_admin(worked, tmp_path):
    other = Home(tmp_path / "other")
    import_films(other, export(worked, tmp_path / "t.zip"))
    first_admin(other, "admin", "long enough")
    assert identify(other, log_in(other, "admin", "long enough", "here")).is_admin


def test_importing_ones_own_csv_does_not_shield_a_read_from_voiding(staffed, tmp_path):
    (film,) = staffed.add(1)
    staffed.label(staffed.first, film, "covid")
    import_films(staffed.home, export(staffed.home, tmp_path / "out.csv"), "t")
    void_labels(staffed.home, staffed.admin, "first")
    assert staffed.current(film) == ("unlabelled", None)
