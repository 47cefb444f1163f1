"""Folders and zips, as the public sets and PACS exports lay them out."""

import shutil
import zipfile

import pytest

from core.datasets.reader import read_listing
from core.errors import LightboxError
from tests.films import save

LAYOUTS = {
    "radiography database": {
        "COVID/images/COVID-1.png": "covid",
        "Lung_Opacity/images/Lung_Opacity-1.png": "pneumonia",
        "Viral Pneumonia/images/Viral Pneumonia-1.png": "pneumonia",
        "Normal/images/Normal-1.png": "normal",
        "COVID/masks/COVID-1.png": None,
        ".DS_Store": None,
    },
    "shenzhen and montgomery": {
        "ChinaSet_AllFiles/CXR_png/CHNCXR_0001_0.png": "normal",
        "ChinaSet_AllFiles/CXR_png/CHNCXR_0400_1.png": "tuberculosis",
        "MontgomerySet/CXR_png/MCUCXR_0104_1.png": "tuberculosis",
        "MontgomerySet/ManualMask/leftMask/MCUCXR_0104_1.png": None,
        "lungs/CHNCXR_0001_0_mask.png": None,
    },
    "another class beside a standard one": {
        "Normal/1.png": "normal",
        "Effusion/1.png": "effusion",
        "images/1.png": "",
    },
    "other classes under splits": {
        "train/0/1.png": "0",
        "train/1/1.png": "1",
        "test/0/1.png": "0",
        "test/1/1.png": "1",
    },
    "machines under classes": {
        "Normal/train/GE/1.png": "normal",
        "TB/test/GE/1.png": "tuberculosis",
    },
    "patients' folders": {
        "Smith/1.dcm": "",
        "train/Jones/1.dcm": "",
        "train/Meier/1.dcm": "",
        "test/p001/1.png": "",
    },
    "several pacs discs": {
        "cd1/DICOMDIR": "",
        "cd1/DICOM/PAT1/ST1/IM1": "",
        "cd1/Viewer/splash.png": None,
        "cd1/logo.png": None,
        "viewer export/dicomdir": "",
        "viewer export/images/im000001": "",
        "scan.png": "",
    },
}


def lay_out(root, names):
    for name in names:
        save(root / name, "x")
    return root


def labels(path, **options):
    return {row.path: "|".join(row.labels) for row in read_listing(path, **options)[1].rows}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout, zipped):
    path = lay_out(tmp_path / "COVID", LAYOUTS[layout])
    prefix = "COVID/" if zipped else ""
    if zipped:
        path = type(path)(shutil.make_archive(path, "zip", tmp_path, "COVID"))
    wanted = {prefix + name: label for name, label in LAYOUTS[layout].items()}
    assert labels(path) == {name: label for name, label in wanted.items() if label is not None}
    assert {r.path for r in read_listing(path)[1].remarks} == {
        n for n in wanted if wanted[n] is None
    }


def test_kermany_gives_splits_and_patients(tmp_path):
    names = [
        "test/NORMAL/IM-0115-0001.jpeg",
        "train/PNEUMONIA/person1_virus_6.jpeg",
        "val/NORMAL/NORMAL2-IM-1427-0001.jpeg",
    ]
    rows = read_listing(lay_out(tmp_path, [f"chest_xray/{name}" for name in names]))[1].rows
    assert [(row.split, row.labels, row.patient) for row in rows] == [
        ("test", ("normal",), "guangzhou-IM-0115"),
        ("train", ("pneumonia",), "guangzhou-person1_virus"),
        ("val", ("normal",), "guangzhou-NORMAL2-IM-1427"),
    ]


def test_any_folders_can_be_declared_classes(tmp_path):
    lay_out(tmp_path, ["Effusion/a/1.png", "Nodule/1.png"])
    assert set(labels(tmp_path).values()) == {""}
    assert list(labels(tmp_path, folders_are_classes=True).values()) == ["effusion", "nodule"]


def test_a_table_at_the_top_gives_the_labels_unless_it_holds_predictions(tmp_path):
    lay_out(tmp_path, ["images/1.png", "images/2.png"])
    save(tmp_path / "labels.csv", "file,status,label,reason\n1.png,ok,TB,\n")
    assert set(labels(tmp_path).values()) == {""}
    save(tmp_path / "labels.csv", "file,label\n1.png,TB\n")
    assert labels(tmp_path) == {"images/1.png": "tuberculosis"}
    assert [remark.path for remark in read_listing(tmp_path)[1].remarks] == ["images/2.png"]


def test_a_table_in_a_zip_reaches_nothing_outside(tmp_path):
    outside = save(tmp_path / "outside.png", "x")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("t.csv", f"path,label\n../outside.png,tb\n{outside},tb\n")
    listing = read_listing(tmp_path / "set.zip")[1]
    assert (len(listing.rows), len(listing.remarks)) == (0, 2)


def test_a_link_to_a_parent_is_not_followed_for_ever(tmp_path):
    lay_out(tmp_path, ["a/1.png"])
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    assert list(labels(tmp_path)) == ["a/1.png"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.zip", "damaged"), ("a.png", "not a folder"), ("b.csv", "does not exist")],
)
def test_what_cannot_be_listed_is_named(tmp_path, name, cause):
    lay_out(tmp_path, ["a.zip", "a.png"])
    with pytest.raises(LightboxError, match=cause):
        read_listing(tmp_path / name)


def test_a_faulty_table_of_labels_in_a_folder_is_named(tmp_path):
    save(tmp_path / "1.png", b"")
    save(tmp_path / "notes.csv", "a,b\n1,2")
    assert len(read_listing(tmp_path)[1].rows) >= 1
    save(tmp_path / "labels.csv", 'path,label\n"1.png,covid\n2.png,normal')
    with pytest.raises(LightboxError, match=r"labels\.csv: .*quotation marks"):
        read_listing(tmp_path)
