# Every target sets up .venv first, if need be.
PYTHON ?= python3
BIN := .venv/bin
EXPERIMENTS := table4 sensitivity synthetic hlem2 restrictions forecasting frnn frontier baselines noise reducts uncertainty

.PHONY: $(EXPERIMENTS) install reproduce test test-oldest lint
.NOTPARALLEL:

$(EXPERIMENTS): .venv/.installed
	$(BIN)/rulekit run configs/$@.yaml
	$(BIN)/rulekit stats results/$@

install: .venv/.installed

reproduce: $(EXPERIMENTS)
	$(BIN)/rulekit report results
	$(BIN)/python -m benchmarks.frontier
	$(BIN)/python -m scripts.update_docs

test: .venv/.installed-dev
	$(BIN)/pytest -q -n auto

# On exactly the lower bounds of pyproject.toml.
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet uv
	.venv-oldest/bin/uv pip install --quiet --python .venv-oldest --resolution lowest-direct \
		--editable '.[dev]'
	.venv-oldest/bin/pytest -q -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed
