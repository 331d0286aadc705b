PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint installs benchmarks

example: .venv/ready
	@mkdir -p example
	$(BIN)/morula example example/survey.csv --survey --force
	$(BIN)/morula cluster example/survey.csv --describe Recommends -o example/labelled.csv \
		--report example/segments.html --tables example/tables.xlsx --model example/segments.morula
	$(BIN)/morula export example/segments.morula --table answers -o example/segments.sql

test: lint
	scripts/install_programs.sh
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

installs: .venv/ready-dev
	$(BIN)/python scripts/check_installs.py

benchmarks: .venv/ready-peers
	$(BIN)/python -m benchmarks.speed docs/speed.md
	$(BIN)/python -m benchmarks.quality docs/quality.md
	$(BIN)/python -m benchmarks.papers docs/papers.md

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q $(PIP_FLAGS) -e .
	@touch $@

.venv/ready-%: .venv/ready
	$(BIN)/python -m pip install -q $(PIP_FLAGS) -e ".[$*]"
	@touch $@
