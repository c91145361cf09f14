PYTHON ?= python3
# onnxruntime's official builds send telemetry unless this is set before their import.
export ORT_DISABLE_TELEMETRY := 1
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt
SERVING_EXTRAS := onnx,postgres,s3
CYTHON := $(shell find core service -name '*.pyx' -o -name '*.pxd')
NATIVE := $(CYTHON) $(shell find core -name '*.h' -o -name '*.c')
CLUSTER_TESTS := $(addprefix tests/service/,datasets/test_catalog.py jobs live models operations \
	processes scoring training/test_search.py)
MEMORY_SANITIZERS := address,undefined
SANITIZED_TESTS := $(addprefix tests/core/,kernels linalg solvers estimators/test_every_solver.py \
	estimators/test_rvm.py exchange/test_archive.py) \
	tests/service/datasets/test_matrices.py::test_the_libsvm_parser_survives_any_bytes
# scikit-learn's own SVM tests, on our classes. They start elsewhere, to miss our settings and conftest.
SKLEARN_TESTS := cd $(BIN) && PYTHONPATH=$(CURDIR)/tests/conformance ./pytest -c /dev/null -p no:cacheprovider \
	-q --disable-warnings -p sklearn_swap --pyargs sklearn.svm.tests.test_svm sklearn.svm.tests.test_sparse

# Builds the packages again in build/$(1), with bounds checks and the sanitizers $(2), and runs
# pytest on that build. It needs GCC on Linux. Python itself has none, so theirs is preloaded.
define sanitized_pytest
MAXMARGIN_SANITIZE=$(2) $(BIN)/python setup.py --quiet build -b build/$(1) --build-lib build/$(1)/lib
PYTHONPATH=$(CURDIR)/build/$(1)/lib ASAN_OPTIONS=detect_leaks=0 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1 \
	LD_PRELOAD="$$(gcc -print-file-name=lib$(1).so) $$(gcc -print-file-name=libstdc++.so)" \
	$(BIN)/python -m pytest --capture=sys
endef

.PHONY: run test test-processes test-cluster test-console test-conformance test-sanitized \
	test-races faults soak load accuracy fuzz lint lint-console check docs figures build dist pins clean

run: .venv/compiled
	$(BIN)/maxmargin serve $(ARGS)

# Each server that a test starts imports everything, even where Python may cache no bytecode.
test: build
	$(BIN)/python -m compileall -q core service
	$(BIN)/pytest -n 2 --dist loadfile --ignore=tests/conformance -m "not slow" $(ARGS)

test-processes: build
	$(BIN)/pytest -m slow $(or $(ARGS),tests/service)

# The tests that depend most on the database and the store, again on PostgreSQL and S3.
test-cluster: build
	$(BIN)/pytest --cluster $(or $(ARGS),$(CLUSTER_TESTS))

test-console: build
	$(BIN)/pytest tests/console $(ARGS)

# Against other people's programs. Their pins differ from ours, so each has an environment.
test-conformance: build .venv/kserve .venv/openapi .venv/kubernetes
	$(BIN)/pytest $(or $(ARGS),tests/conformance)
	$(if $(ARGS),,$(SKLEARN_TESTS))

test-sanitized: build
	$(call sanitized_pytest,asan,$(MEMORY_SANITIZERS)) $(or $(ARGS),-n 2 $(SANITIZED_TESTS))

test-races: build
	$(call sanitized_pytest,tsan,thread) $(or $(ARGS),tests/core/kernels/test_gram_threads.py)

faults: build
	$(BIN)/python -m tests.faults $(ARGS)

soak: build
	$(BIN)/python -m tests.faults soak $(ARGS)

load: build
	$(BIN)/python -m benchmarks.load $(ARGS)

accuracy: build
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

fuzz: build
	$(INSTALL) atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

lint-console:
	npx --yes @biomejs/biome@2.6.11 check --error-on-warnings $(ARGS)

check: lint test

# Zensical's --strict covers links. It only prints the docstring parser's warnings, hence the grep.
docs: build
	@mkdir -p build
	$(BIN)/zensical build --strict --clean 2>build/docs.log || { cat build/docs.log; exit 1; }
	@! grep -v -e '^$$' -e '^No issues found' build/docs.log

figures: build
	$(BIN)/python docs/figures.py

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

.venv/kserve: PACKAGE = kserve==0.21.0
.venv/openapi: PACKAGE = openapi-python-client==0.29.1
.venv/kubernetes: PACKAGE = kubernetes-validate==1.37.0
.venv/kserve .venv/openapi .venv/kubernetes: | .venv/compiled
	$(PYTHON) -m venv $@ && $@/bin/pip install --quiet --no-compile $(PACKAGE) || { rm -rf $@; exit 1; }

# The tools too. The project is asked for by name, so that pip keeps it and compiles nothing.
.venv/installed: pyproject.toml constraints.txt | .venv/compiled
	$(INSTALL) 'maxmargin[dev]'
	touch $@
