PYTHON ?= python3
BIN := .venv/bin
# decord has no wheel for ARM.
DECORD ?= $(if $(filter x86_64,$(shell uname -m)),yes,no)

.PHONY: install demo test test-quick lint reference docs benchmarks gpu-check

install: .venv/.installed

# torchvision is named so that pip chooses torch and torchvision as a pair.
.venv/.installed: setup.py requirements/*.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torchvision
ifeq ($(DECORD),yes)
	$(BIN)/pip install --quiet --editable '.[test]'
else
	$(BIN)/pip install --quiet -r requirements/runtime.txt -r requirements/tests.txt
	$(BIN)/pip install --quiet --no-deps 'mmaction2>=1.2,<1.3' --editable .
endif
	touch $@

demo: install
	$(BIN)/mmvi2clr demo $(if $(VIDEOS),--videos '$(VIDEOS)')

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2

test-quick: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 tests/models \
		tests/evaluation tests/clustering/test_clusters.py tests/lists/test_lists.py \
		tests/engine/test_seams.py tests/engine/test_clustering_hook.py

reference: install
	$(BIN)/python tools/reference.py

docs: install
	$(BIN)/python tools/reference.py --check
	$(BIN)/mkdocs build --quiet --strict

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmarks: install
	$(BIN)/python benchmarks/run_all.py "$$MMVI2CLR_TEST_DATA" $(ONLY)

gpu-check: install
	$(BIN)/python benchmarks/gpu_check.py $(if $(VIDEOS),--videos '$(VIDEOS)')
