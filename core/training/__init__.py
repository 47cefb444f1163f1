"""Recipes, the feature cache and the training loop."""
