"""Grad-CAM from the head alone, on the feature map that the prediction already made."""

import numpy as np
import torch
from pytorch_grad_cam import GradCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import nn


def grad_cam(head: nn.Module, feature_map: torch.Tensor, classes: int) -> np.ndarray:
    """One map for each class, from 0 to 1, as (classes, height, width)."""
    # A new wrapper each time: the library keeps its state in hooks, which threads must not share.
    tap = nn.Identity()
    cam = GradCAM(nn.Sequential(tap, head), [tap])
    copies = feature_map.expand(classes, -1, -1, -1).clone().requires_grad_()
    try:
        with torch.enable_grad():
            return np.asarray(cam(copies, [ClassifierOutputTarget(at) for at in range(classes)]))
    finally:
        cam.activations_and_grads.release()  # Not `with`, whose exit hides an IndexError.
