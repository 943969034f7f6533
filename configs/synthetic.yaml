# Section 4.1 of Jiao, Geng and Pan (2019). search.csv gives the MSE, the entropy and the
# objective J for each number of clusters, as every fit records them.
name: synthetic
description: Does CBRBCS pick four clusters, on the paper's four Gaussians?
datasets:
  - four-gaussians
methods:
  # As printed: the class is one number (eq. 6), and the error leaves each row out (eq. 18).
  - method: cbrbcs
    params: {clusters: &counts [2, 3, 4, 5, 6], class_coding: integer, leave_one_out: 400}
  - method: cbrbcs
    name: cbrbcs-0.2
    params: {clusters: *counts, class_coding: integer, leave_one_out: 400, accuracy_weight: 0.2}
  - method: cbrbcs
    name: cbrbcs-0.8
    params: {clusters: *counts, class_coding: integer, leave_one_out: 400, accuracy_weight: 0.8}
  # For the readings.
  - {method: cbrbcs, name: shortcut, params: {clusters: *counts, class_coding: integer}}
  - {method: cbrbcs, name: one-hot, params: {clusters: *counts}}
  - {method: cbrbcs, name: unscaled, params: {clusters: *counts, class_coding: integer, scale: false}}
  - {method: cbrbcs, name: own-widths, params: {clusters: *counts, class_coding: integer, widths: members}}
  - {method: cbrbcs, name: beta-1.2, params: {clusters: *counts, class_coding: integer, beta: 1.2}}
cv: {folds: 5, repeats: 1, seed: 0}
# One rule sets every tolerance: two binomial standard errors for an accuracy, 10% for a count.
published:
  paper: Jiao, Geng and Pan (2019)
  methods: [cbrbcs, cbrbcs-0.2, cbrbcs-0.8]
  claims:
    - says: The accuracy is 83.55%.
      check: figure
      methods: cbrbcs
      value: 83.55
      within: 2 se
      note: The paper does not say on which rows; ours are held out.
    - says: J is lowest at four clusters, for the weights 0.2, 0.5 and 0.8.
      check: lowest-at
      methods: [cbrbcs-0.2, cbrbcs, cbrbcs-0.8]
      search: objective
      value: 4
    - says: That gives 11 rules.
      check: figure
      methods: cbrbcs
      metric: nominal_rules
      value: 11
      within: 10%
      note: By the paper's count, which includes rules that can never fire.
    - says: The entropy is lowest at three clusters.
      check: lowest-at
      methods: cbrbcs
      search: entropy
      value: 3
    - says: The error keeps falling, up to six clusters.
      check: lowest-at
      methods: cbrbcs
      search: mse
      value: 6
  # Leaving each row out is slow, so all of these take the error on the training rows.
  readings:
    - {says: the error on the training rows, use: {cbrbcs: shortcut}}
    - {says: a 0/1 column for each class, use: {cbrbcs: one-hot}}
    - {says: unscaled features, use: {cbrbcs: unscaled}}
    - {says: widths from a rule's own rows, use: {cbrbcs: own-widths}}
    - {says: beta = 1.2, use: {cbrbcs: beta-1.2}}
