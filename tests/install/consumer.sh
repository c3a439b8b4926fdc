# shellcheck shell=bash
# Sourced by the tests of this directory, which all take BUILD_DIRECTORY and VERSION. They work on a copy of consumer/.
# shellcheck source=tests/support/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/../support/harness.sh"
build=$1 version=$2
cp -r "$project_root/tests/install/consumer" .

# Installs and then moves the tree, so a path that was recorded absolutely points nowhere.
install_to() {
  DESTDIR=$scratch/staging cmake --install "$build" --prefix /arena >/dev/null
  mv "$scratch/staging/arena" "$1"
}

# The command prints "hello" with arena as its malloc: only arena objects to this setting.
expect_arena() { expect_match 0 '^arena: .*ARENA_DESIGN.*hello$' env ARENA_DESIGN=none "$@"; }

# build_consumer LIBRARIES CMAKE_OPTION...: builds and runs both programs against each arena::LIBRARY in the list.
build_consumer() {
  local library
  cmake -S consumer -B consumer-build -G Ninja -DLIBRARIES="${1// /;}" "${@:2}"
  for library in $1; do
    cmake --build consumer-build --parallel 2 --target "unaware_$library" "headers_$library"
    expect_arena "consumer-build/unaware_$library"
    expect_output "$version 7" "consumer-build/headers_$library"
  done
}
