import re
import zipfile

from playwright.sync_api import expect

from core.workflows import offers
from tests.browser.chromium import log_in, on_screen
from tests.films import chest, dicom, dicom_report, save
from tests.running import serving, wait_for
from tests.stored import exported, files_holding, sql

MARKUP = "<img src=x onerror=alert(1)>"


def test_one_person_gets_from_first_start_to_labels_without_the_command_line(
    page, home, tiny, tmp_path
):
    for number in range(12):
        save(tmp_path / f"disc/DICOM/IM{number}", dicom(chest(number), PatientName="ZZPLANTED"))
    save(tmp_path / "disc/DICOMDIR", dicom_report())
    save(tmp_path / f"disc/DICOM/{MARKUP}", dicom(chest())[:999])
    with serving(home.folder, tiny) as server:
        page.goto(re.search(r"one-time link: (\S+)", server.log)[1])
        page.get_by_label("Name").fill("chief")
        page.get_by_label("Password").fill("long enough")
        page.get_by_role("button").click()
        page.wait_for_url("**/admin")  # Until its scripts have run, the form takes no files.
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "disc")
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="Report").click()
        expect(page.locator("tbody tr").first).to_contain_text(f"DICOM/{MARKUP}Left out")
        assert not files_holding(home, "ZZPLANTED")

        page.get_by_role("link", name="Datasets").click()
        page.get_by_role("link", name="Start labelling").click()
        for _ in range(12):
            on_screen(page)
            page.keyboard.press("4")
        expect(page.get_by_text("No film is left")).to_be_visible()

        page.goto(f"{server.url}/admin/films")
        page.locator(".lb-shelf a").first.click()
        on_screen(page)
        page.keyboard.press("3")
        expect(page.locator("#lb-saving")).to_have_text("All saved.")
        page.goto(f"{server.url}/admin/dataset?dataset=1")
        with page.expect_download() as download:
            page.get_by_role("link", name="Films in class folders").click()
        names = zipfile.ZipFile(download.value.path()).namelist()
        assert [
            sum(f"/{key}/" in name for name in names) for key in ("normal", "tuberculosis")
        ] == [11, 1]

        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()
        page.goto(f"{server.url}/admin/people")
        page.get_by_label("Name").fill("chief")
        for password in ("wrong", "long enough"):
            page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Log in").click()
            expect(
                page.get_by_text("password is wrong" if password == "wrong" else "Add account")
            ).to_be_visible()


def test_a_disagreement_is_measured_adjudicated_and_deleted(page, staffed, tiny):
    films = staffed.add([(seed, "", "P1" if seed < 2 else "") for seed in range(4)])
    for film, first, second in zip(
        films,
        ["covid", "covid", "normal", "normal"],
        ["normal", "covid", "normal", "normal"],
        strict=True,
    ):
        staffed.label(staffed.first, film, first, note=MARKUP)
        staffed.label(staffed.second, film, second)
    with serving(staffed.home.folder, tiny, LIGHTBOX_WORKER="0") as server:
        log_in(page, server, staffed.login(staffed.admin))
        page.goto(f"{server.url}/admin/dataset?dataset=1")
        expect(page.locator("main")).to_contain_text("Cohen\u2019s kappa 0.50 on 4 films")
        expect(page.locator("main")).to_contain_text("Fleiss\u2019 kappa is 0.47")
        page.get_by_role("link", name="Datasets").click()
        page.get_by_role("link", name="Adjudicate 1").click()
        assert on_screen(page) == films[0]
        expect(page.locator("#lb-review")).to_contain_text(f"first: COVID-19 \u201c{MARKUP}")
        page.keyboard.press("2")
        wait_for(lambda: page.title() and staffed.current(films[0]) == ("labelled", "pneumonia"))
        page.goto(f"{server.url}/admin/films/{films[0]}")
        expect(page.locator("main")).to_contain_text(MARKUP)
        page.get_by_role("link", name="Delete the patient").click()
        page.wait_for_url("**/delete?*")
        page.get_by_role("button", name="Delete for good").click()
        expect(page.locator("#lb-flash")).to_contain_text("Films deleted: 2")
    assert list(exported(staffed.home)) == ["2.png", "3.png"]


def test_row_29_only_an_offered_film_is_kept_blacked_out_and_without_its_name(
    page, staffed, tiny, tmp_path
):
    home = staffed.home
    film = save(
        tmp_path / "ZZPLANTED.dcm",
        dicom(chest(size=(400, 400)), PatientName="ZZPLANTED", PatientID="ZZPLANTED"),
    )
    with serving(home.folder, tiny, LIGHTBOX_WORKER="0") as server:
        for switched_on in (False, True):
            offers.set_open(home, staffed.admin, switched_on)
            page.goto(server.url)
            page.set_input_files("#lb-upload input[type=file]", film)
            expect(page.locator("#lb-verdict [data-label]")).to_be_visible()
            expect(page.locator("#lb-offer-open")).to_have_count(int(switched_on))
        assert files_holding(home, "ZZPLANTED") == sql(home, "SELECT * FROM films") == []

        page.locator("#lb-offer-open").click()
        page.locator("#lb-offer canvas").hover(position={"x": 150, "y": 300})
        page.mouse.down()
        page.locator("#lb-offer canvas").hover(position={"x": 250, "y": 350})
        page.mouse.up()
        page.get_by_label("Your guess").select_option("covid")
        page.get_by_label("I may share this film").check()
        page.get_by_role("button", name="Offer the film").click()
        expect(page.locator("#lb-offer output")).not_to_be_empty()
        code = page.locator("#lb-offer output").inner_text()

        log_in(page, server, staffed.login(staffed.first))
        page.goto(f"{server.url}/annotate")
        page.get_by_role("link", name="Offered by visitors").click()
        pixels = home.films.load(on_screen(page)).pixels
        assert pixels[302:348, 152:248].max() == 0 < pixels[360:380, 152:248].min()
        page.keyboard.press("4")
        expect(page.locator("#lb-hint")).to_contain_text("First confirm")
        page.keyboard.type("c4")
        expect(page.locator("#lb-saving")).to_have_text("All saved.")
        assert [row["label"] for row in exported(home).values()] == ["normal"]
        assert not files_holding(home, "ZZPLANTED")
        assert "ZZPLANTED" not in server.log

        page.goto(f"{server.url}/offer/withdraw")
        page.get_by_label("Code").fill(code)
        page.get_by_role("button", name="Withdraw").click()
        expect(page.locator("#lb-flash")).to_contain_text("withdrawn and deleted")
    assert not list((home.folder / "films").rglob("*.png"))
