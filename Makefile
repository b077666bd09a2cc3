PYTHON ?= python3
BIN := .venv/bin
RSCRIPT ?= Rscript

.PHONY: run test lint test-faults test-slurm test-install test-lowest test-r bench validate evidence reference tutorial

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

test-lowest: .venv/.dev .venv-lowest/.installed .venv-lowest-extras/.installed
	folder=$$(mktemp -d) && cd "$$folder" && "$(CURDIR)/.venv-lowest/bin/selcp" run && \
	  "$(CURDIR)/.venv-lowest/bin/selcp" predict results/wisconsin/model \
	    results/wisconsin/source/table.data -o scored.xlsx && rm -r "$$folder"
	$(BIN)/pytest -m lowest

# Needs R with survival, rms, pROC, mgcv, mice, metafor and jsonlite. `make test` uses the values that it gave before.
test-r: .venv/.dev
	folder=$$(mktemp -d) && $(RSCRIPT) tests/against_r/values.R "$$folder" && \
	  $(RSCRIPT) tests/against_r/shapes.R "$$folder" && \
	  $(RSCRIPT) tests/against_r/pooling.R "$$folder" && \
	  RSCRIPT="$(RSCRIPT)" SELCP_R_VALUES="$$folder" $(BIN)/pytest tests/against_r && rm -r "$$folder"

bench: .venv/.dev
	$(BIN)/python benchmarks/run.py

validate: .venv/.dev
	$(BIN)/python validation/run.py
	$(BIN)/python validation/chance.py
	$(BIN)/python validation/gap_coverage.py
	$(BIN)/python validation/intervals.py 1000
	$(BIN)/python validation/effects.py
	$(BIN)/python validation/monitoring.py
	$(BIN)/python validation/overlap.py
	$(BIN)/python validation/sites.py
	$(BIN)/python validation/updating.py
	$(BIN)/python validation/verdicts.py

evidence: .venv/.installed
	$(BIN)/python evidence/prepare.py evidence/data evidence/prepared
	$(BIN)/selcp run evidence/all.yaml
	$(BIN)/python evidence/table.py
	$(BIN)/python evidence/recalibration.py
	$(BIN)/python evidence/accuracy.py evidence/data

reference: .venv/.dev
	$(BIN)/python docs/reference.py build/reference

# Rewrites the output, tables and pictures of docs/tutorial.md and docs/validate.md. Needs Chromium.
tutorial: .venv/.dev
	$(BIN)/python docs/refresh.py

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

.venv-lowest/.installed .venv-lowest-extras/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python .ci/lowest.py $(findstring extras,$@) > $(@D)/lowest.txt
	$(@D)/bin/python -m pip install --quiet --requirement $(@D)/lowest.txt --editable .
	touch $@
