"""`scorecard`: one block of bands for each column, learnt without a seed."""
