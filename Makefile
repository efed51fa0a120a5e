PYTHON ?= python3
HOST ?= 127.0.0.1
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# More would only queue for the lock that keeps a timing alone on the CPU.
IN_PARALLEL := -n 2 --dist worksteal
CUDA_HOME ?= /usr/local/cuda
NVCC := $(firstword $(wildcard $(CUDA_HOME)/bin/nvcc) $(shell command -v nvcc))

.PHONY: run install install-cuda install-dev test test-long test-wheel gpu-check lint

run: install
	@exec $(BIN)/kernelhub serve --host $(HOST) --port $(PORT)

install: .venv/installed
	@if [ -n "$(NVCC)" ] && [ ! -e .venv/installed-cuda ] && nvidia-smi -L >/dev/null 2>&1; then \
		$(MAKE) --no-print-directory install-cuda || \
		echo "pycuda did not build, so CUDA is off. See docs/devices.md, then: make install-cuda"; \
	fi

# The bindings must be of the toolkit's major version to find its NVRTC.
install-cuda: .venv/installed
	PATH="$(dir $(NVCC)):$$PATH" $(PIP) -e '.[cuda]' \
		"cuda-bindings==$$($(NVCC) --version | sed -n 's/.*release \([0-9]*\).*/\1/p').*"
	@touch .venv/installed-cuda

install-dev: .venv/installed-dev

test: install-dev
	$(BIN)/pytest $(IN_PARALLEL)

test-long: install-dev
	$(BIN)/pytest $(IN_PARALLEL) -m long
	$(BIN)/python -m tests.support.servers $(BIN)/pytest $(IN_PARALLEL) tests/hub tests/compare tests/browser

test-wheel: install-dev
	$(BIN)/pytest -m long tests/end_to_end/test_wheel.py

gpu-check: install
	$(BIN)/python -m benchmarks.gpu_check $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "KernelHub needs Python 3.11 or later; name one with PYTHON=")'
	@echo "Installing into .venv; this takes a minute or two."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) -r requirements.txt -e .
	@$(BIN)/python -m compileall -q kernelhub  # A sandboxed child cannot cache its own bytecode.
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	@$(PIP) -r requirements-dev.txt
	@touch $@
