# Each target sets up what it needs in .venv; only Python 3.11 or later and make are assumed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint docs examples wheel-check simulations benchmark

demo: .venv/.product
	$(BIN)/cutpoints demo

test: .venv/.test
	$(BIN)/pytest -n auto --dist worksteal

# The tests again, with every dependency at its floor. Those of other ecosystems skip.
test-lowest: .venv/.pip
	$(PYTHON) -m venv .venv/lowest
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml > .venv/lowest.txt
	$(BIN)/pip --python .venv/lowest install -q -r .venv/lowest.txt -e '.[office,sklearn]' --group test-core
	.venv/lowest/bin/pytest -n auto --dist worksteal

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site: open build/site/index.html (its search needs a web server).
# ruff, on the path, lays out the signatures.
docs: .venv/.docs
	PATH="$(CURDIR)/$(BIN):$$PATH" zensical build --clean --strict
	$(BIN)/python -m manual.check_site

# Reruns the manual's examples, and rewrites the output and pictures under them.
examples: .venv/.test
	$(BIN)/python -m manual

# Installs the built wheel alone, and runs the demo with it outside the checkout.
wheel-check: .venv/.pip
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/pip wheel -q --no-deps -w "$$scratch" .; \
	$(PYTHON) -m venv "$$scratch/env"; cd "$$scratch"; \
	env/bin/pip install -q cutpoints-*.whl; \
	test -f env/lib/python*/site-packages/cutpoints/py.typed; \
	env/bin/cutpoints demo > demo.txt; grep -qi simulated demo.txt; \
	find . -name '*.html' -not -path './env/*' | grep .

simulations: .venv/.test
	$(BIN)/pytest -n auto -m slow
	$(BIN)/python -m simulations --jobs 2

benchmark: .venv/.benchmark
	$(BIN)/python -m benchmarks

.venv/.pip:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q 'pip>=25.1'
	touch $@

.venv/.product: pyproject.toml .venv/.pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/.test .venv/.lint .venv/.docs .venv/.benchmark: .venv/.%: pyproject.toml .venv/.pip
	$(BIN)/pip install -q -e '.[dask,office,sklearn,marginaleffects]' --group $*
	touch $@
