PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt
SERVING_EXTRAS := onnx,postgres,s3
CYTHON := $(shell find core service -name '*.pyx' -o -name '*.pxd')
NATIVE := $(CYTHON) $(shell find core -name '*.h' -o -name '*.c')
CLUSTER_TESTS := $(addprefix tests/service/,datasets/test_catalog.py jobs models operations \
	processes scoring training/test_search.py)

.PHONY: run test test-cluster test-console faults lint lint-console check build dist pins clean

run: .venv/compiled
	$(BIN)/maxmargin serve $(ARGS)

test: build
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

# The tests that depend most on the database and the store, again on PostgreSQL and S3.
test-cluster: build
	$(BIN)/pytest --cluster $(or $(ARGS),$(CLUSTER_TESTS))

test-console: build
	$(BIN)/pytest tests/console $(ARGS)

faults: build
	$(BIN)/python -m tests.faults $(ARGS)

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

lint-console:
	npx --yes @biomejs/biome@2.6.11 check --error-on-warnings $(ARGS)

check: lint test

build: .venv/compiled .venv/installed

dist: .venv/installed
	$(BIN)/python -m build

pins:
	uv pip compile --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		--quiet pyproject.toml -o constraints.txt

clean:
	rm -rf .venv build dist *.egg-info
	find core service -name '*.so' -delete

# What serving needs. Installing compiles; after that, only a change to the native code does.
.venv/compiled: pyproject.toml constraints.txt setup.py $(NATIVE)
	$(if $(filter pyproject.toml constraints.txt,$?), \
		$(PYTHON) -m venv .venv && $(INSTALL) -e '.[$(SERVING_EXTRAS)]', \
		$(INSTALL) cython setuptools && $(BIN)/python setup.py --quiet build_ext --inplace)
	touch $@

# The tools too. The project is asked for by name, so that pip keeps it and compiles nothing.
.venv/installed: pyproject.toml constraints.txt | .venv/compiled
	$(INSTALL) 'maxmargin[dev]'
	touch $@
