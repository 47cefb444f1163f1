"""The whole loop in a browser: import, label, retrain, promote, a changed reading, roll back."""

from gradio_client import Client, handle_file
from playwright.sync_api import expect

from tests.browser.chromium import log_in, on_screen
from tests.films import save
from tests.running import serving, wait_for
from tests.stored import sql
from tests.training import foreign_chest, foreign_films


def test_row_28_new_scores_then_the_old_ones_each_with_its_version(page, staffed, tiny, tmp_path):
    home, film = staffed.home, save(tmp_path / "film.png", foreign_chest(20000))
    with serving(home.folder, tiny) as server:
        visitor = page.context.new_page()
        visitor.goto(server.url)

        def reading(label, version):
            """In the visitor's tab, which stays open throughout."""
            visitor.bring_to_front()
            visitor.locator("#lb-upload input[type=file]").set_input_files(film)
            expect(visitor.locator(".lb-card[data-model=a]")).to_contain_text(f"Version {version}")
            expect(visitor.locator("#lb-verdict [data-label]")).to_have_attribute(
                "data-label", label
            )
            record = Client(server.url, verbose=False).predict(
                handle_file(film), api_name="/predict"
            )
            assert (record["label"], record["models"]["a"]["version"]) == (label, version)
            page.bring_to_front()
            return record["probabilities"]

        before = reading("covid", "1")
        log_in(page, server, staffed.login(staffed.admin))
        page.goto(f"{server.url}/admin")
        page.get_by_label("Choose a folder").set_input_files(foreign_films(tmp_path / "ward", 25))
        page.get_by_role("button", name="Import").click()
        expect(page.locator("[data-job=import]")).to_have_attribute("data-state", "done")
        page.get_by_role("link", name="Start labelling").click()
        for _ in range(25):
            on_screen(page)
            page.keyboard.press("4")
        expect(page.locator("#lb-saving")).to_have_text("All saved.")

        page.goto(f"{server.url}/admin/train")
        expect(page.get_by_text("25 labelled")).to_be_visible()
        page.get_by_role("button", name="Retrain").dblclick()
        page.get_by_role("link", name="Review ensemble@1").click(timeout=120_000)
        assert len(sql(home, "SELECT 1 FROM jobs WHERE kind = 'train'")) == 1
        expect(page.locator("#lb-comparison")).to_contain_text("on the same 25 films")
        page.get_by_label("Choose a film").set_input_files(film)
        tried = page.locator("#lb-tried [data-label]")
        expect(tried).to_have_count(2)
        assert [each.get_attribute("data-label") for each in tried.all()] == ["normal", "covid"]
        assert reading("covid", "1") == before

        page.get_by_role("button", name="Promote").click()
        expect(page.get_by_text("ensemble@1 is now served")).to_be_visible()
        reading("normal", "1.1")
        wait_for(lambda: sql(home, "SELECT 1 FROM predictions WHERE model = 'b@1.1'"), 120)
        page.get_by_role("button", name="Roll back").click()
        expect(page.get_by_text("Rolled back")).to_be_visible()
        assert reading("covid", "1") == before


def test_a_recipe_is_changed_watched_served_beside_the_others_and_reported_on(
    page, staffed, tiny, tmp_path
):
    staffed.add([(seed, ("covid", "normal")[seed % 2]) for seed in range(70000, 70060)])
    sql(staffed.home, "DELETE FROM jobs")
    with serving(staffed.home.folder, tiny) as server:
        log_in(page, server, staffed.login(staffed.admin))
        page.goto(f"{server.url}/admin/train")
        page.get_by_label("Recipe").select_option("two-stage")
        page.wait_for_url("**recipe=two-stage")
        page.get_by_label("VGG16").uncheck()
        page.get_by_label("timm names").fill("test_resnet")
        page.get_by_text("Name and settings").click()
        for name, value in {
            "name": "mine",
            "size": "64",
            "warm_up_epochs": "2",
            "epochs": "x",
        }.items():
            page.locator(f"input[name={name}]").fill(value)
        page.get_by_role("button", name="Retrain").click()
        expect(page.get_by_role("alert")).to_contain_text("Cannot set epochs to 'x'")
        page.locator("input[name=epochs]").fill("3")
        page.get_by_role("button", name="Retrain").click()
        expect(page.get_by_role("img", name="mine: loss")).to_be_visible(timeout=120_000)
        page.get_by_role("link", name="Review mine@1").click(timeout=120_000)
        expect(page.get_by_text("5 epochs")).to_be_visible()
        for override in page.get_by_label("all the same").all():
            override.check()
        page.get_by_role("button", name="Promote").click()
        expect(page.locator("[data-model='mine@1']")).to_contain_text("no vote")
        page.get_by_label("mine@1").check()
        page.get_by_role("button", name="Evaluate").click()
        page.get_by_role("link", name="Open the report").click(timeout=120_000)
        expect(page.get_by_role("img", name="ROC")).to_have_count(3)

        page.goto(server.url)
        expect(page.locator("#lb-models label")).to_have_count(3)
        page.locator("#lb-upload input[type=file]").set_input_files(staffed.folder / "70000.png")
        expect(page.locator(".lb-card[data-model=mine] .lb-own img")).to_be_visible()
        page.locator("#lb-models").get_by_label("mine").uncheck()
        expect(page.locator("#lb-results .lb-card")).to_have_count(2)
