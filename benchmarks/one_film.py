"""One film through every shipped model, beside the usual timm and pytorch-grad-cam demo.

    python -m benchmarks.one_film [FILM.png ...]

Each side goes from the file to five sets of probabilities and five encoded heatmaps. They take
turns on each film, in one process, with their models loaded and warm.
"""

import statistics
import sys
import tempfile
import time
from io import BytesIO
from pathlib import Path

import numpy as np
import timm
import torch
from gradio_client import Client, handle_file
from PIL import Image
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.image import show_cam_on_image

from core.imaging.decoder import read_film
from core.imaging.overlay import shown
from core.inference.predictor import Predictor
from core.workflows.catalogue import lineup
from core.workflows.home import Home
from core.workflows.predicting import predict_files
from tests.browser.chromium import chromium
from tests.films import real_chest_path
from tests.running import lightbox, serving
from webapp.components.html import render
from webapp.components.results import results

ROUNDS = 9


def as_map(tokens):
    return tokens[:, 1:].unflatten(1, (16, 16)).permute(0, 3, 1, 2)


class Plain:
    """As the libraries' own examples do it, except that Grad-CAM's pass gives the scores too."""

    def __init__(self, names):
        self.models = []
        for name in names:
            vit = name.startswith("vit")
            options = {"img_size": 224} if vit else {}
            network = timm.create_model(name, pretrained=True, num_classes=4, **options).eval()
            config = timm.data.resolve_model_data_config(network) | {"input_size": (3, 224, 224)}
            if vit:
                cam = GradCAM(network, [network.blocks[-1].norm1], as_map)
            else:
                last = next(n for n in ("layer4", "features", "bn2") if hasattr(network, n))
                cam = GradCAM(network, [getattr(network, last)])
            self.models.append((timm.data.create_transform(**config), cam))

    def __call__(self, path):
        image = Image.open(path).convert("RGB")
        background = np.asarray(image.resize((224, 224)), np.float32) / 255
        for transform, cam in self.models:
            heatmap = cam(transform(image)[None], None)[0]
            cam.outputs.softmax(dim=1).tolist()
            Image.fromarray(show_cam_on_image(background, heatmap, use_rgb=True)).save(
                BytesIO(), "JPEG"
            )


def ours(home, predictor, path):
    """All that the server does for the page, with a heatmap for each of the four classes."""
    ((film, findings),) = predict_files(home, predictor, [(path, path.name)], heatmaps=True)
    assert len(findings.predictions) == len(predictor.lineup.slots)
    render("film.html", picture=shown(film))
    results([findings], 1, predictor.lineup, predictor.lineup.slots)


def through_page(page, path):
    page.evaluate("document.querySelector('[data-label]')?.removeAttribute('data-label')")
    page.set_input_files("#lb-upload input[type=file]", path)
    page.wait_for_function("document.querySelector('[data-label]')")


def medians(sides, path):
    times = {name: [] for name in sides}
    for _ in range(ROUNDS + 1):
        for name, side in sides.items():
            start = time.perf_counter()
            side(path)
            times[name].append(time.perf_counter() - start)
            time.sleep(0.3)  # Let the page finish what follows a reading.
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}


def sample_films(folder):
    picture = read_film(real_chest_path()).picture
    for side, kind in ((256, "jpg"), (1024, "png"), (3000, "png")):
        picture.resize((side, side)).save(folder / f"{side}px.{kind}")
        yield folder / f"{side}px.{kind}"


def main(folder, paths):
    home = Home(folder / "home")
    predictor = Predictor(home.models, lineup(home))
    predictor.load(heatmaps=True)
    plain = Plain(slot.manifest.backbone.name for slot in predictor.lineup.slots)
    print(f"{torch.get_num_threads()} threads, torch {torch.__version__}, median of {ROUNDS}")
    with serving(home.folder) as server, chromium() as browser:
        client, page = Client(server.url, verbose=False), browser.new_page()
        page.goto(server.url)
        sides = {
            "plain": plain,
            "Lightbox": lambda path: ours(home, predictor, path),
            "API": lambda path: client.predict(handle_file(path), api_name="/predict"),
            "page": lambda path: through_page(page, path),
        }
        for path in paths or list(sample_films(folder)):
            taken = medians(sides, path)
            cells = (
                f"{name} {t * 1000:.0f} ms ({taken['plain'] / t:.1f}x)" for name, t in taken.items()
            )
            start = time.perf_counter()
            lightbox(home.folder, "predict", path, "--heatmaps", folder / "maps")
            cold = time.perf_counter() - start
            print(f"{path.name}: {', '.join(cells)}; command, from cold, {cold:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [Path(argument).resolve() for argument in sys.argv[1:]])
