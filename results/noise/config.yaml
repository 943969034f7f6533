# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: noise
task: classification
description: How rule learners, a tree and nearest neighbours bear up under wrong
  training labels.
datasets:
- iris
- wine
- heart
- glass
- ecoli
- hepatitis
- lymphography
- zoo
methods:
- cbrbcs-refined
- frbcs
- mlem2
- c45
- frnn-owa
- method: knn
  name: 1-nn
  params: {k: 1}
cv: {folds: 5}
control: cbrbcs-refined
vary:
  class_noise: [0.0, 0.1, 0.2, 0.3]
