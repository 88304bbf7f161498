# Each target installs the Debian or Ubuntu packages that it needs and that are missing.
BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 60
# The system's own, which sees the packages that apt installs.
PYTHON ?= /usr/bin/python3

export TICKTRAIL_BUILD := $(BUILD)
export CMAKE_GENERATOR ?= Ninja
configure = cmake -S . -B $(BUILD) -DTICKTRAIL_TESTS=$(1) $(CMAKE_FLAGS)
fetch_cuda_tools = scripts/fetch-cuda-tools $(BUILD)/cuda-tools
with_perfetto = PERFETTO_DIST="$$(scripts/fetch-perfetto $(BUILD)/perfetto)"

.PHONY: all install deb tarball check-install check-slurm demo test lint fuzz bench clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@$(fetch_cuda_tools)
	$(call configure,OFF)
	cmake --build $(BUILD)

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)"

deb: all
	@scripts/install-packages package
	cd $(BUILD) && cpack

tarball:
	@scripts/install-packages build package
	@$(fetch_cuda_tools)
	packaging/build-tarball $(BUILD) $(CMAKE_FLAGS)

check-install:
	@scripts/install-packages build package test
	$(PYTHON) -m pytest tests/install/check.py

# As root.
check-slurm: all
	@scripts/install-packages test slurm
	$(PYTHON) -m pytest tests/slurm/check.py

demo: all
	@scripts/demo $(BUILD)

test:
	@scripts/install-packages build test
	@$(fetch_cuda_tools)
	$(call configure,ON)
	cmake --build $(BUILD)
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --parallel $$(nproc)
	$(with_perfetto) $(PYTHON) -m pytest

lint:
	@scripts/install-packages build test lint
	@$(fetch_cuda_tools)
	scripts/lint

fuzz:
	@scripts/install-packages build test
	tests/fuzz/run $(FUZZ_SECONDS)

bench: bench-cpu bench-hot bench-sampling

# One script of bench/, as in: make bench-python
bench-%: all
	@scripts/install-packages bench
	$(if $(filter scale,$*),$(with_perfetto)) $(PYTHON) bench/$*.py $(BENCH_FLAGS)

# These make up their trails with a tool of the tests.
bench-job_clock: trail-writer
.PHONY: trail-writer
trail-writer: all
	@scripts/install-packages test
	$(call configure,ON)
	cmake --build $(BUILD) --target write_trail

clean:
	rm -rf $(BUILD)
