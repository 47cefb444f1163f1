import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from gradio_client import Client, handle_file

from tests.films import chest, dicom, encoded, real_chest, save
from tests.running import SHIPPED
from webapp.uploads import ORPHAN_SECONDS, sweep


@pytest.fixture(scope="module")
def ask(server):
    client = Client(server.url, verbose=False)
    return lambda path, *models: client.predict(handle_file(path), *models, api_name="/predict")


def test_the_record_is_the_documented_one(ask, tmp_path):
    film = save(tmp_path / "film.png", real_chest())
    record = ask(film)
    assert (record["file"], set(record["models"])) == ("film.png", set(SHIPPED))
    assert record["ensemble"]["name"] == "ensemble"
    assert sum(record["probabilities"].values()) == pytest.approx(1)
    assert ask(film, ["vgg16"])["probabilities"] == record["models"]["vgg16"]["probabilities"]
    with pytest.raises(Exception, match="no served model"):
        ask(film, ["nope"])


def test_row_13_eight_at_once_equal_the_serial_results(ask, server, tmp_path):
    paths = [
        save(tmp_path / "a/film.png", real_chest(1)),
        save(tmp_path / "b/film.png", real_chest(30)),
    ]
    paths.append(save(tmp_path / "c/film.png", encoded(chest())[:999]))
    serial = [ask(path) for path in paths]
    assert serial[2]["status"] == "error"
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, paths * 8)) == serial * 8
    assert not server.uploads()


def test_row_29_an_upload_leaves_no_trace(ask, server, tmp_path):
    data = dicom(real_chest(), PatientName="ZZPLANTED", PatientID="ZZPLANTED")
    assert ask(save(tmp_path / "whole.dcm", data))["label"]
    assert ask(save(tmp_path / "cut.dcm", data[:2000]))["status"] == "error"
    assert not [p for p in server.home.rglob("*") if p.is_file() and b"ZZPLANTED" in p.read_bytes()]
    assert "ZZPLANTED" not in server.log


def test_no_caller_can_fetch_an_upload(server):
    (path,) = httpx.post(f"{server.url}/gradio_api/upload", files={"files": ("a.png", b"x")}).json()
    try:
        for route in ("file=", "file/"):
            assert httpx.get(f"{server.url}/gradio_api/{route}{path}").status_code == 403
    finally:
        os.unlink(path)


def test_the_server_fetches_no_address(ask, server):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{mock.server_port}/film.png"
        with pytest.raises(Exception, match="fetches no address"):
            ask(address)
        assert httpx.get(f"{server.url}/gradio_api/file={address}").status_code == 403
        mock.shutdown()
    assert not asked


def test_an_example_is_handed_out_without_its_header(server):
    response = httpx.get(f"{server.url}/examples/2.png")
    assert response.content.startswith(b"\x89PNG")
    assert b"Planted" not in response.content
    assert httpx.get(f"{server.url}/examples/3.png").status_code == 404


def test_uploads_that_were_never_read_are_swept(tmp_path):
    old, new = (save(tmp_path / name / "hash" / "film", "x") for name in ("old", "new"))
    os.utime(tmp_path / "old", (0, new.stat().st_mtime - ORPHAN_SECONDS - 1))
    sweep(tmp_path)
    assert (old.exists(), new.exists()) == (False, True)
