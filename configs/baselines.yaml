# The papers' rule learners and rulekit's own, beside those that reviewers ask for.
name: baselines
description: Twelve rule learners at their defaults, on the data sets of Table 4.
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
methods:
  # The papers'.
  - cbrbcs
  - brbcs
  - hlem2
  - lem2
  - effective-restrictions
  # rulekit's own.
  - scorecard
  - rule-list
  - cbrbcs-refined
  # The usual baselines.
  - ripper
  - furia
  - farc-hd
  - cart
cv: {folds: 10, repeats: 1, seed: 0}
control: furia
