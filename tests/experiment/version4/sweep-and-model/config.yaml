# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: s
task: classification
datasets:
- iris
methods:
- {method: inputs/expert.json, latex: $E_0$}
- method: frnn-vqrs
  sweep:
    k: [1, 9]
    aggregation: [product, lukasiewicz]
cv: {folds: 2}
