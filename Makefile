# Every target sets up what it needs in .venv, from the versions in constraints.txt.
PYTHON ?= python3
ARGS ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: experiments replicate quick verify test test-slow lint docs bench notebook notebook-outputs

experiments: .venv/base
	$(BIN)/bandit-lab experiment=all $(ARGS)

# The ledger marks as unsettled each verdict that these other seeds change.
replicate: .venv/base
	$(BIN)/bandit-lab experiment=all first_seed=4000000 out=runs/replication
	cp runs/replication/checks.csv results/replication.csv
	$(BIN)/bandit-lab experiment=all

quick: .venv/base
	$(BIN)/bandit-lab experiment=all 'studies=[bad_ideas,deep_tails,ectr,upworthy]' size=quick $(ARGS)

verify: .venv/base
	$(BIN)/bandit-lab experiment=all verify=true $(ARGS)

test: .venv/test .venv/dask .venv/vw-if-built
	$(PYTEST) -m 'not slow' $(ARGS)

test-slow: .venv/test .venv/dask .venv/docs .venv/vw-if-built
	$(PYTEST) -m slow $(ARGS)

lint: .venv/lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/docs
	$(BIN)/python -m manual.reference
	$(BIN)/python -m mkdocs build --strict $(ARGS)
	@echo "Open site/index.html in a browser."

bench: .venv/bench
	$(BIN)/python -m benchmarks $(ARGS)

notebook: .venv/notebook
	$(BIN)/jupyter lab notebooks

notebook-outputs: .venv/notebook
	PATH="$(CURDIR)/$(BIN):$$PATH" jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

.venv/base: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

.venv/test .venv/dask .venv/lint .venv/docs .venv/bench .venv/notebook: .venv/base
	$(INSTALL) --editable '.[$(@F)]'
	@touch $@

.venv/vw-if-built: .venv/base
	$(INSTALL) --only-binary vowpalwabbit vowpalwabbit || echo "Vowpal Wabbit has no wheel for this Python, so its tests are skipped."
	@touch $@
