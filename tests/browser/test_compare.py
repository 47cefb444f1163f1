import csv
import json
import re
from io import BytesIO, StringIO

import numpy as np
import pytest
from gradio_client import Client, handle_file
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import load_sample_image

from tests.films import chest, dicom, encoded, real_chest, real_chest_path, save
from tests.running import SHIPPED, command, copy_of_checkout, lightbox, records, serving, wait_for


@pytest.fixture
def home_page(page, server):
    page.goto(server.url)
    expect(page.get_by_role("button", name="Example 2")).to_be_visible()
    return page


def reading(page, name):
    """The verdict's label and probabilities, once the named file is read."""
    verdict = page.locator("#lb-verdict [data-label]", has_text=name)
    expect(verdict).to_be_visible()
    pairs = verdict.locator("[data-class]").evaluate_all(
        "rows => rows.map(r => [r.dataset.class, +r.dataset.probability])"
    )
    return verdict.get_attribute("data-label"), dict(pairs)


def upload(page, *paths):
    page.set_input_files("#lb-upload input[type=file]", paths)


def colour(locator):
    """How far a picture on screen is from grey."""
    pixels = np.asarray(Image.open(BytesIO(locator.screenshot())).convert("RGB"), int)
    return (pixels.max(axis=2) - pixels.min(axis=2)).max()


def test_from_upload_to_heatmap(home_page, server):
    page = home_page
    expect(page.get_by_text("This is no diagnosis.")).to_be_visible()
    upload(page, real_chest_path())
    reading(page, "RG1")
    expect(page.locator("#lb-verdict")).to_contain_text("models agree")
    expect(page.get_by_text("none of three diseases was found")).to_be_in_viewport()
    for key in SHIPPED:
        card = page.locator(f"#lb-results [data-model='{key}']")
        expect(card).to_contain_text(re.compile("new hospitals.*known.*Audit", re.S))
        expect(card.locator("img:visible")).to_have_count(1)
        expect(card.locator(".lb-region")).to_be_visible()
        assert colour(card.locator(".lb-picture")) > 40
    wait_for(lambda: not server.uploads())

    page.get_by_role("radio", name="Tuberculosis").check()
    expect(page.locator("#lb-results img[alt$='for Tuberculosis']:visible")).to_have_count(6)
    expect(page.locator("#lb-results img:visible")).to_have_count(6)
    page.get_by_role("button", name="Enlarge the heatmap of VGG16").click()
    enlarged = page.locator("dialog .lb-picture")
    assert enlarged.bounding_box()["height"] > 500
    page.get_by_role("button", name="Close").click()
    page.get_by_role("slider", name="Opacity").fill("0")
    assert colour(page.locator("#lb-results .lb-picture").first) < 40

    page.get_by_role("checkbox", name="VGG16").uncheck()
    expect(page.locator("#lb-results .lb-card")).to_have_count(5)
    expect(page.locator("#lb-verdict")).to_contain_text("These 5 models")
    page.get_by_role("checkbox", name="VGG16").check()
    expect(page.locator("#lb-results img:visible")).to_have_count(6)


def test_row_1_every_bit_depth_reads_the_same_through_the_widget(home_page, tmp_path):
    film, results = real_chest(), []
    for bits, pixels in {
        8: film,
        16: film.astype(np.uint16) * 257,
        12: film.astype(np.uint16) * 16,
    }.items():
        upload(home_page, save(tmp_path / f"bits-{bits}.png", pixels))
        results.append(reading(home_page, f"bits-{bits}.png"))
    for label, probabilities in results[1:]:
        assert (label, probabilities) == (results[0][0], pytest.approx(results[0][1], abs=0.01))


def test_row_9_page_api_command_and_evaluator_agree(home_page, server, tmp_path):
    paths = [
        save(
            tmp_path / "real.dcm",
            dicom(real_chest().astype(np.uint16) * 16, WindowCenter=2200, WindowWidth=3000),
        )
    ]
    paths += [save(tmp_path / f"{trim}.jpg", real_chest(trim)) for trim in (10, 20, 30, 40)]
    home, client = tmp_path / "home", Client(server.url, verbose=False)
    by_command = records(lightbox(home, "predict", *paths, "--format", "jsonl"))
    for path, record in zip(paths, by_command, strict=True):
        wanted = record["label"], pytest.approx(record["probabilities"], abs=0.001)
        by_api = client.predict(handle_file(path), api_name="/predict")
        upload(home_page, path)
        assert reading(home_page, path.name) == wanted
        assert (by_api["label"], by_api["probabilities"]) == wanted
    rows = "".join(f"{record['file']},{record['label']},test\n" for record in by_command)
    lightbox(home, "import", save(tmp_path / "t.csv", f"path,label,split\n{rows}"))
    scores = json.loads(
        lightbox(home, "evaluate", "ensemble", "--dataset", "t", "--format", "json").stdout
    )
    assert (scores["films"], scores["accuracy"]) == (5, 1)


def test_row_10_a_photo_is_refused_and_a_sideways_negative_is_put_right(home_page, tmp_path):
    page, verdict = home_page, home_page.locator("#lb-verdict")
    upload(page, save(tmp_path / "photo.jpg", load_sample_image("flower.jpg")))
    expect(verdict).to_contain_text("Not a frontal chest film")
    expect(page.locator("[data-label], #lb-results img")).to_have_count(0)
    expect(page.get_by_text("The models know four classes only.")).to_be_visible()
    upload(page, save(tmp_path / "upright.png", real_chest()))
    label, probabilities = reading(page, "upright.png")
    expect(verdict.locator("h2")).to_have_text(re.compile("Unsure|Looks (ab)?normal"))
    upload(page, save(tmp_path / "turned.png", np.rot90(255 - real_chest())))
    assert reading(page, "turned.png") == (label, pytest.approx(probabilities, abs=0.02))
    expect(verdict).to_contain_text("was inverted and sideways")


def test_several_files_give_a_table_and_a_csv_in_which_names_stay_text(home_page, tmp_path):
    names = ["=1+1.png", "<img src=x onerror=alert(1)>${7*7}{{value}}.png", "text.jpg"]
    upload(
        home_page,
        *(
            save(tmp_path / n, "text" if n == "text.jpg" else real_chest(at))
            for at, n in enumerate(names)
        ),
    )
    with home_page.expect_download() as download:
        home_page.get_by_role("link", name="Download CSV").click()
    rows = list(csv.DictReader(StringIO(download.value.path().read_text("utf-8-sig"))))
    assert [row["file"] for row in rows] == ["'=1+1.png", *names[1:]]
    assert [bool(row["vgg16:label"]) for row in rows] == [True, True, False]
    expect(home_page.locator("#lb-results tbody th")).to_have_text(names)
    expect(home_page.locator("#lb-results")).to_contain_text("not a PNG")


def test_a_bad_file_replaces_the_last_reading(home_page, tmp_path):
    home_page.get_by_role("button", name="Example 1").click()
    reading(home_page, "Example 1")
    upload(home_page, save(tmp_path / "cut.png", encoded(chest())[:999]))
    expect(home_page.get_by_role("alert").filter(has_text="cut short")).to_be_visible()
    expect(home_page.locator("#lb-results img")).to_have_count(0)


def test_pasting_and_photographing_on_a_phone(home_page, tmp_path):
    page = home_page
    page.set_viewport_size({"width": 360, "height": 740})
    page.evaluate(
        """bytes => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.png"));
            document.dispatchEvent(new ClipboardEvent("paste", {clipboardData}));
        }""",
        list(encoded(real_chest())),
    )
    pasted = reading(page, "pasted.png")
    with page.expect_file_chooser() as camera:
        page.get_by_role("button", name="Photograph a film").click()
    camera.value.set_files(save(tmp_path / "photo.png", real_chest()))
    assert reading(page, "photo.png") == pasted
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_row_9_a_damaged_model_is_shown_as_unavailable(page, tmp_path):
    root = copy_of_checkout(tmp_path / "checkout")
    for name in SHIPPED[1:]:
        (root / "checkpoints" / name / "weights.safetensors").write_bytes(b"junk")
    with serving(tmp_path / "home", command(root)) as server:
        page.goto(server.url)
        expect(page.locator("#lb-status")).to_contain_text("VGG16 is unavailable")
        upload(page, save(tmp_path / "film.png", real_chest()))
        reading(page, "film.png")
        expect(page.locator("#lb-verdict")).to_contain_text("Only 1 of the 6 models")
        expect(page.locator("[data-model='vgg16']")).to_contain_text("Unavailable")
        expect(page.locator("#lb-results img:visible")).to_have_count(1)
