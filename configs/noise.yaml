# A class noise study: that share of the training labels is replaced, and test labels stay true.
name: noise
description: How rule learners, a tree and nearest neighbours bear up under wrong training labels.
datasets: [iris, wine, heart, glass, ecoli, hepatitis, lymphography, zoo]
methods:
  - cbrbcs-refined
  - frbcs
  - mlem2
  - c45
  - frnn-owa
  - {method: knn, name: 1-nn, params: {k: 1}}
vary: {class_noise: [0, 0.1, 0.2, 0.3]}
cv: {folds: 5, seed: 0}
control: cbrbcs-refined
