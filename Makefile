PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-browser audit bench crashes install

demo: $(READY)
	$(BIN)/autograder demo demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/autograder build --check
	$(BIN)/pytest -q -n auto --dist loadfile

audit: $(READY)
	$(BIN)/autograder audit

# Needs Chromium on the PATH.
test-browser: $(READY)
	$(BIN)/pytest -q -m browser

bench: $(READY)
	$(BIN)/python -m benchmarks.speed

crashes: $(READY)
	$(BIN)/python -m benchmarks.crashes

install: $(READY)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation -e .
	touch $@
