"""Backbones, heads, Grad-CAM, manifests and the model store."""
