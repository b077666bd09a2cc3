PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint test-faults test-slurm test-install test-lowest bench validate evidence

run: .venv/.installed
	@$(BIN)/selcp run

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

test-faults: .venv/.dev
	$(BIN)/pytest -n 2 -m faults

test-slurm: .venv/.dev .venv-slurm/.installed
	$(BIN)/pytest -m slurm

test-install: .venv/.dev
	$(BIN)/pytest -n 2 -m install

test-lowest: .venv/.dev .venv-lowest/.installed
	$(BIN)/pytest -m lowest

bench: .venv/.dev
	$(BIN)/python benchmarks/run.py

validate: .venv/.dev
	$(BIN)/python validation/run.py
	$(BIN)/python validation/intervals.py 1000
	$(BIN)/python validation/monitoring.py
	$(BIN)/python validation/overlap.py

evidence: .venv/.installed
	$(BIN)/python evidence/prepare.py evidence/data evidence/prepared
	$(BIN)/selcp run evidence/all.yaml
	$(BIN)/python evidence/table.py
	$(BIN)/python evidence/recalibration.py

.venv/.installed: pyproject.toml
	@echo "Installing selcp and its libraries into .venv; this takes a minute or two, once."
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

# Apart, because the Slurm plugin slows every start of Snakemake and looks for a controller.
.venv-slurm/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-slurm
	.venv-slurm/bin/python -m pip install --quiet --editable '.[slurm]'
	touch $@

.venv-lowest/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python .ci/lowest.py > .venv-lowest/lowest.txt
	.venv-lowest/bin/python -m pip install --quiet --requirement .venv-lowest/lowest.txt --editable .
	touch $@
