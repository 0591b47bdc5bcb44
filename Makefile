PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs benchmarks

demo: $(VENV)/.core
	$(BIN)/mrf demo -o demo_output

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	rm -rf build/docs docs/reference
	$(BIN)/python -m sphinx --fail-on-warning --quiet docs build/docs
	@echo "Open build/docs/index.html"

benchmarks: $(VENV)/.benchmarks
	$(BIN)/python -m benchmarks --write $(if $(DATA),--data $(DATA))

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Each stamp file records that one set of dependencies is installed.
$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.docs $(VENV)/.benchmarks: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(subst .,,$(@F))]"
	touch $@
