"""`scorecard`: an additive model with whole points for each band of a few columns.

A *band* is a range of numbers or a group of categories, and a *block* is one column's bands. An
*extra line* is an interaction of two bands. `Learner.search` in `estimator` runs the stages:

1. `problem` bins the columns, screens them by score tests, and samples the rows of a large table.
2. `search` fits a smooth additive reference model, and selects stepwise the blocks that approximate
   it best. `block_search` finds one column's bands, or the knots of its piecewise linear curve.
3. `points` fits the bands' points by ridge-penalised likelihood, and adds extra lines.
4. `outcome` rounds the points, and calibrates the scale from a total to a prediction. It also has
   the likelihood of each kind of target.

`steering` has the user's constraints, and `given` reads a card that replaces stages 1 and 2.

Throughout, `eta` is the linear predictor of a generalised linear model, shaped (outputs, rows).
There is one output, or one for each of several unordered classes. Gains and penalties are in
units of log-likelihood. Nothing is random, and the order of rows and columns plays no part.
"""
