"""From finished jobs to the store and the results folder."""
