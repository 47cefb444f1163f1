"""Recipes, snapshots, the feature cache, the training loop and `adapt`."""
