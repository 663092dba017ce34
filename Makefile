PYTHON ?= python3
VENV ?= .venv
PROFILE ?= standard
LAUNCHER ?= joblib
ARGS ?=

BIN := $(VENV)/bin
EXPERIMENTS := $(basename $(notdir $(wildcard conf/experiment/*.yaml)))
EXPERIMENT = $(BIN)/python run.py experiment=$@ profile=$(PROFILE) hydra/launcher=$(LAUNCHER) $(ARGS)

.PHONY: help setup setup-text run test test-oldest lint bench paper gaps verify report $(EXPERIMENTS)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 20
	@for name in $(EXPERIMENTS); do \
	    printf '%-20s%s\n' $$name "$$(sed -n 's/^title: "\(.*\)"/\1/p' conf/experiment/$$name.yaml)"; \
	done
	@echo "Variables: PROFILE=standard|quick|full LAUNCHER=joblib|basic|submitit_slurm ARGS=overrides"

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	touch $@

$(VENV)/.text: $(VENV)/.installed
	$(BIN)/pip install -q -c constraints.txt -e ".[text]"
	bash scripts/install_parser.sh $(BIN)/python
	touch $@

setup: $(VENV)/.installed ## Create .venv and install

setup-text: $(VENV)/.text ## Also install what Graph-SST5 needs

run: setup ## Run the default job, or the one that ARGS names
	$(BIN)/python run.py $(ARGS)

test: setup $(if $(GNNXAI_MIRROR),setup-text) ## Run the tests
	$(BIN)/python -m pytest -q -n 2 $(ARGS)

test-oldest: ## Run the tests on the oldest declared version of each dependency
	$(PYTHON) -m venv $(VENV)-oldest
	$(PYTHON) scripts/oldest.py > $(VENV)-oldest/floors.txt
	$(VENV)-oldest/bin/pip install -q -c $(VENV)-oldest/floors.txt -e ".[dev,text]"
	bash scripts/install_parser.sh $(VENV)-oldest/bin/python
	$(VENV)-oldest/bin/python -m pytest -q -n 2 $(ARGS)

lint: setup ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup ## Measure speed beside torch_geometric.explain
	$(BIN)/python scripts/benchmark.py $(ARGS)

paper: setup-text ## Every table and figure, and the report
	$(EXPERIMENT)

gaps: setup ## Why our figures differ from the published ones
	$(EXPERIMENT)

verify: setup ## Recompute a sample of the committed cells, and compare
	$(EXPERIMENT)

report: setup ## One HTML page from the results so far
	$(EXPERIMENT)

$(EXPERIMENTS): setup
	$(EXPERIMENT)

table1 figure1 figure3: setup-text
