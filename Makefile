PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/.installed

# torchvision is named so that pip chooses torch and torchvision as a pair.
.venv/.installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torchvision
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

demo: install
	$(BIN)/mmvi2clr demo $(if $(VIDEOS),--videos '$(VIDEOS)')

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
