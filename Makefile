# Each target makes its own virtual environment first. Only Python and make are needed.
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
PIP := $(BIN)/python -m pip

.PHONY: demo test check benchmark reference install

demo: install
	$(BIN)/echofuse demo

# Workers lower their own priority, and would starve beside other tests that kept theirs.
test: install
	nice -n 19 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(PYTEST_FLAGS)

check: .venv/installed-checks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install .venv/installed-checks
	$(BIN)/python -m benchmarks.interfaces

reference: install
	$(BIN)/python -m tools.reference

install: .venv/installed-test

.venv/installed-%: pyproject.toml .venv/pyvenv.cfg
	$(PIP) install --quiet --editable ".[$*]"
	touch $@

# An environment that another Python made, or whose Python is gone, is made again.
ifeq ($(filter $(VERSION).%,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: .venv/pyvenv.cfg
endif

.venv/pyvenv.cfg:
	@sh tools/make-venv.sh "$(VERSION)" "$(PYTHON)"
