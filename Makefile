PYTHON ?= python3
BIN := .venv/bin
# How many test files run at once. They wait a good deal, so this suits two cores.
JOBS ?= 3
PYTEST = $(BIN)/pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder
# Asked once for each recipe that needs Docker, and a failure stops the recipe.
WITH_DOCKER := DOCKER_HOST=$$(images/docker-host.sh) && export DOCKER_HOST &&
WEB := orchestrator/pages/web
PAGES := orchestrator/pages/dist/frame.js
DENO := cd $(WEB) && DENO_TLS_CA_STORE=system,mozilla "$(CURDIR)/$(BIN)/deno" --quiet

.PHONY: help demo test test-all test-projects test-kubernetes lint lint-python lint-pages setup docker docker-host bench bench-kubernetes soak faults fuzz lock

help: ## Say what each target does
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' Makefile

demo: setup ## Run `tentbox dev` on a copy of the React template (PORT=0 picks a free port)
	@test -d .demo/app || { mkdir -p .demo && cp -r orchestrator/workspaces/templates/react .demo/app; }
	@$(WITH_DOCKER) exec $(BIN)/tentbox dev .demo/app --home .demo/home $(if $(PORT),--port $(PORT))

test: lint ## Run the linters, the type checkers and all but the slow tests (ARGS go to pytest)
	$(WITH_DOCKER) exec $(PYTEST) -m "not slow and not kubernetes" $(ARGS)

test-all: lint ## The same with the slow tests
	$(WITH_DOCKER) exec $(PYTEST) -m "not kubernetes" $(ARGS)

test-projects: setup ## Build and use every real project: npm's templates, frameworks and servers
	$(WITH_DOCKER) exec $(PYTEST) tests/projects $(ARGS)

test-kubernetes: setup ## Run the tests that need Kubernetes on a disposable cluster, as root
	$(WITH_DOCKER) exec $(BIN)/python -m tests.kubernetes.cluster $(ARGS)

lint: setup lint-python lint-pages ## Run only the linters and the type checkers
	$(WITH_DOCKER) $(BIN)/python -m tests.support.lint_typescript

lint-python: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lint-pages: $(PAGES)
	$(DENO) task lint

setup: $(PAGES) docker ## Make .venv, find or start Docker, and build the pages and the images
	@$(WITH_DOCKER) $(BIN)/tentbox images build >/dev/null

docker:
	@images/docker-host.sh >/dev/null

docker-host: ## Print the address of a Docker daemon that answers, for DOCKER_HOST
	@images/docker-host.sh

bench: setup ## Run the benchmarks, each beside its peer (needs caddy, chromium-headless-shell, nginx and wrk; ARGS names some)
	$(WITH_DOCKER) exec $(BIN)/python -m tests.bench $(ARGS)

bench-kubernetes: setup ## Measure pods beside Docker's containers, on a disposable cluster, as root (needs wrk)
	$(WITH_DOCKER) exec $(BIN)/python -m tests.kubernetes.cluster -q tests/kubernetes/bench_scaling.py

soak: setup ## Do 20 minutes of mixed work, and fail if memory, descriptors, containers or disk grow
	$(WITH_DOCKER) exec $(BIN)/python -m tests.bench.soak $(ARGS)

faults: setup ## Run the long fault campaign, as root (ARGS="--faults 200 --seed 1")
	$(WITH_DOCKER) exec $(BIN)/python -m tests.faults.campaign $(ARGS)

fuzz: .venv/installed ## Fuzz the door's requests and responses (ARGS="--seconds 600 --seed 1")
	exec $(BIN)/python -m tests.door.fuzz $(ARGS)

lock: ## Write the lock files anew (needs uv)
	uv pip compile -q --no-annotate --no-header --universal --python-version 3.11 --extra dev \
	  pyproject.toml -o requirements.lock
	grep -E '^(playwright|esprima-fork)==' requirements.lock \
	  | uv pip compile -q --no-annotate --no-header - -o box/browser/requirements.lock
	$(DENO) install

$(PAGES): .venv/installed $(WEB)/deno.lock $(WEB)/build.js $(shell find $(WEB)/src)
	$(DENO) install --frozen
	$(DENO) task build

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
	  || { echo "Tentbox needs Python 3.11 or later: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	@touch $@
