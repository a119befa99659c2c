PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS := $(basename $(notdir $(wildcard benchmarks/[a-z]*.py)))
packages = $$($(1)/bin/python -c 'import site; print(site.getsitepackages()[0])')

IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
# Most of what is installed is never imported, so Python compiles each module on first use, and keeps it.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: environment report test pytest lint docs bench constraints

report: .venv/installed-for-report
	$(BIN)/qdepth verify

test: .venv/installed
	$(MAKE) --no-print-directory -j2 pytest lint docs

pytest: .venv/installed
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Fails on a broken link or anchor, on maths that cannot be set, and on a page that loads from the network.
docs: .venv/installed
	$(BIN)/python -m zensical build --strict --clean
	! grep -rE --include='*.html' '<(script|link|img) [^>]*="(https?:)?//' site

bench: $(addprefix bench-,$(BENCHMARKS))

bench-%: RUN = $(BIN)/python benchmarks/$*.py
bench-%: .venv/installed
	@mkdir -p benchmarks/results
	$(RUN) > benchmarks/results/$*.part
	@mv benchmarks/results/$*.part benchmarks/results/$*.md && cat benchmarks/results/$*.md

bench-beer: .peers/stockpyl/installed
bench-beer: RUN = $(BIN)/python benchmarks/beer.py --stockpyl .peers/stockpyl/bin/python
bench-doubly_robust: .peers/doubleml/installed
bench-doubly_robust: RUN = .peers/doubleml/bin/python benchmarks/doubly_robust.py
bench-fqe: .peers/d3rlpy/installed
bench-fqe: RUN = $(BIN)/python benchmarks/fqe.py --d3rlpy .peers/d3rlpy/bin/python
bench-recommender: .peers/recsim/installed
bench-recommender: RUN = .peers/recsim/bin/python benchmarks/recommender.py
bench-dqn: .peers/stable-baselines3/installed
bench-dqn: RUN = .peers/stable-baselines3/bin/python benchmarks/dqn.py

# A peer's environment lies over ours, so that both sides of a benchmark run on the same numpy and torch.
.peers/%/installed: benchmarks/peers/%.txt | .venv/installed
	$(BIN)/python -m venv --clear --without-pip $(@D)
	$(BIN)/pip --python $(@D)/bin/python install --quiet --no-deps --requirement $<
	echo "import site; site.addsitedir('$(call packages,.venv)')" > "$(call packages,$(@D))/project.pth"
	touch $@

constraints: .venv/installed
	echo "# The versions that make installs. Regenerate with: make constraints" > constraints.txt
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' >> constraints.txt

# An environment that too old a Python made is made again, but only once a recent Python is known to be there.
environment:
	@test -x $(BIN)/pip && $(BIN)/python $(IS_RECENT) || { \
		$(PYTHON) $(IS_RECENT) || { \
			echo "qdepth needs Python 3.11 or later, and $(PYTHON) is not one. Name one: make PYTHON=python3.12" >&2; \
			exit 2; }; \
		$(PYTHON) -m venv --clear .venv; }

.venv/pyvenv.cfg: environment ;

.venv/installed-for-report: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed-for-report
