# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: frontier
task: classification
description: rulekit's own rule learners, beside the usual baselines and a random
  forest.
datasets:
- australian
- car
- contraceptive
- ecoli
- hepatitis
- iris
- lymphography
- {name: olitos, optional: true}
- {name: phoneme, optional: true}
- sonar
- {name: thyroid, optional: true}
- vowel
- wine
- zoo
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
- method: cbrbcs-refined
  name: refined-12x4
  params: {max_rules: 12, max_conditions: 4}
- method: cbrbcs-refined
  name: refined-6x3
  params: {max_rules: 6, max_conditions: 3}
- {method: sklearn.ensemble.RandomForestClassifier, name: forest}
- scorecard
- rule-list
- ripper
- furia
- farc-hd
- cart
- c45
- method: hlem2
  name: hlem2-compact
  params: {variant: compact}
control: cbrbcs-refined
