import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from core.workflows.datasets import configure
from core.workflows.importing import import_films
from tests.browser.chromium import log_in, on_screen
from tests.films import CLASSES, chest, dicom, save
from tests.running import free_port, serving
from tests.stored import rows_of, sql


@pytest.fixture
def site(staffed, tiny):
    with serving(staffed.home.folder, tiny, LIGHTBOX_WORKER="0") as server:
        yield server


def enter(page, server, staffed, actor, queue="unlabelled"):
    log_in(page, server, staffed.login(actor))
    page.goto(f"{server.url}/annotate/read?dataset=1&queue={queue}")
    return on_screen(page)


def press(page, key):
    """Returns the film that the key was pressed on."""
    film = on_screen(page)
    page.keyboard.press(key)
    return film


def reads(home):
    return [
        (row["film"], row["value"]) for row in rows_of(home, "history") if row["kind"] == "read"
    ]


def all_saved(page):
    expect(page.locator("#lb-saving")).to_have_text("All saved.")


def test_row_20_labels_outlast_a_refresh_a_restart_and_a_login_that_ran_out(page, staffed, tiny):
    staffed.add(20)
    start = {
        "home": staffed.home.folder,
        "program": tiny,
        "port": free_port(),
        "LIGHTBOX_WORKER": "0",
    }
    with serving(**start) as server:
        enter(page, server, staffed, staffed.first)
        given = [(press(page, str(1 + n % 4)), CLASSES[n % 4]) for n in range(5)]
        all_saved(page)
        page.reload()
        assert on_screen(page) not in dict(given)
    given.append((press(page, "2"), "pneumonia"))
    expect(page.locator("#lb-saving")).to_contain_text("Not saved yet")
    expect(page.locator("#lb-recent")).not_to_contain_text("Saved")
    assert reads(staffed.home) == given[:5]
    with serving(**start) as server:
        all_saved(page)
        on_screen(page)
        sql(staffed.home, "DELETE FROM tickets")
        given.append((press(page, "3"), "tuberculosis"))
        expect(page.get_by_role("link", name="Log in again")).to_be_visible()
        page.once("dialog", lambda dialog: dialog.accept())
        page.goto(f"{server.url}/login")
        log_in(page, server, staffed.login(staffed.first))
        page.goto(f"{server.url}/annotate")
        expect(page.locator("#lb-flash")).to_contain_text("Sent.")
    assert reads(staffed.home) == given


def test_row_23_nothing_sent_to_a_second_reader_tells_the_first_label(page, staffed, site):
    for seed in range(4):
        save(staffed.folder / "COVID" / f"COVID-1{seed}.png", chest(seed))
    import_films(staffed.home, staffed.folder, source="ZZSOURCE")
    configure(staffed.home, staffed.admin, 1, ",".join(CLASSES), 2, False)
    for (film,) in sql(staffed.home, "SELECT digest FROM films"):
        staffed.label(staffed.first, film, "tuberculosis", note="ZZNOTE")
    sql(staffed.home, "UPDATE members SET disagreement = 0.7654")
    responses = []
    page.context.on("requestfinished", lambda request: responses.append(request.response()))
    enter(page, site, staffed, staffed.second, "second")
    press(page, "4")
    all_saved(page)
    on_screen(page)
    sent = [r for r in responses if "/api/" in r.url or "/films/" in r.url]
    assert {r.url.rpartition("/")[2].partition("?")[0] for r in sent} == {
        "take",
        "progress",
        "act",
        "pixels",
    }
    for response in sent:
        body = (
            page.context.request.get(response.url).body()
            if "/films/" in response.url
            else response.body()
        )
        told = f"{response.url} {response.all_headers()}".encode() + body
        assert not re.search(
            rb"(?i)covid|tubercul|first|ZZNOTE|ZZSOURCE|0\.765|last-modified", told
        )
    assert not re.search(r"COVID-1\d\.png|ZZNOTE|ZZSOURCE|aria-pressed", page.content())
    assert rows_of(staffed.home, "history")[-1]["blind"] == "True"


def test_row_25_undo_returns_to_the_film_and_history_corrects_it(page, staffed, site):
    staffed.add(8)
    film = enter(page, site, staffed, staffed.first)
    press(page, "4")
    following = press(page, "z")
    assert on_screen(page) == film != following
    press(page, "4")
    assert press(page, "s") == following
    all_saved(page)
    page.get_by_role("link", name="My labels").click()
    page.locator(".lb-shelf a").click()
    expect(page.get_by_role("button", name="Normal")).to_have_attribute("aria-pressed", "true")
    press(page, "3")
    page.keyboard.press("z")
    all_saved(page)
    history = rows_of(staffed.home, "history")
    assert [row["value"] for row in history] == ["normal", "", "normal", "tuberculosis", ""]
    assert {(row["film"], row["who"]) for row in history} == {(film, "first")}
    assert float(history[0]["seconds"]) > 0
    assert staffed.current(film) == ("labelled", "normal")


def test_row_26_each_label_lands_on_the_film_that_was_on_screen(page, staffed, site):
    staffed.add(60)
    film = enter(page, site, staffed, staffed.first)
    page.keyboard.press("t")
    page.keyboard.type("1 <b>note</b>\n")
    assert on_screen(page) == film
    for _ in range(15):  # Held down.
        page.keyboard.down("2")
        time.sleep(0.03)
    page.keyboard.up("2")
    all_saved(page)
    assert [
        (row["film"], row["value"], row["note"]) for row in rows_of(staffed.home, "history")
    ] == [(film, "pneumonia", "1 <b>note</b>")]
    page.evaluate(
        """() => {
            window.seen = [];
            const stage = document.querySelector("#lb-stage");
            addEventListener("keydown", ({key}) => seen.push([stage.dataset.film, key]), true);
        }"""
    )
    page.keyboard.type("1234" * 12, delay=12)
    all_saved(page)
    wanted = [(shown, CLASSES[int(key) - 1]) for shown, key in page.evaluate("seen") if shown]
    assert reads(staffed.home)[1:] == wanted
    assert len(dict(wanted)) == len(wanted) >= 4


def test_the_viewer_windows_the_real_bit_depth_and_changes_nothing_stored(page, staffed, site):
    pixels = chest(size=(900, 900)).astype(np.uint16) * 200
    pixels[300:600, 300:450], pixels[300:600, 450:600] = 20_000, 20_010  # One shade in 8 bits.
    save(staffed.folder / "IM1", dicom(pixels))
    import_films(staffed.home, staffed.folder)
    film = enter(page, site, staffed, staffed.first)
    stored = staffed.home.films.load(film)

    def shades():
        return page.evaluate(
            """async () => {
                for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
                const canvas = document.querySelector("canvas");
                const at = (x) => [canvas.width / 2 + x, canvas.height / 2, 1, 1];
                return [-30, 30].map((x) => canvas.getContext("2d").getImageData(...at(x)).data[0]);
            }"""
        )

    decoded = page.evaluate(
        """async (film) => {
            const {loadPicture} = await import(`${location.origin}/lightbox-static/viewer.js`);
            return (await loadPicture(film)).sizes[0].pixels.join();
        }""",
        film,
    )
    assert np.array_equal(np.array(decoded.split(","), int), stored.pixels.ravel())
    first = shades()
    assert first == pytest.approx([np.asarray(stored.picture)[450, 400]] * 2, abs=1)
    page.get_by_role("slider", name="Level").fill(str(stored.pixels[450, 400] + 5))
    page.get_by_role("slider", name="Width").fill("10")
    assert shades() == [0, 255]
    page.keyboard.press("i")
    assert shades() == [255, 0]
    page.locator("canvas").hover()
    page.mouse.wheel(0, -600)
    page.mouse.down()
    page.mouse.move(100, 450)
    page.mouse.up()
    assert shades() == [0, 0]
    page.keyboard.press("r")
    assert shades() == first
    assert staffed.home.films.load(film).digest == film


def test_a_review_is_marked_and_shows_label_readings_and_heatmaps(page, staffed, site):
    staffed.add([(1, "covid")])
    sql(staffed.home, "UPDATE members SET doubt = 1")
    enter(page, site, staffed, staffed.first, "wrong")
    expect(page.get_by_text("Review: not blind")).to_be_visible()
    expect(page.locator("#lb-review")).to_contain_text("Current label: COVID-19")
    expect(page.locator("#lb-review button")).to_contain_text(["Normal", "Normal"])
    plain = page.locator("canvas").screenshot()
    page.locator("#lb-review button").first.click()
    assert page.locator("canvas").screenshot() != plain
    press(page, "4")
    expect(page.get_by_text("No film is left")).to_be_visible()
    assert rows_of(staffed.home, "history")[-1]["blind"] == "False"
