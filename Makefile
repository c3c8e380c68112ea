TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/venv/bin:$(PATH)

.PHONY: test lint tools

## Install the test tools, then run every check and test.
test: lint
	cargo test --workspace --locked
	cargo build --workspace --locked --bins --examples
	pytest

lint: tools
	cargo fmt --all --check
	cargo clippy --workspace --locked --all-targets -- -D warnings
	scripts/check-features
	ruff check
	ruff format --check
	scripts/lint-scripts

tools:
	scripts/install-tools
