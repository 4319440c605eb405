PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint bench pins

demo: .venv/has-base
	@$(BIN)/streamdedup scan examples/feed.jsonl

test: .venv/has-dev
	$(BIN)/python -m tests.programs
	$(BIN)/pytest -q

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# make bench FEED=articles.jsonl.gz
bench: .venv/has-dev .venv/has-bench
	$(BIN)/python -m tests.programs redis-server
	$(BIN)/python -m benchmarks.speed $(FEED) $(ARGS)

pins: .venv/has-base
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header pyproject.toml --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
