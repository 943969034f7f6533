# An experiment for `rulekit run`. Finished jobs are stored, so edit this and run it again.
format_version: 4

datasets:  # `rulekit datasets` lists the names
  - iris
  - wine
  - heart
  # - {dataset: glass, name: Glass}  # `name` is what tables and figures show
  # - {path: my-table.csv, target: outcome}  # relative to this file
  # - openml:61

methods:  # `rulekit methods` lists them, and `rulekit methods NAME` their parameters
  - c45
  - lem2
  - {method: lem2, steps: [quickreduct]}  # steps are fitted on the training rows alone
  - {method: knn, name: K-NN, tune: {k: [1, 3, 5]}}  # picked by inner cross-validation
  # - {method: frnn-vqrs, sweep: {k: [5, 10, 20]}}  # every value is reported
  # - {method: sklearn.ensemble.RandomForestClassifier, name: forest, params: {n_estimators: 50}}
  # - mine.py:MyClassifier  # a class in a file beside this one

cv: {folds: 10, repeats: 1, seed: 0}
control: c45  # the others are tested against this one
# metric: balanced_accuracy  # printed, tested and tuned for; all others are written too
# time_limit: 600  # seconds for one job
# keep: [models, predictions, splits]
