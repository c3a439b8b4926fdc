#!/usr/bin/env bash
# git_dependency.sh PLUGIN_HOST
# A project outside the checkout takes the crate from a git URL, with the feature that replaces C's malloc, and builds
# it from the copy that `cargo vendor` makes.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# A repository of the files as they are now, so that the test needs no commit and no .git.
# Cargo keeps its clone under the repository's name.
repository=arena-${scratch##*.}
trap 'rm -rf "$scratch" "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"$repository"-*' EXIT
mkdir "$repository"
tar -C "$project_root" --exclude=target -c alloc rust | tar -C "$repository" -x
git() { GIT_CONFIG_GLOBAL=/dev/null command git -C "$repository" -c user.name=test -c user.email=test "$@"; }
git init --quiet --initial-branch=main
git add .
git commit --quiet --message "Add arena"

cp -r "$project_root/tests/rust/consumer" .
cat >consumer/Cargo.toml <<END
[package]
name = "consumer"
version = "0.0.0"
edition = "2021"

[lib]
crate-type = ["cdylib"]

[dependencies]
arena-alloc = { git = "file://$scratch/$repository", features = ["override"] }
END
cp "$project_root/rust/Cargo.lock" consumer # for the same version of cc
mkdir .cargo
cargo vendor --respect-source-config --manifest-path consumer/Cargo.toml >vendored.toml
mv vendored.toml .cargo/config.toml
rm -rf "$repository"
cargo build --offline --manifest-path consumer/Cargo.toml --target-dir target

expect_output 'Rust: 8 MiB, C: 8 MiB' target/debug/consumer
expect_match 0 'statistics of process [0-9]+, design one-lock' env ARENA_DESIGN=one-lock ARENA_STATS=1 target/debug/consumer
expect_output '' "$1" target/debug/libconsumer.so
readelf --dynamic target/debug/consumer >needed
if grep -E 'NEEDED.*(libarena|libstdc)' needed; then fail "the program needs a library that Rust's own do not"; fi
