PYTHON ?= python3
STUDY ?= quick
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

export WANDB_ERROR_REPORTING := false

.PHONY: run test lint kernels pytest test-slow gpu

run: .venv/.installed
	@$(BIN)/hideseek run "$(STUDY)"

test: lint pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# Fills Warp's and Numba's caches, so that the tests' processes do not each compile the same kernels.
kernels: .venv/.installed
	$(BIN)/hideseek bench simulation --seconds 0 --worlds 1 >/dev/null

pytest: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

test-slow: .venv/.installed-dev
	$(BIN)/pytest -q -m slow

# On a machine with a GPU: checks it, times it, then trains on it.
gpu: .venv/.installed-dev
	$(BIN)/pytest -q -k cuda
	$(BIN)/hideseek bench gpu
	$(BIN)/hideseek run emergence --set device=cuda

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) ".[dev]"
	@touch $@
