#!/usr/bin/env bash
# The library works on aarch64, under qemu-user, with pages of 4, 16 and 64 KiB.
# shellcheck source=tests/ports/build.sh
source "$(dirname "$0")/build.sh"
require_commands aarch64-linux-gnu-g++ qemu-aarch64
# With link-time optimisation, as distributions build their packages.
build_library --toolchain "$project_root/cmake/toolchains/aarch64.cmake" -DCMAKE_CXX_FLAGS=-flto

compile aarch64-linux-gnu-gcc exercise ports/exercise.c "$project_root/tests/ports/qemu_mincore.c" -rdynamic
compile aarch64-linux-gnu-gcc life_cycle process/life_cycle.c
compile aarch64-linux-gnu-gcc plugin_host process/plugin_host.c
compile aarch64-linux-gnu-g++ plugin.so process/cpp_plugin.cpp -shared -fPIC
compile aarch64-linux-gnu-g++ operators process/replaced_operators.cpp -DREPLACE_ARRAY
compile aarch64-linux-gnu-gcc arena_plugin.so process/arena_plugin.c -shared -fPIC
emulate() { qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD="$library" "$@"; }

# qemu 9 and later cannot pretend to have larger pages.
page_sizes=(4096)
if [[ $(qemu-aarch64 --version) =~ version\ [0-8]\. ]]; then page_sizes+=(16384 65536); fi

expect_output $'plain 0\narray 3\naligned 0\naligned array 0' emulate ./operators
expect_output '' emulate ./plugin_host ./plugin.so
expect_output '' emulate ./plugin_host ./arena_plugin.so # here libc's symbols share a segment with its code
for design in "${designs[@]}"; do
  export ARENA_DESIGN=$design
  expect_match 0 $'^before constructors\n.*\natexit\ndestructor$' emulate ./life_cycle
  expect_output "$design 4096" emulate ./exercise
  for page_size in "${page_sizes[@]:1}"; do expect_output "$design $page_size" emulate -p "$page_size" ./exercise; done
done
echo "Page sizes tested: ${page_sizes[*]}"
