PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lab

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[all,dev]"
	$(BIN)/python -m compileall -q lossless datasette_plugins
	touch $@

demo: setup
	$(BIN)/lossless demo $(ARGS)

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest $(ARGS)

lab: setup
	$(BIN)/lossless lab notebooks $(ARGS)
