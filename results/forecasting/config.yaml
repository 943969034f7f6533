# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: forecasting
task: regression
description: Do effective restrictions forecast a number from few rules?
datasets:
- diabetes
methods:
- method: effective-restrictions
  params: {vote: plain, prior: uniform, effectiveness: min, max_order: 20, max_disjuncts: 20,
    max_candidates: 100000}
- linear
- knn
- svm
- mlp
- method: effective-restrictions
  name: er-fitted
  params: {vote: fitted, prior: uniform, effectiveness: min, max_order: 20, max_disjuncts: 20,
    max_candidates: 100000}
- {method: effective-restrictions, name: er-default}
- method: effective-restrictions
  name: er-plain
  params: {vote: plain}
- method: effective-restrictions
  name: er-bonferroni
  params: {vote: plain, correction: bonferroni}
- method: effective-restrictions
  name: er-shapes
  params: {vote: plain, fit_shapes: true}
control: effective-restrictions
published:
  paper: Kropotov and Vetrov (2004)
  note: As printed the search has no bound, and can't finish on a wide table. Here
    it joins the best 100 conjunctions by OR, and stops at 100,000 candidates of one
    length or 5,000 rules of one outcome.
  methods: [effective-restrictions, linear]
  stand_in_data: [diabetes]
  claims:
  - says: It forecasts with no great number of rules.
    check: at-most
    methods: [effective-restrictions]
    metric: rules
    value: 100.0
    note: The paper gives no number. We take at most 100, or two printed pages.
  - says: It forecasts successfully.
    check: best
    methods: [effective-restrictions]
    against: [linear]
    note: Read as beating linear regression, the paper's baseline.
  - {says: The forecasts of Figure 4., check: untestable, note: We do not have the
      accelerator data.}
  readings:
  - says: fitted votes
    use: {effective-restrictions: er-fitted}
  - says: rulekit's search and fitted votes
    use: {effective-restrictions: er-default}
  - says: rulekit's search
    use: {effective-restrictions: er-plain}
  - says: rulekit's search and Bonferroni's correction
    use: {effective-restrictions: er-bonferroni}
  - says: rulekit's search and fitted shapes
    use: {effective-restrictions: er-shapes}
