import csv
from io import BytesIO, StringIO

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.datasets.reader import read_listing
from core.datasets.sheets import BadTable, csv_text, read_sheets
from tests.films import save

CLEAN = (
    "path,label,source,patient,split\na/1.png,covid,Köln,7,train\nb/é 2.png,normal,Köln,8,test\n"
)
WANTED = [
    ("a/1.png", ("covid",), "Köln", "7", "train"),
    ("b/é 2.png", ("normal",), "Köln", "8", "test"),
]


def workbook():
    book, stream = openpyxl.Workbook(), BytesIO()
    book.active.append(["About these films"])
    sheet = book.create_sheet()
    for line in ["Films", "", *CLEAN.splitlines()]:
        sheet.append([int(cell) if cell.isdigit() else cell for cell in line.split(",")])
    book.save(stream)
    return stream.getvalue()


VARIANTS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "windows": CLEAN.replace("/", "\\").replace("\n", "\r\n").encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": 'Films, by path;\n"Spring" list\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "upper case": CLEAN.upper().replace("KÖLN", "Köln"),
    "other names": CLEAN.replace(
        "path,label,source,patient,split", "File Name,Diagnosis,Hospital,Patient_ID,Subset"
    ),
    "no extension": CLEAN.replace(".png", ""),
    "another extension": CLEAN.replace(".png", ".jpeg"),
    "bare names": CLEAN.replace("a/", "").replace("b/", ""),
    "another machine": CLEAN.replace("a/", "C:\\films\\a\\").replace("b/", "/mnt/nowhere/b/"),
    "xlsx": workbook(),
}


@pytest.fixture
def read(tmp_path):
    for name, *_ in WANTED:
        save(tmp_path / name, "x")
    return lambda data, name="t.csv": read_listing(save(tmp_path / name, data))[1]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_gives_the_clean_result(read, variant):
    listing = read(VARIANTS[variant], "t.xlsx" if variant == "xlsx" else "t.csv")
    assert [(r.path, r.labels, r.source, r.patient, r.split) for r in listing.rows] == WANTED
    assert not listing.remarks


def test_every_sheet_is_read_and_may_name_a_split(read):
    book, stream = openpyxl.Workbook(), BytesIO()
    for path, *_, split in WANTED:
        sheet = book.create_sheet(split.title())
        sheet.append(["file"])
        sheet.append([path])
    book.save(stream)
    rows = read(stream.getvalue(), "t.xlsx").rows
    assert [(row.place, row.split) for row in rows] == [
        ("t.xlsx Train row 2", "train"),
        ("t.xlsx Test row 2", "test"),
    ]


def test_paths_may_be_absolute_or_lead_upward(read, tmp_path):
    rows = read(f"path\n../a/1.png\n{tmp_path}/a/1.png\n", "lists/t.csv").rows
    assert [row.path for row in rows] == ["../a/1.png", f"{tmp_path}/a/1.png"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",covid,", "names no file"),
        ("gone.png,covid,", "does not exist"),
        ("b/1.png,covid,", "does not exist"),
        ("a/1.png,covid,fold3", "'fold3'"),
        ("a/1.png,covid,,more", "more cells"),
        ("twice,covid,", "several files"),
    ],
)
def test_a_bad_row_is_reported_by_number(read, tmp_path, row, cause):
    for folder in "ab":
        save(tmp_path / folder / "twice.png", "x")
    listing = read(f"Title\npath,label,split\n\n{row}\na/1.png,normal,\n")
    assert [(remark.place, cause in remark.reason) for remark in listing.remarks] == [
        ("t.csv row 4", True)
    ]
    assert len(listing.rows) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header"),
        ("a/1.png,covid\n", "header"),
        ("path,label,Label\n", "two columns"),
        ('path,label\n"a/1.png,covid\na/1.png,covid\n', "Row 2 .* quotation"),
        ("PK\3\4", "xlsx"),
    ],
)
def test_a_bad_table_names_the_cause(read, text, cause):
    with pytest.raises(BadTable, match=cause):
        read(text)


def test_cohens_table(read):
    listing = read(
        "patientid,offset,finding,view,modality,folder,filename\n"
        '2,0,"COVID-19, ARDS",AP Supine,X-ray,a,1.jpeg\n'
        "2,0,Klebsiella,PA,X-ray,a,1.png\n"
        "3,0,todo,PA,X-ray,a,1.png\n"
        "3,0,ARDS,PA,X-ray,a,1.png\n"
        "2,0,COVID-19,L,X-ray,a,1.png\n"
        "2,0,COVID-19,Axial,CT,a,1.png\n"
    )
    assert [row.labels for row in listing.rows] == [("covid",), ("pneumonia",), (), ()]
    assert (listing.rows[0].source, listing.rows[0].patient) == ("case-reports", "cohen-2")
    for remark, cause in zip(listing.remarks, ["ARDS", "lateral", "CT"], strict=True):
        assert cause in remark.reason


@given(st.text("'=+-@a1,;\"\n", min_size=1).filter(lambda text: text == text.strip()))
def test_a_written_cell_is_no_formula_and_reads_back(text):
    written = csv_text([["path", "n"], [text, 1]])
    assert list(csv.reader(StringIO(written)))[1][0][0] not in "=+-@"
    assert read_sheets(written.encode(), lambda cells: cells[:1] == ["path"])[""][1][1] == [
        text,
        "1",
    ]
