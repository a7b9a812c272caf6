PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# Breeze and its libraries, and those with the tools for development.
INSTALLED := .venv/.installed
READY := .venv/.ready
STUBS ?= proto

.PHONY: run test lint proto

run: $(INSTALLED)
	@exec $(BIN)/breeze up

test: lint
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/buf lint

proto: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m grpc_tools.protoc -Iproto --python_out=$(STUBS) \
		--grpc_python_out=$(STUBS) --mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) \
		proto/breeze/v1/*.proto

$(INSTALLED): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --inexact --no-dev --python $(PYTHON)
	@touch $@

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --frozen --inexact --python $(PYTHON)
	@touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.PHONY: eval
eval: $(INSTALLED)
	@$(BIN)/python -m evals.acquire $(MODEL) $(ARGS)

# The frontend. Only these targets need Node.
WEB := examples/nextjs
NPM := NEXT_TELEMETRY_DISABLED=1 npm --prefix $(WEB) --no-update-notifier
# Route folders have parentheses in their names, which make cannot take as prerequisites.
WEB_CHANGED = $(shell find $(WEB)/src $(WEB)/next.config.ts -newer $(WEB)/.next/.built 2>/dev/null)

.PHONY: web test-web web-changed

web: $(INSTALLED) $(WEB)/.next/.built
	@exec $(BIN)/python $(WEB)/serve.py

test-web: $(READY) $(WEB)/.next/.built
	$(NPM) run lint
	$(NPM) run types
	$(NPM) test

$(WEB)/.next/.built: $(WEB)/node_modules/.installed $(if $(WEB_CHANGED),web-changed)
	$(NPM) run build
	@touch $@

$(WEB)/node_modules/.installed: $(WEB)/package.json $(WEB)/package-lock.json
	@command -v npm >/dev/null || { echo "The frontend needs Node 20.19 or later, with npm."; exit 1; }
	$(NPM) ci --no-audit --no-fund
	@touch $@

# Every benchmark of docs/performance.md, one at a time. The peers need Node, with npm.
.PHONY: bench

bench: $(READY)
	$(UV) sync --frozen --inexact --group bench
	set -e; for name in wait relay fairness replicas features stall store people files plot; do \
		$(BIN)/python -m benchmarks.$$name; \
	done
