PYTHON ?= python3
VENV ?= .venv
JOBS ?= 2
SIZE ?= small
SEED ?= 0
DTYPE ?= float32
ONLY ?=
FORMATS ?= svg

BIN := $(VENV)/bin
READY := $(VENV)/.installed
TOOLS := $(VENV)/.tools
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PIN := $(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate
# Experiments run side by side, and idle BLAS threads would spin on each other's core.
SUITE := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m experiments.suite
KNOWN := $(filter-out __init__,$(basename $(notdir $(wildcard experiments/*.py))))
CHOSEN := $(or $(ONLY),$(KNOWN))
MAKEFLAGS += --jobs=$(JOBS) --no-builtin-rules

ifneq ($(filter-out $(KNOWN),$(ONLY)),)
$(error unknown experiment $(filter-out $(KNOWN),$(ONLY)); choose from $(KNOWN))
endif

# Each setting has a file that is rewritten only when its value changes, so that results can depend on it.
remember = $(shell mkdir -p results/.make; [ "$$(cat results/.make/$1 2>/dev/null)" = "$2" ] || echo "$2" > results/.make/$1)
ifeq ($(filter-out all,$(MAKECMDGOALS)),)
$(call remember,seed,$(SEED))$(call remember,dtype,$(DTYPE))$(call remember,size,$(SIZE))
$(call remember,formats,$(FORMATS))$(call remember,chosen,$(CHOSEN))
endif

.PHONY: all figures test check baseline lint format bench lock clean help
.PRECIOUS: results/%.json

all: results/.make/reported ## Run the experiments, draw figures/ and print the verdicts

results/.make/reported: $(CHOSEN:%=results/%.claims) $(CHOSEN:%=figures/%.svg) figures/README.md figures/claims.json \
		results/.make/chosen $(addprefix experiments/suite/,report.py page.py titles.py)
	@rm -f $@
	@$(SUITE) report $(CHOSEN)
	@touch $@

# The steps list the modules and settings that they used in results/.make/*.d.
results/%.json: experiments/%.py $(READY)
	@echo "computing $*"
	@$(SUITE) compute $* --seed $(SEED) --dtype $(DTYPE) --size $(SIZE)

results/%.claims figures/%.svg: results/%.json results/.make/formats
	@$(SUITE) draw $* --formats $(FORMATS)

figures/README.md figures/claims.json results/.make/formats results/.make/chosen:
-include $(wildcard results/.make/*.d)

UNSAVED := $(filter-out $(wildcard results/*.json),$(CHOSEN:%=results/%.json))
figures: $(UNSAVED) | $(READY) ## Redraw from the saved numbers; only missing ones are computed
	@$(SUITE) draw $(CHOSEN) --formats $(FORMATS)
	@$(SUITE) report $(CHOSEN)

test: $(TOOLS) ## Run the tests, and the examples in README.md and docs/
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q --numprocesses $(JOBS)

check: $(READY) ## Check rates and constants against theory and the baseline; writes results/check.xml
	$(BIN)/python -m experiments.gate

baseline: $(READY) ## Accept the present code's rates as the baseline of `make check`
	$(BIN)/python -m experiments.gate --accept

lint: $(TOOLS) ## Run ruff on all code and mypy on the library
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(TOOLS) ## Format all code
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: $(VENV)/.peers ## Time each feature beside its peers; BENCH=NAME picks one
	$(BIN)/python -m experiments.benchmarks $(BENCH)

lock: $(READY) ## Pin the newest versions that pyproject.toml allows
	$(INSTALL) uv
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) --group dev -c requirements.txt --no-emit-package osqp -o requirements-dev.txt

clean: ## Delete the experiments' saved numbers, so that the next `make` computes them all
	rm -rf results/.make $(KNOWN:%=results/%.json) $(KNOWN:%=results/%.claims)

help: ## Show this list
	@awk -F':.*## ' '/^[a-z]+:.*## / {printf "  make %-9s %s\n", $$1, $$2}' Makefile
	@echo
	@echo "  SIZE=large         a larger run, for publication"
	@echo "  ONLY=NAME          one experiment: the name of a file in experiments/"
	@echo "  FORMATS='pdf png'  further figure formats"
	@echo "  SEED=0 DTYPE=float32 JOBS=2 PYTHON=python3"

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -r requirements.txt
	$(INSTALL) --no-deps --editable .
	@touch $@

# The pins are complete but for OSQP, a solver of cvxpy's that is unused here and late to get wheels.
$(TOOLS): requirements-dev.txt $(READY)
	$(INSTALL) --no-deps -r $<
	@touch $@

$(VENV)/.peers: experiments/benchmarks/requirements.txt $(TOOLS)
	$(INSTALL) -r $< -c requirements.txt
	@touch $@
