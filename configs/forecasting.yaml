# Kropotov and Vetrov (2004), forecasting. scikit-learn's diabetes stands in for the paper's
# accelerator data, which we do not have.
description: Do effective restrictions forecast a number from few rules?
task: regression
datasets:
  - diabetes
methods:
  # As printed: equal priors (eq. 3), the minimum (Definition 2), rules of any length, and every
  # rule that the search finds.
  - method: effective-restrictions
    params: &printed
      vote: plain
      prior: uniform
      effectiveness: min
      max_order: 20
      max_disjuncts: 20
      max_candidates: 100000
  - linear
  # Not in the paper's forecasts.
  - knn
  - svm
  - mlp
  # For the readings.
  - {method: effective-restrictions, name: er-fitted, params: {<<: *printed, vote: fitted}}
  - {method: effective-restrictions, name: er-default}
  - {method: effective-restrictions, name: er-plain, params: {vote: plain}}
  - {method: effective-restrictions, name: er-bonferroni, params: {vote: plain, correction: bonferroni}}
  - {method: effective-restrictions, name: er-shapes, params: {vote: plain, fit_shapes: true}}
cv: {folds: 10, seed: 0}
control: effective-restrictions
published:
  paper: Kropotov and Vetrov (2004)
  methods: [effective-restrictions, linear]
  stand_in_data: diabetes
  note: >-
    As printed the search has no bound, and can't finish on a wide table. Here it joins the best 100
    conjunctions by OR, and stops at 100,000 candidates of one length or 5,000 rules of one outcome.
  claims:
    - says: It forecasts with no great number of rules.
      check: at-most
      methods: effective-restrictions
      metric: rules
      value: 100
      note: The paper gives no number. We take at most 100, or two printed pages.
    - says: It forecasts successfully.
      check: best
      methods: effective-restrictions
      against: linear
      note: Read as beating linear regression, the paper's baseline.
    - says: The forecasts of Figure 4.
      check: untestable
      note: We do not have the accelerator data.
  readings:
    - {says: fitted votes, use: {effective-restrictions: er-fitted}}
    - {says: rulekit's search and fitted votes, use: {effective-restrictions: er-default}}
    - {says: rulekit's search, use: {effective-restrictions: er-plain}}
    - {says: rulekit's search and Bonferroni's correction, use: {effective-restrictions: er-bonferroni}}
    - {says: rulekit's search and fitted shapes, use: {effective-restrictions: er-shapes}}
