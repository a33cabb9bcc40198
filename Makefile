# Each target first builds its own environment in .venv. In one that is already set up, pass VENV=$CONDA_PREFIX.
PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.affectlib-installed
export PATH := $(abspath $(BIN)):$(PATH)
# Python compiles the few modules that we use as it meets them. pip would take a minute to compile them all.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile

.PHONY: book test data lab lint site-test lab-test benchmarks

book: $(READY)
	$(BIN)/python -m book.build $(BOOK_OPTIONS)

# A thread for each worker, since thread pools that share cores mostly wait for each other.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -m "not site and not lab" \
		--numprocesses auto --maxprocesses 4 --dist worksteal

data: $(READY)
	$(BIN)/affectlib data

# From the root, so that the chapters' links to the reference pages lead somewhere.
lab: $(READY)
	$(BIN)/python -m book.lab $(LAB_OPTIONS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Needs `make book` first, and Chromium or Chrome on the PATH.
site-test: $(READY)
	$(BIN)/python -m pytest -m site

# Needs Chromium or Chrome on the PATH.
lab-test: $(READY)
	$(BIN)/python -m pytest -m lab

# Needs Flickr-LDL. The GPU check is apart: python -m benchmarks.gpu
benchmarks: $(READY)
	$(INSTALL) --editable ".[benchmarks]"
	for name in extraction growth low_level admixture hybrid learners adapting reliability ratings matching scale; do $(BIN)/python -m benchmarks.$$name || exit; done

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[dev]"
	touch $@
