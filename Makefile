PYTHON ?= python3
UV := $(shell command -v uv || echo .tools/bin/uv)
BIN := .venv/bin
export UV

# Tests start the command hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install install-dev demo lint test test-llm test-freqtrade test-nautilus chaos bench

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

install: | $(UV)
	$(UV) sync --quiet --python $(PYTHON) --inexact --no-dev

install-dev: | $(UV)
	$(UV) sync --quiet --python $(PYTHON) --inexact --all-extras
	$(UV) pip install --quiet --python $(BIN)/python --editable client

demo: install
	$(BIN)/hotstove demo

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy client/hotstove_client
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile

test-llm: install-dev
	bash tests/llm/run

test-freqtrade: install-dev
	bash tests/freqtrade/run

test-nautilus: install-dev
	bash tests/nautilus/run -rP

chaos: install-dev
	$(BIN)/python tests/chaos/run.py $(ARGS)

bench: install-dev
	bash benchmarks/run $(ARGS)
