# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: sensitivity
task: classification
description: How far do the verdicts on Table 4 depend on our reading?
datasets:
- australian
- balance
- car
- contraceptive
- dermatology
- ecoli
- glass
- hepatitis
- ionosphere
- iris
- lymphography
- nursery
- page-blocks
- sonar
- {name: thyroid, optional: true}
- vehicle
- vowel
- wine
- yeast
- zoo
methods:
- knn
- c45
- method: svm
  params: {scale: false}
- frbcs
- brbcs
- method: cbrbcs
  params: {class_coding: integer}
- method: cbrbcs-refined
  name: bells
  params: {variant: bells}
- method: cbrbcs
  name: leave-one-out
  params: {class_coding: integer, leave_one_out: 140}
- {method: cbrbcs, name: one-hot}
- method: cbrbcs
  name: unscaled
  params: {class_coding: integer, scale: false}
- method: cbrbcs
  name: own-widths
  params: {class_coding: integer, widths: members}
- method: cbrbcs
  name: delta-1
  params: {class_coding: integer, delta: 1}
- method: cbrbcs
  name: beta-1.2
  params: {class_coding: integer, beta: 1.2}
- method: cbrbcs
  name: one-hot-beta-1.2
  params: {beta: 1.2}
- method: frbcs
  name: frbcs-3
  params: {n_sets: 3}
- method: frbcs
  name: frbcs-penalised
  params: {n_sets: 3, certainty: penalised, unfired: wrong}
- method: brbcs
  name: brbcs-3
  params: {n_sets: 3}
- {method: svm, name: svm-scaled}
- {method: knn, name: knn-nominal, categories: nominal}
- {method: c45, name: c45-nominal, categories: nominal}
- method: svm
  name: svm-nominal
  params: {scale: false}
  categories: nominal
categories: positions
control: cbrbcs
published:
  paper: Jiao, Geng and Pan (2019)
  methods: [knn, c45, svm, frbcs, brbcs, cbrbcs]
  claims_of: table4
  tables:
  - path: table4.csv
    name: Table 4
    metric: accuracy
    columns: {knn: knn, c45: c45, svm: svm, frbcs: frbcs, brbcs: brbcs, cbrbcs: cbrbcs}
  - path: table5.csv
    name: Table 5
    metric: rules
    columns: {brbcs: brbcs}
  - path: table5.csv
    name: Table 5
    metric: nominal_rules
    columns: {cbrbcs: cbrbcs}
  claims:
  - says: CBRBCS scores as in Table 4.
    check: figure
    methods: [cbrbcs]
    within: 2 se
    note: 'The gap is in the learning, not in the form: tuned by gradient descent,
      Gaussian rules reach 87% on these folds (bells, in the config sensitivity).'
  - says: BRBCS scores as in Table 4.
    check: figure
    methods: [brbcs]
    within: 2 se
  - says: FRBCS scores as in Table 4.
    check: figure
    methods: [frbcs]
    within: 2 se
  - says: K-NN, C4.5 and SVM score as in Table 4.
    check: figure
    methods: [knn, c45, svm]
    within: 2 se
  - {says: The six methods differ significantly., check: methods-differ, alpha: 0.05}
  - says: CBRBCS is significantly more accurate than FRBCS.
    check: significant
    methods: [cbrbcs]
    against: [frbcs]
    alpha: 0.05
  - says: CBRBCS's accuracy is similar to BRBCS's.
    check: similar
    methods: [cbrbcs]
    against: [brbcs]
    within: 2 se
  - says: CBRBCS does not differ significantly from K-NN, C4.5 or SVM.
    check: not-significant
    methods: [cbrbcs]
    against: [knn, c45, svm]
    alpha: 0.05
  - says: BRBCS is comparable with K-NN, C4.5 and SVM.
    check: similar
    methods: [brbcs]
    against: [knn, c45, svm]
    within: 2 se
  - says: CBRBCS has fewer rules than BRBCS on every data set.
    check: best
    methods: [cbrbcs]
    against: [brbcs]
    metric: rules
    over: each
    note: Counted in rules that can fire. Table 5's count is under nominal rules.
  - says: On eight named data sets it saves over 90% of the rules.
    check: best
    methods: [cbrbcs]
    against: [brbcs]
    metric: rules
    datasets: [australian, car, contraceptive, ionosphere, nursery, sonar, thyroid,
      vehicle]
    over: each
    by: 90%
  - says: BRBCS, with five sets a feature, has as many rules as in Table 5.
    check: figure
    methods: [brbcs]
    metric: rules
    over: most
    within: 10%
  - says: CBRBCS has as many rules as in Table 5.
    check: figure
    methods: [cbrbcs]
    metric: nominal_rules
    over: most
    within: 10%
  readings:
  - says: eq. 18 in full on tables of up to 140 rows
    use: {cbrbcs: leave-one-out}
  - says: a 0/1 column for each class
    use: {cbrbcs: one-hot}
  - says: unscaled features
    use: {cbrbcs: unscaled}
  - says: widths from a rule's own rows
    use: {cbrbcs: own-widths}
  - says: delta = 1
    use: {cbrbcs: delta-1}
  - says: beta = 1.2
    use: {cbrbcs: beta-1.2}
  - says: beta = 1.2 and a 0/1 column for each class
    use: {cbrbcs: one-hot-beta-1.2}
  - says: three sets on each feature
    use: {frbcs: frbcs-3, brbcs: brbcs-3}
  - says: three sets, the penalised certainty factor, and an unfired row counted as
      wrong
    use: {frbcs: frbcs-penalised}
  - says: SVM on z-scores
    use: {svm: svm-scaled}
  - says: categories as categories
    use: {knn: knn-nominal, c45: c45-nominal, svm: svm-nominal}
