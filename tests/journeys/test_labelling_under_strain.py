"""Eight simulated annotators, beside an import and through a kill."""

import random
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.films import CLASSES, chest, save
from tests.running import lightbox, serving, wait_for
from tests.stored import sql
from webapp.auth import COOKIE


@contextmanager
def eight_labelling(staffed, server, saved):
    """Each sends every label twice, and adds it to `saved` once the server has said so."""
    stop = threading.Event()

    def work(number):
        cookies, rng = (
            {COOKIE: staffed.login(staffed.person(f"simulated {number}"))},
            random.Random(number),
        )
        with httpx.Client(base_url=server.url, cookies=cookies, timeout=60) as client:
            while not stop.wait(0.02):
                taken = client.post("annotate/api/take", json={"dataset": 1, "queue": "unlabelled"})
                for item in taken.raise_for_status().json()["films"][:1]:
                    press = {
                        "token": secrets.token_hex(8),
                        "dataset": 1,
                        "value": rng.choice(CLASSES),
                    } | {"film": item["film"]}
                    for _ in "12":
                        client.post("annotate/api/act", json=press).raise_for_status()
                        saved[press["token"]] = press["film"], press["value"]

    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work, number) for number in range(8)]
        try:
            yield
        finally:
            stop.set()
        for worker in workers:
            worker.result()


def stored(home):
    rows = sql(home, "SELECT token, digest, value FROM labels JOIN films ON films.id = film_id")
    return {token: (film, value) for token, film, value in rows}


def test_row_21_two_thousand_files_come_in_while_eight_label(staffed, tiny, tmp_path):
    staffed.add(20)
    for seed in range(100, 2100):
        save(tmp_path / "more" / f"{seed}.png", chest(seed, size=(64, 64)))
    saved = {}
    with (
        serving(staffed.home.folder, tiny, LIGHTBOX_WORKER="0") as server,
        eight_labelling(staffed, server, saved),
    ):
        assert (
            "New films: 2,000"
            in lightbox(staffed.home.folder, "import", tmp_path / "more", "--name", "t").stdout
        )
        assert len(saved) > 20
    assert stored(staffed.home) == saved
    assert len({film for film, _ in saved.values()}) == len(saved)
    assert "locked" not in server.log


def test_a_kill_loses_no_label_that_was_shown_as_saved(staffed, tiny):
    staffed.add(300)
    saved = {}
    with (
        serving(staffed.home.folder, tiny, LIGHTBOX_WORKER="0") as server,
        suppress(httpx.TransportError),
        eight_labelling(staffed, server, saved),
    ):
        wait_for(lambda: len(saved) >= 100)
        server.process.kill()
    kept = stored(staffed.home)
    assert 100 <= len(saved) < 300
    assert saved.items() <= kept.items()
    assert sql(staffed.home, "PRAGMA integrity_check") == [("ok",)]
    assert sql(staffed.home, "SELECT count(*) FROM members WHERE state = 'labelled'") == [
        (len(kept),)
    ]
