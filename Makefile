# Every target sets up what it needs. Paths are relative, so the checkout's own may hold spaces.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate
# The widest set is resolved first and binds the others, so that all of them fit in one environment.
SUBSET := $(COMPILE) pyproject.toml --constraints requirements/bench.txt

.PHONY: run demo test lint floors bench calibrate lock

run: .venv/examples.stamp .venv/project.stamp
	$(BIN)/trialbook serve $(ARGS)

demo: .venv/examples.stamp .venv/project.stamp
	$(BIN)/trialbook demo $(ARGS)

test: .venv/dev.stamp .venv/project.stamp
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: .venv/dev.stamp .venv/project.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The demo on the oldest release of each dependency that pyproject.toml allows, installed as a user would.
floors: .venv/uv.stamp
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors/bin/python --resolution lowest-direct --reinstall-package trialbook .
	.venv/floors/bin/trialbook --help >/dev/null
	.venv/floors/bin/trialbook demo

bench: .venv/bench.stamp .venv/project.stamp
	$(BIN)/python -m benchmarks.speed $(ARGS)

calibrate: .venv/dev.stamp .venv/project.stamp
	$(BIN)/python -m benchmarks.calibration $(ARGS)

# Keeps the versions already locked; ARGS=--upgrade moves them on.
lock: .venv/uv.stamp
	echo uv | $(COMPILE) - $(ARGS) -o requirements/uv.txt
	$(COMPILE) pyproject.toml --all-extras --group bench $(ARGS) -o requirements/bench.txt
	$(SUBSET) --all-extras --group dev -o requirements/dev.txt
	$(SUBSET) --group examples -o requirements/examples.txt
	$(SUBSET) -o requirements/runtime.txt

.venv/uv.stamp: requirements/uv.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("trialbook needs Python 3.11 or later: name one with PYTHON=")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes -r $<
	touch $@

.venv/project.stamp: pyproject.toml .venv/uv.stamp
	$(INSTALL) --no-deps --editable .
	touch $@

.venv/%.stamp: requirements/%.txt .venv/uv.stamp
	$(INSTALL) --require-hashes -r $<
	touch $@
