"""Metrics and calibration: arrays in, numbers out."""
