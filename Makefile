# Each target makes its own environment, with the first Python that can: CPython 3.11 to 3.14, with
# its GIL and with venv. The libraries have no wheels for the others.
CAN_INSTALL = import ensurepip, sys; assert (3, 11) <= sys.version_info < (3, 15) \
	and sys.implementation.name == "cpython" and "t" not in sys.abiflags
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(CAN_INSTALL)' 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN = $(VENV)/bin
CLIENT = clients/python
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# More workers than cores, since tests also wait. A file's tests share its servers.
WORKERS ?= $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1)))
PYTEST = $(BIN)/python -m pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist loadfile
# Tests start many processes, and each would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all lint chaos bench constraints

run: $(VENV)/.run
	@exec $(BIN)/counterseal serve --demo $(ARGS)

test: $(VENV)/.dev
	$(PYTEST) -m 'not extended' $(ARGS)

test-all: $(VENV)/.dev
	$(PYTEST) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=$(CLIENT) $(BIN)/mypy --config-file $(CLIENT)/pyproject.toml --cache-dir .mypy_cache/client
	$(BIN)/lint-imports

chaos: $(VENV)/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks.gateway $(ARGS)

# Trains the scanner again. CLONES names a folder of OWNER/NAME clones to use instead of GitHub.
.PHONY: weights
weights:
	$(PYTHON) -m venv build/weights/env
	build/weights/env/bin/pip install --quiet --disable-pip-version-check \
		-r benchmarks/scanner_training/requirements.txt
	build/weights/env/bin/python -m benchmarks.scanner_training.inputs build/weights \
		$(if $(CLONES),--clones "$(CLONES)")
	PYTHONHASHSEED=0 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		build/weights/env/bin/python benchmarks/scanner_training/train.py build/weights/servers/*

# Pins the newest versions that pyproject.toml allows.
constraints:
	rm -rf build/pins
	$(PYTHON) -m venv build/pins
	build/pins/bin/pip install --quiet --disable-pip-version-check -e '.[dev,otel]' -e $(CLIENT)
	build/pins/bin/pip freeze --exclude-editable > constraints.txt
	rm -rf build/pins

$(BIN)/pip:
	$(if $(PYTHON),,$(error Python 3.11 to 3.14 with venv was not found; name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV). This takes a minute, once."
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml $(CLIENT)/pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into $(VENV), with the tools for development."
	$(INSTALL) -e '.[dev,otel]' -e $(CLIENT)
	@touch $@ $(VENV)/.run
