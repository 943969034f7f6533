# Sets of classes, rejection and unseen classes. docs/guide/uncertainty.md reads the result.
name: uncertainty
description: How well belief rules, fuzzy-rough neighbours and a random forest say that they do not know.
datasets: [iris, wine, glass, vehicle, balance, dermatology, cleveland]
sets: utility
methods:
  - cbrbcs
  - brbcs
  - cbrbcs-refined
  - frnn-frs
  - frnn-owa
  - frnn-vqrs
  - {method: sklearn.ensemble.RandomForestClassifier, name: forest}
  # Each theory's own rule, on its own bounds.
  - {method: cbrbcs, name: cbrbcs-dominance, sets: dominance}
  - {method: brbcs, name: brbcs-dominance, sets: dominance}
  - {method: frnn-frs, name: frnn-frs-dominance, sets: dominance}
  - {method: frnn-owa, name: frnn-owa-dominance, sets: dominance}
  - {method: frnn-vqrs, name: frnn-vqrs-dominance, sets: dominance}
vary: {unseen_classes: [0, 1]}
cv: {folds: 5, seed: 0}
metric: u65
control: forest
