# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: synthetic
task: classification
description: Does CBRBCS pick four clusters, on the paper's four Gaussians?
datasets:
- four-gaussians
methods:
- method: cbrbcs
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    leave_one_out: 400
- method: cbrbcs
  name: cbrbcs-0.2
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    leave_one_out: 400
    accuracy_weight: 0.2
- method: cbrbcs
  name: cbrbcs-0.8
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    leave_one_out: 400
    accuracy_weight: 0.8
- method: cbrbcs
  name: shortcut
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
- method: cbrbcs
  name: one-hot
  params:
    clusters: [2, 3, 4, 5, 6]
- method: cbrbcs
  name: unscaled
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    scale: false
- method: cbrbcs
  name: own-widths
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    widths: members
- method: cbrbcs
  name: beta-1.2
  params:
    clusters: [2, 3, 4, 5, 6]
    class_coding: integer
    beta: 1.2
cv: {folds: 5}
published:
  paper: Jiao, Geng and Pan (2019)
  methods: [cbrbcs, cbrbcs-0.2, cbrbcs-0.8]
  claims:
  - says: The accuracy is 83.55%.
    check: figure
    methods: [cbrbcs]
    value: 83.55
    within: 2 se
    note: The paper does not say on which rows; ours are held out.
  - says: J is lowest at four clusters, for the weights 0.2, 0.5 and 0.8.
    check: lowest-at
    methods: [cbrbcs-0.2, cbrbcs, cbrbcs-0.8]
    search: objective
    value: 4.0
  - says: That gives 11 rules.
    check: figure
    methods: [cbrbcs]
    metric: nominal_rules
    value: 11.0
    within: 10%
    note: By the paper's count, which includes rules that can never fire.
  - says: The entropy is lowest at three clusters.
    check: lowest-at
    methods: [cbrbcs]
    search: entropy
    value: 3.0
  - says: The error keeps falling, up to six clusters.
    check: lowest-at
    methods: [cbrbcs]
    search: mse
    value: 6.0
  readings:
  - says: the error on the training rows
    use: {cbrbcs: shortcut}
  - says: a 0/1 column for each class
    use: {cbrbcs: one-hot}
  - says: unscaled features
    use: {cbrbcs: unscaled}
  - says: widths from a rule's own rows
    use: {cbrbcs: own-widths}
  - says: beta = 1.2
    use: {cbrbcs: beta-1.2}
