PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP ?= $(BIN)/python -m pip
# Processes that share the tests; with 0, pytest runs them itself.
WORKERS ?= 2

.PHONY: install demo test lint docs wheel bench

install: .venv/installed

.venv/created: .python-version
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/installed: .venv/created setup.cfg pyproject.toml
	$(PIP) install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(PIP) install --quiet --editable '.[$*]'
	touch $@

demo: install
	$(BIN)/tfdegen demo --workdir=runs/demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses=$(WORKERS) --dist=loadfile --durations=15

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed-dev
	$(BIN)/python -m tools.reference docs/reference

# Installed apart from the checkout, but on the dependencies that .venv already has.
wheel: install
	rm -rf build dist
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/python tests/check_wheel.py dist/*.whl

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks
