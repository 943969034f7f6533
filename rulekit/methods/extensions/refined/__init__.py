"""`cbrbcs-refined`: a belief rule base that is tuned by gradient descent.

Read `estimator`, `inputs` and `loss`, and then the two forms of rules, `gaussian` and `thresholds`.
`search` alternates descent with changes of `structure` and `wording`, and `export` makes the rules
that are printed. `bells` is the variant of that name.
"""
