PYTHON ?= python3
BIN := .venv/bin
EXTRAS := fit ocr parquet registry related rjieba semantic serve
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# Twice as many test processes as two cores, since many tests wait for a server.
JOBS ?= 4
IN_PARALLEL = --numprocesses $(JOBS) --dist worksteal

.PHONY: demo quick test test-all test-lowest lint bench soak pins

demo: .venv/has-base
	@$(BIN)/streamdedup scan examples/feed.jsonl
	@printf '\nWith three more articles, as threads:\n' >&2
	@$(BIN)/streamdedup scan examples/feed.jsonl examples/other_reports.jsonl --threads

test: .venv/has-dev
	$(BIN)/python -m tests.rig.programs redis-server java kafka chromium tesseract \
		prometheus promtool docker-compose
	$(BIN)/python -m compileall -q streamdedup  # tests start it hundreds of times
	$(BIN)/pytest -q $(IN_PARALLEL) -m 'not extended' $(ARGS)

# A file stays in the same process, so that only one Kafka cluster runs.
test-all: test .venv/has-semantic
	$(BIN)/python -m tests.rig.programs
	$(BIN)/pytest -q --numprocesses 2 --dist loadfile -m extended $(ARGS)

quick: .venv/has-dev
	$(BIN)/python -m tests.rig.programs redis-server tesseract
	$(BIN)/pytest -q $(IN_PARALLEL) -m 'not slow'

# The tests again, on the lowest version of each dependency that pyproject.toml admits.
test-lowest: .venv/has-dev
	$(BIN)/python -m tests.rig.programs
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear .tools/lowest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct $(addprefix --extra=,$(EXTRAS)) \
		pyproject.toml --output-file .tools/lowest/pins.txt
	$(BIN)/uv pip install --quiet --python .tools/lowest --constraint .tools/lowest/pins.txt \
		--editable '.[dev]'
	.tools/lowest/bin/pytest -q $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# make bench FEED=articles.jsonl.gz
bench: .venv/has-dev .venv/has-bench
	$(BIN)/python -m tests.rig.programs redis-server java kafka
	$(BIN)/python -m benchmarks.speed $(FEED) $(ARGS)

soak: .venv/has-dev
	$(BIN)/python -m tests.rig.programs redis-server java kafka
	$(BIN)/python -m benchmarks.soak $(ARGS)

pins: .venv/has-base
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 \
		--no-annotate --no-header pyproject.toml --output-file constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

# PyTorch is several gigabytes, which uv unpacks much faster than pip.
.venv/has-semantic: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --editable '.[semantic]'
	@touch $@

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[$*]'
	@touch $@
