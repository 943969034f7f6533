"""`cbrbcs-refined`: a few belief rules, tuned by gradient descent on the log loss.

Rules combine by Dempster's rule, as in CBRBCS. `estimator` runs the stages:

1. `inputs` scales the numbers, one-hot encodes the categories, and samples the rows.
2. `gaussian` starts a rule at each k-means centre of each class, and tunes its Gaussian conditions
   under an L1 penalty. The variant `bells` prunes these rules, and stops here.
3. `search` turns them into soft (logistic) thresholds, and alternates descent, pruning and growth.
   `thresholds` has these rules and their descent, and the loss that both forms of rule share.
4. `wording` keeps each soft rule true to the crisp condition that is printed for it.
5. `estimator` converts the arrays into rounded rules in the user's units.

Gains and penalties are in units of log loss, summed over the training rows.
"""
