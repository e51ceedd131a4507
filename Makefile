# Each target makes its own environment; only Python 3.11 or later is needed.
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$name && break; done)
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint chaos bench constraints

run: $(VENV)/.run
	@exec $(BIN)/counterseal serve --demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.gateway $(ARGS)

# Pins the newest versions that pyproject.toml allows.
constraints:
	rm -rf build/pins
	$(PYTHON) -m venv build/pins
	build/pins/bin/pip install --quiet --disable-pip-version-check -e '.[dev,otel]'
	build/pins/bin/pip freeze --exclude-editable > constraints.txt
	rm -rf build/pins

$(BIN)/pip:
	$(if $(PYTHON),,$(error Python 3.11 or later was not found; name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV). This takes a minute, once."
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV), with the tools for development."
	$(INSTALL) -e '.[dev,otel]'
	@touch $@ $(VENV)/.run
