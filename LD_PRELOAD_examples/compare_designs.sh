#!/usr/bin/env bash
# Runs a command once under each design. For repeated runs with error bars, use `scripts/bench compare`.
# Usage: compare_designs.sh [COMMAND...]
set -eu
(($#)) || set -- stress-ng --quiet --malloc 1 --malloc-pthreads 4 --malloc-ops 30000 --malloc-max 2000

for design in tiered arenas per-thread one-lock; do
  command time --format="$design: %e s, peak %M KiB" arena-run --design "$design" -- "$@" >/dev/null
done
