"""`rule-list`: a short decision list, in which the first rule that holds gives the prediction.

`RuleList.fit` in `estimator` runs the stages:

1. `problem` samples the rows, and fits three larger reference models. Their predictions are the
   soft targets that the list is fitted to, as in model distillation.
2. `conditions` bins the columns, and lists the candidate conditions, which it calls *terms*.
3. `search` finds one premise at a time by local search, and grows, prunes and revises the list.
4. `estimator` refits the rules' predictions on all rows and the true labels, and rounds them.

Losses, gains and penalties are all in units of log-likelihood.
"""
