"""Grad-CAM from the head alone, on the feature map that the prediction already made."""

from collections.abc import Sequence

import numpy as np
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn


def grad_cam(head: nn.Module, feature_maps: torch.Tensor, targets: Sequence[int]) -> np.ndarray:
    """From 0 to 1, as (targets, height, width). There is one feature map in all, or one each."""
    # A new wrapper each time: the library keeps its state in hooks, which threads must not share.
    tap = nn.Identity()
    cam = GradCAM(nn.Sequential(tap, head), [tap])
    copies = feature_maps.expand(len(targets), -1, -1, -1).clone().requires_grad_()
    try:
        with torch.enable_grad():
            return np.asarray(cam(copies, [ClassifierOutputTarget(at) for at in targets]))
    finally:
        cam.activations_and_grads.release()  # Not `with`, whose exit hides an IndexError.
