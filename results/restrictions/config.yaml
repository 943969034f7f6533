# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: restrictions
task: classification
description: Do effective restrictions recognise classes from few rules?
datasets:
- {name: phoneme, train_rows: 2200, optional: true}
- iris
- wine
- heart
- australian
- glass
- sonar
methods:
- method: effective-restrictions
  params: {vote: plain, prior: uniform, effectiveness: min, max_order: 20, max_disjuncts: 20,
    max_candidates: 100000}
- knn
- svm
- lm
- ta
- lda
- mlp
- method: effective-restrictions
  name: er-fitted
  params: {vote: fitted, prior: uniform, effectiveness: min, max_order: 20, max_disjuncts: 20,
    max_candidates: 100000}
- method: effective-restrictions
  name: er-nominal
  params: {vote: plain, prior: uniform, effectiveness: min, max_order: 20, max_disjuncts: 20,
    max_candidates: 100000}
  categories: nominal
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
categories: positions
control: effective-restrictions
published:
  paper: Kropotov and Vetrov (2004)
  note: As printed the search has no bound, and can't finish on a wide table. Here
    it joins the best 100 conjunctions by OR, and stops at 100,000 candidates of one
    length or 5,000 rules of one outcome.
  methods: [effective-restrictions, knn, svm, lm, ta, lda, mlp]
  stand_in_data: [iris, wine, heart, australian, glass, sonar]
  claims:
  - says: It gives no great number of rules on phoneme.
    check: at-most
    methods: [effective-restrictions]
    metric: rules
    datasets: [phoneme]
    value: 100.0
    note: The paper gives no number. We take at most 100, or two printed pages.
  - says: It gives no great number on its other two tasks.
    check: at-most
    methods: [effective-restrictions]
    metric: rules
    datasets: [iris, wine, heart, australian, glass, sonar]
    over: each
    value: 100.0
  - says: It recognises phonemes successfully.
    check: best
    methods: [effective-restrictions]
    against: [lda]
    datasets: [phoneme]
    note: Read as beating Fisher's discriminant, the simplest of the paper's baselines.
  - {says: Experts find its rules easy to interpret., check: untestable, note: That
      takes experts.}
  - {says: Few of its rules are noise., check: untestable, note: 'No table here is
      known to be noise. On tables that are, the search finds hundreds of rules, which
      speaks against the claim; fitted votes drop them.'}
  - {says: 'The accuracies of Figure 3, on three tasks.', check: untestable, note: 'We
      have neither the figure''s values, nor the split of phoneme, nor the melanoma
      and intoxication data.'}
  readings:
  - says: fitted votes
    use: {effective-restrictions: er-fitted}
  - says: categories as categories
    use: {effective-restrictions: er-nominal}
  - says: rulekit's search and fitted votes
    use: {effective-restrictions: er-default}
  - says: rulekit's search
    use: {effective-restrictions: er-plain}
  - says: rulekit's search and Bonferroni's correction
    use: {effective-restrictions: er-bonferroni}
  - says: rulekit's search and fitted shapes
    use: {effective-restrictions: er-shapes}
  figures:
  - {name: Figure 3}
