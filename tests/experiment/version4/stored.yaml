format_version: 4
datasets: [{path: visits.csv, ignore: day, order: {ward: [north, south, east]}}]
categories: positions
methods:
  - c45
  - {method: c45, name: c45-nominal, categories: nominal}
  - own.py:Bayes
cv: {folds: 2}
keep: [predictions, models]
