# The folds and the first six methods are those of table4.yaml. This study chooses no default.
name: sensitivity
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
  - {name: thyroid, optional: true}  # not bundled: taken from RULEKIT_DATA or from UCI
  - vehicle
  - vowel
  - wine
  - yeast
  - zoo
categories: positions
methods:
  - knn
  - c45
  - {method: svm, params: {scale: false}}
  - frbcs
  - brbcs
  - {method: cbrbcs, params: {class_coding: integer}}
  # Not the paper's method: Gaussian rules like its own, tuned by gradient descent.
  - {method: cbrbcs-refined, name: bells, params: {variant: bells}}
  # For the readings.
  - {method: cbrbcs, name: leave-one-out, params: {class_coding: integer, leave_one_out: 140}}
  - {method: cbrbcs, name: one-hot}
  - {method: cbrbcs, name: unscaled, params: {class_coding: integer, scale: false}}
  - {method: cbrbcs, name: own-widths, params: {class_coding: integer, widths: members}}
  - {method: cbrbcs, name: delta-1, params: {class_coding: integer, delta: 1}}
  - {method: cbrbcs, name: beta-1.2, params: {class_coding: integer, beta: 1.2}}
  - {method: cbrbcs, name: one-hot-beta-1.2, params: {beta: 1.2}}
  - {method: frbcs, name: frbcs-3, params: {n_sets: 3}}
  - {method: frbcs, name: frbcs-penalised, params: {n_sets: 3, certainty: penalised, unfired: wrong}}
  - {method: brbcs, name: brbcs-3, params: {n_sets: 3}}
  - {method: svm, name: svm-scaled}
  - {method: knn, name: knn-nominal, categories: nominal}
  - {method: c45, name: c45-nominal, categories: nominal}
  - {method: svm, name: svm-nominal, params: {scale: false}, categories: nominal}
cv: {folds: 10, repeats: 1, seed: 0}
control: cbrbcs
published:
  claims_of: table4
  readings:
    - {says: eq. 18 in full on tables of up to 140 rows, use: {cbrbcs: leave-one-out}}
    - {says: a 0/1 column for each class, use: {cbrbcs: one-hot}}
    - {says: unscaled features, use: {cbrbcs: unscaled}}
    - {says: widths from a rule's own rows, use: {cbrbcs: own-widths}}
    - {says: delta = 1, use: {cbrbcs: delta-1}}
    - {says: beta = 1.2, use: {cbrbcs: beta-1.2}}
    # One step from rulekit's default.
    - {says: beta = 1.2 and a 0/1 column for each class, use: {cbrbcs: one-hot-beta-1.2}}
    - {says: three sets on each feature, use: {frbcs: frbcs-3, brbcs: brbcs-3}}
    - says: three sets, the penalised certainty factor, and an unfired row counted as wrong
      use: {frbcs: frbcs-penalised}
    - {says: SVM on z-scores, use: {svm: svm-scaled}}
    - says: categories as categories
      use: {knn: knn-nominal, c45: c45-nominal, svm: svm-nominal}
