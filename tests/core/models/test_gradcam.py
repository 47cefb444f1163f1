import numpy as np
import pytest
import timm
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn

from core.imaging.decoder import decode
from core.models.backbone import Backbone
from core.models.gradcam import grad_cam
from core.models.head import Head
from core.models.inputs import input_of
from core.models.names import SHORT_NAMES
from core.models.networks import Network, full_name
from core.training.recipes import RECIPES
from core.training.trainer import preprocessing_for
from tests.films import chest, encoded

FILM = decode(encoded(chest()))
# VGG19 is VGG16 with three more layers, and half a gigabyte of weights to draw.
ARCHITECTURES = [*sorted(set(SHORT_NAMES) - {"vgg19"}), "test_vit", "swin_tiny_patch4_window7_224"]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_row_14_every_architecture_gives_finite_maps_that_differ_by_class(name):
    torch.manual_seed(0)
    preprocessing = preprocessing_for(RECIPES["frozen"], full_name(name))
    with torch.no_grad():
        feature_map = Network(full_name(name), 224)(
            torch.tensor(input_of(preprocessing, FILM)[0])[None]
        )
    assert 4 <= feature_map.shape[2] == feature_map.shape[3] <= 16
    for layers, width in {"pool": feature_map.shape[1], "flatten": feature_map.numel()}.items():
        for frozen in (True, False):
            head = Head(f"{layers}, dense 16, gelu, batchnorm", width, 2).eval()
            maps = grad_cam(
                head.requires_grad_(not frozen), feature_map / feature_map.std(), [0, 1]
            )
            assert maps.shape == (2, *feature_map.shape[2:])
            assert np.isfinite(maps).all()
            assert abs(maps[0] - maps[1]).max() > 0.5


def test_the_map_is_the_one_that_a_pass_through_the_whole_network_gives():
    torch.manual_seed(0)
    backbone = Backbone.public(full_name("test_resnet"), 160)
    tensor = input_of(preprocessing_for(RECIPES["probe"], backbone.ref.name), FILM)[0]
    feature_map = backbone([tensor])
    head = Head("pool, dense 16, gelu", feature_map.shape[1], 3).eval()
    network = timm.create_model("test_resnet", pretrained=True, num_classes=0, global_pool="")
    whole = GradCAM(nn.Sequential(network, head), [network.layer4])
    for at, ours in enumerate(grad_cam(head, feature_map, range(3))):
        theirs = whole(torch.from_numpy(tensor)[None], [ClassifierOutputTarget(at)])[0]
        ours = nn.functional.interpolate(
            torch.from_numpy(ours)[None, None], theirs.shape, mode="bilinear"
        )[0, 0]
        assert np.allclose(ours / (ours.max() + 1e-7), theirs, atol=0.01)
