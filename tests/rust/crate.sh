#!/usr/bin/env bash
# crate.sh TARGET_DIRECTORY: the crate's own tests.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

cargo test --locked --manifest-path "$project_root/rust/Cargo.toml" --target-dir "$1"
