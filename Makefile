# Each target makes its own environment in $(VENV). See the README.
PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python

.PHONY: demo test lint platforms soak bench tasks custom service embeddings classify generate video cluster driver

demo: $(VENV)/.core driver
	$(PY) demos/filters.py $(if $(IMAGE),"$(IMAGE)")

test: $(VENV)/.dev driver
	$(PY) -m pytest -n auto $(ARGS)

lint: $(VENV)/.dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy

# Users' toolchains, with no GPU. It needs Debian 12 on x86-64, root and micromamba.
platforms: $(VENV)/.dev driver
	platforms/setup
	platforms/metal/setup
	PYTHON=$(PY) platforms/check stand-ins dx12 dx12-extra validated compilers
	$(PY) -m pytest -n auto platforms/metal

soak: $(VENV)/.dev driver
	WGRT_SOAK_SEEDS=$(or $(SEEDS),2000) $(PY) -m pytest -n auto tests/test_random_*.py

bench: $(VENV)/.bench driver
	for name in $(or $(ONLY),runtime streams images neighbourhoods thumbnails video \
		tensors arrays fourier factoring programs libraries convolutions soft64 \
		embeddings classify generate service); do \
		$(PY) benchmarks/$$name.py || exit 1; \
	done

tasks: $(VENV)/.core driver
	$(PY) demos/many_tasks.py

custom: $(VENV)/.core driver
	$(PY) demos/custom_kernels.py

service: $(VENV)/.service driver
	$(PY) demos/service.py $(ARGS)

embeddings: $(VENV)/.embeddings driver
	$(PY) demos/embeddings.py $(ARGS)

classify: $(VENV)/.classify driver
	$(PY) demos/classify.py $(ARGS) $(if $(IMAGE),"$(IMAGE)")

generate: $(VENV)/.generate driver
	$(PY) demos/generate.py $(ARGS)

video: $(VENV)/.video driver
	$(PY) demos/video.py $(if $(CLIP),"$(CLIP)")

cluster: $(VENV)/.cluster driver
	$(PY) demos/cluster.py $(if $(IMAGE),"$(IMAGE)")

driver:
	@sh scripts/ensure-driver.sh

$(PY):
	$(PYTHON) -m venv $(VENV)

INSTALL := $(PY) -m pip install --quiet --disable-pip-version-check --editable

$(VENV)/.core: pyproject.toml | $(PY)
	$(INSTALL) .
	@touch $@

# One stamp for each extra of pyproject.toml.
$(VENV)/.%: pyproject.toml | $(PY)
	$(INSTALL) '.[$*]'
	@touch $@
