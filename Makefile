PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test bounds lint docs benchmarks

demo: $(VENV)/.core
	$(BIN)/mrf demo -o demo_output

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

# Kernels have no bounds checks, so this runs their tests with Numba's switched on. It needs a cache
# of its own, since Numba would load the unchecked code from the usual one.
bounds: $(VENV)/.test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds_cache $(BIN)/python -m pytest \
		tests/test_mrf/test_accuracy.py tests/test_mrf/test_sweeps.py -k "well_formed or threads"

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
