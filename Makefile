PACKAGES := packaging/install-packages.sh
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
HAS_DISPLAY := $(DISPLAY)$(WAYLAND_DISPLAY)$(filter Darwin,$(shell uname))
# rustup may have been installed since this shell started.
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

.PHONY: run install dist licenses test test-agents chaos lint fuzz bench fixtures screenshot gallery

# Opens the window. With no display, builds no window and attaches to a shell in this terminal.
run:
ifneq ($(HAS_DISPLAY),)
	@$(PACKAGES) build use window
	cargo build --release --locked --package lumbridge
	$(RELEASE)/lumbridge
else
	@$(PACKAGES) build use
	cargo build --release --locked --package lumbridge --no-default-features
	@if [ -t 0 ] && [ -t 1 ]; then $(RELEASE)/lumbridge attach; \
	else echo "There is no display or terminal here. In a terminal, run: $(RELEASE)/lumbridge attach"; fi
endif

# Puts the executables in ~/.cargo/bin. Running sessions go on.
install:
	@$(PACKAGES) build use $(if $(HAS_DISPLAY),window)
	cargo install --locked --force --path crates/lumbridge $(if $(HAS_DISPLAY),,--no-default-features)

# Writes the .deb, the desktop and server archives, their checksums and the licence notices to dist/.
dist: licenses
	@$(PACKAGES) build dist
	built=$$(packaging/dist/build.sh) && packaging/dist/pack.sh "$$built" dist

licenses:
	@$(PACKAGES) build
	packaging/dist/licenses.sh

test:
	@$(PACKAGES) build window test
	cargo test --workspace --locked

# The real agents against a scripted model, one at a time. `make test-agents AGENTS=codex` runs only that one.
test-agents:
	@$(PACKAGES) build window test agents
	tests/install-agents.sh $(or $(CARGO_TARGET_DIR),target)/agents $(AGENTS)
	cargo test --workspace --locked --test e2e -- \
		--ignored --test-threads 1 --nocapture \
		$(foreach tests,real_agents real_agents_in_chat real_agents_in_sandbox real_agents_in_tasks real_agents_over_mcp real_agents_usage,$(addprefix $(tests)::,$(or $(AGENTS),'')))

# 1,000 faults under a mixed load, from a new seed. `make chaos SEED=7 FAULTS=200` chooses them.
chaos:
	@$(PACKAGES) build test
	SEED=$(SEED) FAULTS=$(FAULTS) cargo test --locked --package lumbridge --no-default-features --test e2e -- \
		--ignored --nocapture chaos::

lint:
	@$(PACKAGES) build lint
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run packaging/*.sh packaging/*/*.sh tests/*.sh tests/fuzz/*.sh
	flake8 --max-line-length 100 examples packaging
	mypy --strict --ignore-missing-imports --cache-dir /dev/null examples/*.py packaging/dist/*.py

# Five minutes for each parser. `make fuzz TARGETS="scanner plan" SECONDS=30` runs less.
fuzz:
	@$(PACKAGES) build fuzz
	tests/fuzz/build.sh
	tests/fuzz/run.sh $(or $(SECONDS),300) $(TARGETS)

# `make bench PARTS="flood echo"` runs only those parts.
bench:
	@$(PACKAGES) build window bench
	cargo bench --locked --profile dist --workspace --bench bench -- $(PARTS)

# Records this version's data home, API, keeper exchange and JSON shapes in tests/fixtures, beside the earlier ones.
fixtures:
	@$(PACKAGES) build test
	cargo test --package lumbridge --no-default-features --locked --test e2e -- --ignored --exact compatibility::record

# Takes the README's picture again, from the real app. `make gallery` puts one of every state in target/tmp/gallery.
screenshot gallery:
	@$(PACKAGES) build window test picture
	tests/install-agents.sh $(or $(CARGO_TARGET_DIR),target)/agents claude
	cargo test --workspace --locked --test e2e -- --ignored pictures::$(if $(filter gallery,$@),of_every_state,for_the_readme)
