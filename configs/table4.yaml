# Tables 4 and 5 of Jiao, Geng and Pan (2019), with the settings of their Table 3.
name: table4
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
  - {name: thyroid, optional: true}  # not bundled: taken from RULEKIT_DATA or from UCI
  - vehicle
  - vowel
  - wine
  - yeast
  - zoo
# The paper takes each feature as one number, and has no word on categories.
categories: positions
methods:
  - knn
  - c45
  # The paper's SVM column fits unscaled features. rulekit's default, z-scores, scores higher.
  - {method: svm, params: {scale: false}}
  - frbcs
  - brbcs
  # Eq. 6 joins the class to the features as one number.
  - {method: cbrbcs, params: {class_coding: integer}}
cv: {folds: 10, repeats: 1, seed: 0}
control: cbrbcs
# One rule sets every tolerance: two binomial standard errors for an accuracy, 10% for a count.
published:
  paper: Jiao, Geng and Pan (2019)
  methods: [knn, c45, svm, frbcs, brbcs, cbrbcs]
  note: >-
    Eq. 18 as printed takes hours, so its error is taken on the training rows. The config
    sensitivity measures that and other readings of the paper.
  tables:
    - {path: table4.csv, name: Table 4}
    - {path: table5.csv, name: Table 5, metric: rules, columns: {brbcs: brbcs}}
    - {path: table5.csv, name: Table 5, metric: nominal_rules, columns: {cbrbcs: cbrbcs}}
  claims:
    - says: CBRBCS scores as in Table 4.
      check: figure
      methods: cbrbcs
      within: 2 se
      note: >-
        The gap is in the learning, not in the form: tuned by gradient descent, Gaussian rules
        reach 87% on these folds (bells, in the config sensitivity).
    - {says: BRBCS scores as in Table 4., check: figure, methods: brbcs, within: 2 se}
    - {says: FRBCS scores as in Table 4., check: figure, methods: frbcs, within: 2 se}
    - says: K-NN, C4.5 and SVM score as in Table 4.
      check: figure
      methods: [knn, c45, svm]
      within: 2 se
    - {says: The six methods differ significantly., check: methods-differ, alpha: 0.05}
    - says: CBRBCS is significantly more accurate than FRBCS.
      check: significant
      methods: cbrbcs
      against: frbcs
      alpha: 0.05
    - says: CBRBCS's accuracy is similar to BRBCS's.
      check: similar
      methods: cbrbcs
      against: brbcs
      within: 2 se
    - says: CBRBCS does not differ significantly from K-NN, C4.5 or SVM.
      check: not-significant
      methods: cbrbcs
      against: [knn, c45, svm]
      alpha: 0.05
    - says: BRBCS is comparable with K-NN, C4.5 and SVM.
      check: similar
      methods: brbcs
      against: [knn, c45, svm]
      within: 2 se
    - says: CBRBCS has fewer rules than BRBCS on every data set.
      check: best
      methods: cbrbcs
      against: brbcs
      metric: rules
      over: each
      note: Counted in rules that can fire. Table 5's count is under nominal rules.
    - says: On eight named data sets it saves over 90% of the rules.
      check: best
      methods: cbrbcs
      against: brbcs
      metric: rules
      by: 90%
      datasets: [australian, car, contraceptive, ionosphere, nursery, sonar, thyroid, vehicle]
      over: each
    - says: BRBCS, with five sets a feature, has as many rules as in Table 5.
      check: figure
      methods: brbcs
      metric: rules
      within: 10%
      over: most
    - says: CBRBCS has as many rules as in Table 5.
      check: figure
      methods: cbrbcs
      metric: nominal_rules
      within: 10%
      over: most
