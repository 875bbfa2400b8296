# The first of these that can make the environment. PYTHON=/path/to/python names another.
PYTHON ?= python3.11 python3.12 python3.13 python3 python
BIN := .venv/bin
PYTHON_3_14 ?= python3.14
HOME_ASSISTANT := tests/plants/homeassistant/peer

.PHONY: serve run test quick lint reference install peer homeassistant

# It installs only the extras that the job needs.
run: .venv/installed-base  ## ARGS="--building OfficeMedium" passes flags on
	$(BIN)/python scripts/run_with_extras.py run $(ARGS)

serve: .venv/installed-serve  ## with the local model that reads notes
	$(BIN)/python scripts/run_with_extras.py serve $(ARGS)

quick: SELECT := -m "not slow"

# Tests start Python hundreds of times, so it is compiled first, in case Python is set to keep no bytecode.
# Three processes keep two cores busy, as many tests wait for a server. Each gets one maths thread.
test quick: install
	$(BIN)/python -m compileall -q src
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile $(SELECT) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: install  ## after a change to a flag or a setting
	$(BIN)/python scripts/write_reference.py

peer:  ## the independent BACnet client, without which one test is skipped
	cd tests/plants/bacnet/peer && npm ci

homeassistant: $(HOME_ASSISTANT)/.venv/installed  ## the real one, without which its tests are skipped

# Only the few of its modules that the tests load get compiled, as they are first loaded.
$(HOME_ASSISTANT)/.venv/installed: $(HOME_ASSISTANT)/requirements.txt
	$(PYTHON_3_14) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --no-compile --requirement $<
	touch $@

install: .venv/installed  ## every extra, and the tools for development

.venv/installed-base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable .
	touch $@

.venv/installed-serve: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[serve,local]"
	touch $@ .venv/installed-base

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed-base .venv/installed-serve

# Each is run, since a name on PATH proves little: pyenv's shims exist for versions that are switched off.
$(BIN)/pip:
	@fix="Install Python 3.11, 3.12 or 3.13, or name one: make PYTHON=/path/to/python"; \
	problem="Found no Python 3.11 or newer (tried $(PYTHON)). $$fix"; \
	for python in $(PYTHON); do \
	    $$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue; \
	    if $$python -c 'import ensurepip, venv' 2>/dev/null; then \
	        echo "Making .venv with $$($$python --version)"; \
	        exec $$python -m venv .venv; \
	    fi; \
	    problem="$$python cannot make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv"; \
	done; \
	echo "$$problem" >&2; exit 1
