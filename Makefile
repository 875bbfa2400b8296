PYTHON ?= $(shell command -v python3.11 || echo python3)
BIN := .venv/bin

.PHONY: run test lint reference install peer

run: install  ## ARGS="--building OfficeMedium" passes flags on
	$(BIN)/zonepilot run $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reference: install  ## after a change to a flag or a setting
	$(BIN)/python scripts/write_reference.py

peer:  ## the independent BACnet client, without which one test is skipped
	cd tests/bacnet/peer && npm ci

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
