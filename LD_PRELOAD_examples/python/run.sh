#!/usr/bin/env bash
# Python keeps small objects in an allocator of its own unless PYTHONMALLOC=malloc hands them all to malloc.
set -eu
program=$(dirname "$0")/records.py
export PYTHONMALLOC=malloc

echo "glibc: $(python3 "$program")"
echo "arena: $(arena-run -- python3 "$program")"
