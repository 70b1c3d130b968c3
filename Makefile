# Needs Python 3.11 or later. Everything else is installed into .venv, from pinned versions.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test test-paper test-release lint bench lock

run: .venv/.installed
	$(BIN)/fhcr-dask submit grid.toml

install: .venv/.installed

test: .venv/.ready
	$(BIN)/pytest -n 2 --dist loadgroup

test-paper: .venv/.ready
	$(BIN)/pytest -m paper

test-release: .venv/.ready
	$(BIN)/pytest -m release -n 2

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.ready
	$(BIN)/python -m bench $(ONLY)

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: .venv/.ready
	$(LOCK) --extra communities --output-file requirements.txt
	$(LOCK) --all-extras --group dev --constraint requirements.txt --output-file requirements-dev.txt
	$(LOCK) --group operator --constraint requirements-dev.txt --output-file k8s/requirements-test.txt

.venv/.installed: pyproject.toml requirements.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "fhcr-dask needs Python 3.11 or later.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.txt --editable .
	touch $@

.venv/.ready: .venv/.installed requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --requirement requirements-dev.txt
	touch $@

-include k8s/cluster.mk
