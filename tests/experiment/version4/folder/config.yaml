# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: stored
task: classification
datasets:
- path: ../visits.csv
  ignore: [day]
  order:
    ward: [north, south, east]
methods:
- c45
- {method: c45, name: c45-nominal, categories: nominal}
- inputs/own.py:Bayes
categories: positions
cv: {folds: 2}
keep: [predictions, models]
