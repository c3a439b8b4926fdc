#!/usr/bin/env bash
# FetchContent takes arena from a git URL, with none of its tests, bench or install rules.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

# A repository of the files as they are now, so that the test needs no commit and no .git.
mkdir repository
cp -r "$project_root"/{CMakeLists.txt,LICENSE,alloc,bench,cmake,docs,scripts,tests} repository
export GIT_CONFIG_GLOBAL=/dev/null
git -C repository init --quiet --initial-branch=main
git -C repository add .
git -C repository -c user.name=test -c user.email=test commit --quiet --message "Add arena"

build_consumer arena -DGIT_URL="file://$scratch/repository" -DBUILD_TESTING=ON \
  -DCMAKE_PROJECT_arena_INCLUDE="$project_root/tests/support/quick_build.cmake"

ninja -C consumer-build -t targets all >target-list
if grep -E 'arena-build/(tests|bench)/' target-list; then fail "the consumer got arena's tests or bench"; fi
grep -qx 'CMAKE_BUILD_TYPE:STRING=' consumer-build/CMakeCache.txt || fail "arena changed the consumer's build type"
cmake --install consumer-build --prefix installed
[[ ! -e installed ]] || fail "installing the consumer installed arena"
