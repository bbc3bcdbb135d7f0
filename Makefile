PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test test-processes test-faults test-models test-js test-browsers types lint lint-web

# PHOTOS reaches the shell as a variable, so that spaces and quotes in it stay part of the name.
run: $(VENV)/.run
	@$(BIN)/eyeful serve $${PHOTOS:+"$$PHOTOS"} $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-processes: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m processes $(ARGS)

test-faults: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m faults $(ARGS)

test-models: $(VENV)/.reference
	$(BIN)/pytest -m models $(ARGS)

test-js: $(VENV)/.dev clients/js/node_modules/.installed
	$(BIN)/pytest -m js $(ARGS)

test-browsers: $(VENV)/.dev
	$(BIN)/pytest -m browsers tests/webdriver $(ARGS)

types: $(VENV)/.run clients/js/node_modules/.installed
	$(BIN)/python clients/js/generate.py

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-web:
	npx --yes @biomejs/biome@2.3 ci --error-on-warnings

clients/js/node_modules/.installed: clients/js/package.json
	cd clients/js && npm install --ignore-scripts --no-audit --no-fund
	@touch $@

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Eyeful needs Python 3.11 to 3.14; name one with PYTHON=")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.run: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --editable '.[dev]'
	@touch $@ $(VENV)/.run

$(VENV)/.reference: pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install --editable '.[dev,reference]'
	@touch $@ $(VENV)/.dev $(VENV)/.run
