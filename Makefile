# Each target sets up .venv by itself. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt
TRAIN := $(BIN)/python train.py --overwrite

.PHONY: demo test lint parity pipeline

demo: .venv/base
	$(TRAIN) --stage claim --init small --out runs/demo
	$(BIN)/python -m claimbert predict --model runs/demo data/starter/examples.txt

test: .venv/dev
	$(BIN)/python -m pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

parity: .venv/dev
	$(BIN)/python -m benchmarks.parity

pipeline: .venv/base
	$(TRAIN) --stage vocab --init tiny --out runs/pipeline/vocab
	$(TRAIN) --stage mlm --init tiny --vocab runs/pipeline/vocab/vocab.txt --out runs/pipeline/mlm
	$(TRAIN) --stage nsp --init runs/pipeline/mlm --out runs/pipeline/nsp
	$(TRAIN) --stage claim --init runs/pipeline/nsp --out runs/pipeline/claim
	$(BIN)/python evaluate.py --model runs/pipeline/claim

.venv/base: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/dev: .venv/base
	$(PIP) --editable ".[dev,plot,xlsx]"
	touch $@
