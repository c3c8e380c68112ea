TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/venv/bin:$(PATH)

BUILD := $(or $(CARGO_TARGET_DIR),$(CURDIR)/target)
LIBRARY := libkubeconf_native.$(if $(filter Darwin,$(shell uname)),dylib,so)
FUZZ := --manifest-path fuzz/Cargo.toml
FUZZ_SECONDS ?= 600
# Tests spend much of their time waiting, so there is one more worker than there are cores.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
PYTEST := pytest --numprocesses $(WORKERS) --maxprocesses 8 --dist loadfile
DIST ?= dist
PROFILE ?= release

.PHONY: test test-systems test-windows test-packaging extension dist lint bench fuzz tools systems-tools

## Install the test tools, then run every check and test for this system.
test: lint extension
	cargo test --workspace --locked
	cd kubeconf-py && python -m mypy.stubtest kubeconf --mypy-config-file pyproject.toml --allowlist stubtest-allowlist.txt
	$(PYTEST) -m 'not systems'

## Check the code for macOS, test it for Windows under Wine, and test the manylinux wheels and the older Salt.
test-systems: extension systems-tools test-windows
	scripts/cross macos clippy --workspace --exclude kubeconf-benches -- -D warnings
	$(PYTEST) -m systems --ignore tests/windows

# Debian's Wine ends without a word if its heap is put where Windows has a fixed page, so addresses are not randomised.
test-windows: tools systems-tools
	mypy --config-file kubeconf-py/pyproject.toml --platform win32
	scripts/cross windows build --workspace --exclude kubeconf-benches
	scripts/without-network setarch --addr-no-randomize pytest tests/windows

## Build the wheels, source distributions and crates, install each elsewhere, and run it.
test-packaging: tools
	pytest tests/packaging

## Build the command and the Python extension for debugging, and let .tools/venv import this checkout's package.
extension: tools
	cargo build --workspace --locked --lib --bins --examples
	install $(BUILD)/debug/$(LIBRARY) kubeconf-py/python/kubeconf/_native.abi3.so
	for folder in $(TOOLS)/venv/lib/*/site-packages; do echo $(CURDIR)/kubeconf-py/python > $$folder/kubeconf_py.pth; done

## Build both wheels in DIST, for any Linux with glibc 2.17 or later.
dist:
	scripts/install-tools zig
	for package in kubeconf-py kubeconf-cli; do \
	  PATH="$(TOOLS)/zig/bin:$$PATH" maturin build --locked --profile $(PROFILE) --zig --compatibility manylinux2014 \
	    --manifest-path $$package/Cargo.toml --out $(DIST) || exit; \
	done

## Run each fuzz target, or those in FUZZ_TARGETS, for FUZZ_SECONDS.
fuzz: $(TOOLS)/cargo/bin/cargo-fuzz
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

$(TOOLS)/cargo/bin/cargo-fuzz:
	cargo install --debug --locked --root $(TOOLS)/cargo cargo-fuzz@0.13.2

# Nothing is linked, so libFuzzer's C++ need not be compiled.
lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --locked --all-targets -- -D warnings
	scripts/check-features
	cargo fmt $(FUZZ) --check
	CUSTOM_LIBFUZZER_PATH=/dev/null cargo clippy $(FUZZ) --locked --target-dir $(BUILD) -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --workspace --locked --no-deps --exclude kubeconf-cli --exclude kubeconf-benches
	ruff check
	ruff format --check
	mypy --config-file kubeconf-py/pyproject.toml
	scripts/lint-scripts

## Time every feature beside its peer. ONLY=REGEX picks rows, as in ONLY='edit, CLI'. Linux only.
bench: tools
	PYO3_BUILD_EXTENSION_MODULE=1 cargo build --release --workspace --locked
	mkdir -p target/release/python
	cp -r kubeconf-py/python/kubeconf target/release/python/
	cp target/release/libkubeconf_native.so target/release/python/kubeconf/_native.abi3.so
	python -m compileall -q target/release/python
	PYTHONPATH=tests python benches/run.py '$(ONLY)'

tools:
	scripts/install-tools

systems-tools: tools
	scripts/install-tools zig systems
