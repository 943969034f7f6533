# Accuracy against model size. `python -m benchmarks.frontier` adds three other rule learners.
name: frontier
description: rulekit's own rule learners, beside the usual baselines and a random forest.
datasets:
  # The check half: the defaults of cbrbcs-refined were not chosen on these.
  - australian
  - car
  - contraceptive
  - ecoli
  - hepatitis
  - iris
  - lymphography
  - {name: olitos, optional: true}  # not bundled: taken from RULEKIT_DATA
  - {name: phoneme, optional: true}
  - sonar
  - {name: thyroid, optional: true}
  - vowel
  - wine
  - zoo
  # These took part in choosing them.
  - balance
  - cleveland
  - dermatology
  - glass
  - heart
  - ionosphere
  - letter-dgoq
  - nursery
  - page-blocks
  - tae
  - vehicle
  - yeast
methods:
  - cbrbcs-refined
  - {method: cbrbcs-refined, name: refined-12x4, params: {max_rules: 12, max_conditions: 4}}
  - {method: cbrbcs-refined, name: refined-6x3, params: {max_rules: 6, max_conditions: 3}}
  - {method: sklearn.ensemble.RandomForestClassifier, name: forest}
  - scorecard
  - rule-list
  - ripper
  - furia
  - farc-hd
  - cart
  - c45
  - {method: hlem2, name: hlem2-compact, params: {variant: compact}}
cv: {folds: 10, repeats: 1, seed: 0}
control: cbrbcs-refined
