"""The backbones that go by a short name."""

from typing import NamedTuple


class Named(NamedTuple):
    title: str
    network: str
    """The timm name, or Lightbox's own for a network that timm lacks."""


SHORT_NAMES = {
    "vgg16": Named("VGG16", "vgg16.tv_in1k"),
    "vgg19": Named("VGG19", "vgg19.tv_in1k"),
    "densenet121": Named("DenseNet121", "densenet121.ra_in1k"),
    "densenet201": Named("DenseNet201", "densenet201.tv_in1k"),
    "resnet18": Named("ResNet18", "resnet18.tv_in1k"),
    "resnet50": Named("ResNet50", "resnet50.tv_in1k"),
    "resnet101": Named("ResNet101", "resnet101.a1h_in1k"),
    "resnet152v2": Named("ResNet152V2", "resnetv2_152.untrained"),
    "mobilenetv2": Named("MobileNetV2", "mobilenetv2_100.ra_in1k"),
    "efficientnet-b0": Named("EfficientNet-B0", "efficientnet_b0.ra_in1k"),
    "dinov2-small": Named("DINOv2-small", "vit_small_patch14_dinov2.lvd142m"),
    "inceptionv3": Named("InceptionV3", "inception_v3.tv_in1k"),
    "inception-resnet-v2": Named("Inception-ResNet-v2", "inception_resnet_v2.tf_in1k"),
    "xception": Named("Xception", "legacy_xception.tf_in1k"),
    "googlenet": Named("GoogLeNet", "googlenet"),
    "light-cnn": Named("Light CNN", "light-cnn"),
    "slim-vgg": Named("Slim VGG", "slim-vgg"),
}


def model_title(name: str) -> str:
    if name in SHORT_NAMES:
        return SHORT_NAMES[name].title
    return "Ensemble" if name == "ensemble" else name
