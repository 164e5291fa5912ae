PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: setup demo lint quick test test-assistants lab

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[all,dev]"
	$(BIN)/python -m compileall -q lossless datasette_plugins
	touch $@

demo: setup
	$(BIN)/lossless demo $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy --platform linux

# For each small step: no browser, server, model, notebook or generated input.
quick: lint
	$(PYTEST) -m "not slow and not hypothesis" $(ARGS)

test: lint
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(PYTEST) $(ARGS)

# Installs the real assistants and chat apps, several GB, and runs them with no network.
# It needs Node.js 22.
ASSISTANTS ?= .venv/assistants
test-assistants: setup
	npm install --prefix $(ASSISTANTS) @anthropic-ai/claude-code @openai/codex @google/gemini-cli \
		opencode-ai @qwen-code/qwen-code @earendil-works/pi-coding-agent @github/copilot sillytavern
	npm install --prefix $(ASSISTANTS)/opencode-2 @opencode/cli
	$(PYTHON) -m venv $(ASSISTANTS)/open-webui
	$(ASSISTANTS)/open-webui/bin/pip install open-webui
	LOSSLESS_ASSISTANTS=$(abspath $(ASSISTANTS)) $(BIN)/pytest tests/assistants $(ARGS)

lab: setup
	$(BIN)/lossless lab notebooks $(ARGS)
