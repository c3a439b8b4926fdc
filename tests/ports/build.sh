# shellcheck shell=bash
# Sourced by the tests of this directory.
# shellcheck source=tests/support/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/harness.sh"

# shellcheck disable=SC2034  # the tests use it
designs=(tiered arenas per-thread one-lock)

require_commands() {
  local name
  for name in "$@"; do command -v "$name" >/dev/null || skip "$name is not installed"; done
}

# build_library CMAKE_OPTION...: builds libarena.so, without a warning, and sets `library` to it.
build_library() {
  cmake -S "$project_root" -B build -G Ninja -DBUILD_TESTING=OFF -DCMAKE_COMPILE_WARNING_AS_ERROR=ON \
    -DCMAKE_PROJECT_arena_INCLUDE="$project_root/tests/support/quick_build.cmake" "$@"
  cmake --build build --target arena --parallel 2
  # shellcheck disable=SC2034  # the tests use it
  library=$(find "$PWD/build" -name libarena.so)
}

# compile COMPILER PROGRAM SOURCE [OPTION...], where SOURCE is under tests/.
compile() {
  "$1" -O1 -fno-builtin -pthread -D_GNU_SOURCE -I"$project_root/alloc/include" -o "$2" "$project_root/tests/$3" "${@:4}"
}
