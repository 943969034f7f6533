"""Folds, calibration and decisions, and the figures that judge predictions.

Every figure is computed from a `predictions.Predictions`: `scores` has those of an experiment,
`validation` those of `rulekit validate`, and `curves` those that are plotted.
"""
