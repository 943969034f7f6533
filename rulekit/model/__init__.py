"""One fitted model: its file, predictions, explanations, validation, exports and page.

Start at `api.py`, which has `fit`, `load` and `Model`. `fitting.py` makes a `ModelFile`
(`file.py`), `FittedModel` pairs that with its predictor, and `applying.py` runs it over a table.
"""
