"""Xception's and GoogLeNet's loading code, on drawn weights that a server on loopback hands out."""

import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import timm
import torch
from torchvision.models import GoogLeNet

from core.errors import BrokenModel
from core.files import file_sha256
from core.models import public_weights
from core.models.backbone import Backbone
from core.models.networks import configuration, full_name

PUBLISHED = {
    "googlenet": lambda: GoogLeNet(init_weights=False),
    "xception": lambda: timm.create_model("legacy_xception"),
}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as host:
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()

        def point_at(file):
            address = f"http://127.0.0.1:{host.server_port}/{file}"
            monkeypatch.setattr(
                public_weights,
                "configuration",
                lambda name: replace(configuration(name), url=address),
            )

        yield point_at
        host.shutdown()


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_features_are_those_of_the_publishers_network(name, publish, tmp_path):
    theirs, film, maps = PUBLISHED[name]().eval(), torch.randn(1, 3, 96, 96), []
    torch.save(theirs.state_dict(), tmp_path / "weights")
    file = f"{name}-{file_sha256(tmp_path / 'weights')[:8]}.pth"
    (tmp_path / "weights").rename(tmp_path / file)
    publish(file)
    pool = theirs.avgpool if name == "googlenet" else theirs.global_pool
    pool.register_forward_pre_hook(lambda _, inputs: maps.extend(inputs))
    theirs(film)
    assert torch.allclose(Backbone.public(full_name(name), 96)(film.numpy()), maps[0], atol=1e-5)


@pytest.mark.parametrize("file", ["absent-00000000.pth", "altered-00000000.pth"])
def test_a_failed_download_is_named_and_leaves_nothing(file, publish, tmp_path):
    (tmp_path / "altered-00000000.pth").write_text("not the published file")
    publish(file)
    with pytest.raises(BrokenModel, match=f"Could not download .*{file}"):
        Backbone.public("googlenet", 224)
    assert not list((tmp_path / "torch").rglob("*.pth*"))
