#!/usr/bin/env bash
# find_package(arena) gives the four libraries.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

install_to "moved prefix"
build_consumer "arena static checked compat" -DCMAKE_PREFIX_PATH="$scratch/moved prefix"

readelf --dynamic consumer-build/unaware_checked >checked
grep -q 'NEEDED.*libarena-checked' checked || fail "arena::checked is not the checked library"
readelf --dynamic consumer-build/unaware_compat >compat
grep -q 'NEEDED.*libarena-compat' compat || fail "arena::compat is not the library for other allocators' callers"
readelf --dynamic consumer-build/unaware_static >static
if grep -E 'NEEDED.*(libarena|libstdc)' static; then fail "a C program with arena::static needs more than libc"; fi
