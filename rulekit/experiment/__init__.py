"""From a config to a results folder: splits, jobs, workers and the store."""
