"""Folds, weights, calibration and decisions, and the figures that judge predictions."""
