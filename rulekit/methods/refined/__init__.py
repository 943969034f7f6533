"""`cbrbcs-refined`: a belief rule base that is tuned by gradient descent.

Read in this order:

- `estimator`: the parameters, and the steps of `fit`.
- `screening`, `encoding`, `sample`: from the training table to weighted rows of numbers.
- `loss`: the log loss under Dempster's rule, its gradient, and the terms that all modules use.
- `gaussian`, `thresholds`: the two forms of rules, as arrays, and their descent by `adam`.
- `search`: the default variant, which alternates descent with `pruning` and `growing`. Its
  constants are in `tuning`.
- `bells`: all that is particular to the variant of that name.
- `export`: from arrays to the rules that are printed.
"""
