# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: uncertainty
task: classification
description: How well belief rules, fuzzy-rough neighbours and a random forest say
  that they do not know.
datasets:
- iris
- wine
- glass
- vehicle
- balance
- dermatology
- cleveland
methods:
- cbrbcs
- brbcs
- cbrbcs-refined
- frnn-frs
- frnn-owa
- frnn-vqrs
- {method: sklearn.ensemble.RandomForestClassifier, name: forest}
- {method: cbrbcs, name: cbrbcs-dominance, sets: dominance}
- {method: brbcs, name: brbcs-dominance, sets: dominance}
- {method: frnn-frs, name: frnn-frs-dominance, sets: dominance}
- {method: frnn-owa, name: frnn-owa-dominance, sets: dominance}
- {method: frnn-vqrs, name: frnn-vqrs-dominance, sets: dominance}
cv: {folds: 5}
control: forest
vary:
  unseen_classes: [0, 1]
metric: u65
sets: utility
