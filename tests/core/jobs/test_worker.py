import pytest

from core.errors import LightboxError
from core.progress import silent
from core.workflows import incoming, jobs
from core.workflows.actors import OPERATOR
from tests.films import chest, dicom, encoded, save
from tests.running import wait_for, working
from tests.stored import exported, files_holding, sql


def upload(home, files, batch="a" * 32):
    sql(home, "SELECT 1")
    for path, data in files.items():
        save(incoming.upload_target(home, OPERATOR, batch, path, len(data)), data)
    for _ in ("click", "double click"):
        incoming.start_import(home, OPERATOR, batch, incoming.ImportRequest(dataset="up"))


def states(home, kind="import"):
    return [
        state for (state,) in sql(home, "SELECT state FROM jobs WHERE kind = ? ORDER BY id", kind)
    ]


def test_a_killed_workers_import_is_taken_up_again_and_then_scored(home, tiny):
    upload(home, {f"scans/IM{n}": dicom(chest(n), PatientName="ZZPLANTED") for n in range(400)})
    upload(home, {"broken.zip": b"PK"}, "b" * 32)
    with working(home, tiny):
        wait_for(lambda: sql(home, "SELECT 1 FROM films"))
    assert states(home) == ["running", "queued"]
    sql(home, "UPDATE jobs SET heartbeat = '2000-01-01'")
    with working(home, tiny):
        wait_for(lambda: states(home, "score") == ["done"], 120)
    assert states(home) == ["done", "failed"]
    assert "damaged" in jobs.job_report(home, OPERATOR, 2, 1)[0].message
    assert {row["folder"] for row in exported(home).values()} == {"scans"}
    assert sql(home, "SELECT count(*) FROM predictions") == [(800,)]
    assert not files_holding(home, "ZZPLANTED")


def test_one_worker_holds_a_job_until_it_is_cancelled_or_falls_silent(home):
    upload(home, {"1.png": encoded(chest())})
    first = jobs.claim(home)
    assert (jobs.claim(home), jobs.keep_alive(home, first)) == (None, True)
    sql(home, "UPDATE jobs SET heartbeat = '2000-01-01'")
    second = jobs.claim(home)
    jobs.fail(home, first, "Too late.")
    incoming.discard(home, first)
    assert (jobs.keep_alive(home, first), states(home), len(list(home.incoming.iterdir()))) == (
        False,
        ["running"],
        1,
    )
    jobs.cancel(home, OPERATOR, second.id)
    incoming.sweep(home)
    assert (jobs.keep_alive(home, second), list(home.incoming.iterdir())) == (False, [])


@pytest.mark.parametrize("path", ["../x", "a/../../x", "/x", "..\\x", "C:\\x", "", "a\0"])
def test_an_upload_cannot_leave_its_folder(home, path):
    with pytest.raises(LightboxError, match="leads out"):
        upload(home, {path: b"x"})


@pytest.mark.parametrize("with_films", [False, True])
def test_an_uploaded_table_reads_nothing_outside_the_upload(home, tmp_path, with_films):
    outside = save(tmp_path / "outside.png", chest())
    text = f"path,label,folder\n{outside},tb,\n../../../outside.png,tb,\n"
    text += f"outside.png,tb,{tmp_path}\n1.png,tb,\n"
    upload(home, {"t.csv": text} | ({"1.png": encoded(chest(1))} if with_films else {}))
    incoming.run_import(home, jobs.claim(home), silent)
    assert list(exported(home)) == ["1.png"] * with_films
    assert len(jobs.job_report(home, OPERATOR, 1, None)[1]) == 4 - with_films


def test_uploading_a_corrected_table_corrects(home):
    for batch, label in {"a": "covid", "b": "normal"}.items():
        upload(home, {"t.csv": f"path,label\n1.png,{label}", "1.png": encoded(chest())}, batch * 32)
        sql(home, "DELETE FROM jobs WHERE kind = 'score'")
        incoming.run_import(home, jobs.claim(home), silent)
    assert exported(home)["1.png"]["label"] == "normal"
