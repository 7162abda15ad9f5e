# Each target sets up .venv by itself. PYTHON must be 3.11 or newer.
# On Linux, CPU_ONLY=1 installs torch without its 3 GB of CUDA libraries.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --constraint constraints.txt
TRAIN := $(BIN)/python train.py --overwrite
PYTEST := $(BIN)/python -m pytest --numprocesses logical --maxprocesses 4 --dist worksteal
TWEETS ?= tweeteval

.PHONY: app demo examples exercises test test-all lint parity pipeline scratch

demo: .venv/base
	$(BIN)/python -m claimbert predict --model ready data/starter/examples.txt
	$(TRAIN) --stage claim --init ready --lora 8 --lr 2e-4 --max-steps 30 --out runs/demo
	$(BIN)/python -m claimbert digest data/starter/town.jsonl \
	  --checked data/starter/town_checks.jsonl --out runs/digest.html
	$(BIN)/python evaluate.py --model runs/demo

app: .venv/all
	$(BIN)/python -m claimbert serve

examples: .venv/base
	$(BIN)/python examples/train_wordpiece.py
	$(BIN)/python examples/train_bert.py

# These fail until you have done the exercises (docs/exercises.md).
exercises: .venv/dev
	$(BIN)/python -m pytest --tb=line exercises

test: .venv/dev
	$(PYTEST) -m "not corpus"

# Also the tests that read the public corpora in $CLAIMBERT_CORPORA (docs/corpora.md).
test-all: .venv/dev
	$(PYTEST)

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

scratch: .venv/base
	$(TRAIN) --stage vocab --init tiny --data $(TWEETS) --vocab-size 4000 --out runs/scratch/vocab
	$(TRAIN) --stage mlm --init random:tiny --vocab runs/scratch/vocab --data $(TWEETS) \
	  --max-steps 5000 --validate-every 250 --batch-size 64 --lr 2e-3 --dropout 0 \
	  --show "Happy [MASK] to my best friend" --show "I love [MASK] so much" \
	  --show "Sunset @ Santa [MASK] Pier" --out runs/scratch/mlm

.venv/base: setup.cfg constraints.txt
	$(PYTHON) -m venv .venv
	$(if $(CPU_ONLY),$(PIP) torch --index-url https://download.pytorch.org/whl/cpu)
	$(PIP) --editable .
	touch $@

.venv/all: .venv/base
	$(PIP) --editable ".[all]"
	touch $@

.venv/dev: .venv/base
	$(PIP) --editable ".[dev,all]"
	touch $@
