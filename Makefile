# Each target installs the Debian or Ubuntu packages that it needs and that are missing.
BUILD ?= build
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 60
# The system's own, which sees the packages that apt installs.
PYTHON ?= /usr/bin/python3

export TICKTRAIL_BUILD := $(BUILD)
export CMAKE_GENERATOR ?= Ninja
configure = cmake -S . -B $(BUILD) -DTICKTRAIL_TESTS=$(1) $(CMAKE_FLAGS)
with_perfetto = PERFETTO_DIST="$$(scripts/fetch-perfetto $(BUILD)/perfetto)"

.PHONY: all demo test lint fuzz bench bench-scale clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	$(call configure,OFF)
	cmake --build $(BUILD)

demo: all
	@scripts/demo $(BUILD)

test:
	@scripts/install-packages build test
	$(call configure,ON)
	cmake --build $(BUILD)
	cd $(BUILD) && ctest --output-on-failure --no-tests=error --parallel $$(nproc)
	$(with_perfetto) $(PYTHON) -m pytest

lint:
	@scripts/install-packages build test lint
	scripts/lint

fuzz:
	@scripts/install-packages build test
	tests/fuzz/run $(FUZZ_SECONDS)

bench: all
	@scripts/install-packages bench
	$(PYTHON) bench/cpu.py $(BENCH_FLAGS)
	$(PYTHON) bench/sampling.py
	$(PYTHON) bench/hot.py
	$(PYTHON) bench/python.py
	$(PYTHON) bench/waits.py

bench-scale: all
	@scripts/install-packages bench
	$(with_perfetto) $(PYTHON) bench/scale.py $(BENCH_FLAGS)

clean:
	rm -rf $(BUILD)
