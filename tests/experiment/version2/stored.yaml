format_version: 2
datasets: [{dataset: iris, name: flowers, positive: Iris-virginica}]
methods:
  - sklearn.naive_bayes.GaussianNB
  - {method: sklearn.tree.DecisionTreeClassifier, params: {max_depth: 2}, size: "own.py:leaves"}
cv: {folds: 2}
vary: {class_noise: [0, 0.3]}
miss_cost: 4
metrics: [{function: "own.py:errors", lower_is_better: true}]
