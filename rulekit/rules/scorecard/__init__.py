"""The scorecard as a model: blocks of bands, and a scale from the total to the answer."""
