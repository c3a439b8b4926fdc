#!/usr/bin/env bash
# clang.sh SUITE...: the library that clang builds passes the suites of the main build.
# shellcheck source=tests/ports/build.sh
source "$(dirname "$0")/build.sh"
require_commands clang clang++
# With the flag of Ubuntu's packaging, under which a program's own operators must still be called.
build_library -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_SHARED_LINKER_FLAGS=-Wl,-Bsymbolic-functions

"$project_root/tests/abi/library.sh" "$library" libarena.so.0
for suite in "$@"; do
  ARENA_DESIGN=tiered LD_PRELOAD=$library "$suite" --gtest_brief=1 \
    --gtest_filter='-*ManyThreads.*:AMillionThreads.*:Checked.*:*/shared:*/archive:*/fully_static'
done
compile clang exercise ports/exercise.c
for design in "${designs[@]}"; do
  expect_output "$design $(getconf PAGESIZE)" env ARENA_DESIGN="$design" LD_PRELOAD="$library" ./exercise
done
