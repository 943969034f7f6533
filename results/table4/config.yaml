# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: table4
task: classification
description: Is CBRBCS as accurate as five rivals, from far fewer rules?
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
categories: positions
control: cbrbcs
published:
  paper: Jiao, Geng and Pan (2019)
  note: Eq. 18 as printed takes hours, so its error is taken on the training rows.
    The config sensitivity measures that and other readings of the paper.
  methods: [knn, c45, svm, frbcs, brbcs, cbrbcs]
  tables:
  - {path: table4.csv, name: Table 4}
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
