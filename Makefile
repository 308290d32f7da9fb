# Each target sets up its own virtual environment. ENV chooses which:
#   core    the newest dependency versions, without torch
#   full    the same with the training module, the other extras and the linters
#   oldest  the oldest supported versions, and the peer scorers, which need those
ENV ?= core
PYTHON ?= python3
TORCH ?= torch==2.13.0

VENV_core = .venv
VENV_full = .venv-full
VENV_oldest = .venv-oldest
BIN = $(CURDIR)/$(VENV_$(ENV))/bin
INSTALL = -m pip install --quiet --upgrade --upgrade-strategy eager

.PHONY: demo test test-oldest-extras lint docs bench clean

demo: .venv/installed
	cd examples && ../.venv/bin/score-sed --ref ref.csv --est est.csv --incidence tut.json

test: $(VENV_$(ENV))/testable
	"$(BIN)/python" -m pytest -q

# Not in CI: this torch is a download of several GB.
test-oldest-extras: .venv-oldest-extras/testable
	.venv-oldest-extras/bin/python -m pytest -q tests/training tests/integrations

lint: .venv-full/testable
	.venv-full/bin/ruff check .
	.venv-full/bin/ruff format --check .
	.venv-full/bin/mypy

# A full build, because a partial one does not repeat the warnings of unchanged pages.
docs: .venv-docs/installed
	rm -rf build/docs
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html in a browser."

bench: .venv-oldest/testable
	.venv-oldest/bin/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv .venv-docs .venv-full .venv-oldest .venv-oldest-extras build *.egg-info

%/bin/python:
	$(PYTHON) -m venv $*

.venv/installed: pyproject.toml setup.cfg | .venv/bin/python
	.venv/bin/python $(INSTALL) -e .
	touch $@

.venv/testable: .venv/installed
	.venv/bin/python $(INSTALL) -e '.[report,test]'
	touch $@

.venv-docs/installed: pyproject.toml setup.cfg | .venv-docs/bin/python
	.venv-docs/bin/python $(INSTALL) -e '.[docs,report]'
	touch $@

.venv-full/testable: pyproject.toml setup.cfg | .venv-full/bin/python
	.venv-full/bin/python $(INSTALL) '$(TORCH)' -e '.[dask,excel,parquet,report,train,torchmetrics,test,lint]'
	touch $@

.venv-oldest/testable: pyproject.toml setup.cfg tests/oldest.txt | .venv-oldest/bin/python
	.venv-oldest/bin/python -m pip install --quiet -r tests/oldest.txt -e '.[dask,report,dcase,test]'
	touch $@

.venv-oldest-extras/testable: pyproject.toml tests/oldest.txt tests/oldest-extras.txt | .venv-oldest-extras/bin/python
	.venv-oldest-extras/bin/python -m pip install --quiet -r tests/oldest-extras.txt -e '.[train,torchmetrics,test]'
	touch $@
