#!/usr/bin/env bash
# pkg-config's flags link arena into any program, also under --as-needed and statically.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

install_to prefix
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name arena.pc)")
export PKG_CONFIG_PATH LD_LIBRARY_PATH=$PKG_CONFIG_PATH/..
expect_output "$version" pkg-config --modversion arena
read -ra flags < <(pkg-config --cflags --libs arena)

cc -Wl,--as-needed consumer/unaware.c "${flags[@]}" -o unaware
expect_arena ./unaware
cc -static consumer/unaware.c "${flags[@]}" -o unaware_static
expect_arena ./unaware_static
c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror consumer/headers.cpp "${flags[@]}" -o headers
expect_output "$version 7" ./headers
