#!/usr/bin/env bash
# Plain -larena is enough for a program that allocates, also under --as-needed.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

install_to prefix
LIBRARY_PATH=$(dirname "$(find "$scratch/prefix" -name libarena.so)")
export LIBRARY_PATH LD_LIBRARY_PATH=$LIBRARY_PATH

cc -O2 -Wl,--as-needed consumer/only_malloc.c -larena -o with_malloc
expect_arena ./with_malloc
c++ -O2 -Wl,--as-needed consumer/only_new.cpp -larena -o with_new
expect_arena ./with_new
cc -static consumer/only_malloc.c -larena -o fully_static
expect_arena ./fully_static

# The manual's flags for a program that names no allocation function.
cc -Wl,--as-needed consumer/unaware.c -Wl,--push-state,--no-as-needed -larena -Wl,--pop-state -o unaware
expect_arena ./unaware
