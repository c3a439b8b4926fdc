#!/usr/bin/env bash
# The library builds against musl, and replaces musl's malloc when preloaded.
# shellcheck source=tests/ports/build.sh
source "$(dirname "$0")/build.sh"
require_commands musl-gcc
build_library --toolchain "$project_root/cmake/toolchains/musl.cmake"

compile musl-gcc exercise ports/exercise.c
compile musl-gcc life_cycle process/life_cycle.c
compile musl-gcc fork_handlers process/fork_handlers.c
compile musl-gcc plugin_host process/plugin_host.c
compile musl-gcc plugin.so process/c_plugin.c -shared -fPIC
compile musl-gcc harm harm/runner.c -I"$project_root/tests" "$project_root"/tests/harm/{tools,threads,returning}.c
compile musl-gcc arena_plugin.so process/arena_plugin.c -shared -fPIC "$library"

# The manual's limit: musl loads initial-exec thread-local data only at the start.
expect_match 1 'initial-exec TLS' env LD_LIBRARY_PATH="${library%/*}" ./plugin_host ./arena_plugin.so
expect_output '' env LD_LIBRARY_PATH="${library%/*}" LD_PRELOAD=libarena.so.0 ./plugin_host ./arena_plugin.so

LD_PRELOAD=$library ./harm tiered
for design in "${designs[@]}"; do
  preload=(env ARENA_DESIGN="$design" LD_PRELOAD="$library")
  expect_output "$design $(getconf PAGESIZE)" "${preload[@]}" ./exercise
  expect_match 0 $'^constructor\n.*\natexit\ndestructor$' "${preload[@]}" ./life_cycle
  expect_output '' "${preload[@]}" ./fork_handlers
  expect_output '' "${preload[@]}" ./plugin_host ./plugin.so
done
