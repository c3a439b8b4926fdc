#!/usr/bin/env bash
# CPack's tarball holds everything, and works wherever it is unpacked.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

cpack --config "$build/CPackConfig.cmake" -G TGZ -B packages
mkdir unpacked
tar -xzf packages/arena-"$version"-linux-*.tar.gz --strip-components=1 -C unpacked

for file in libarena{,-checked,-compat}.so{,.0} libarena.a \
  arena{.h,.hpp,_gtest.hpp,.pc,-config.cmake,.3,-run.1,-stat.1,-profile,-profile.1} copyright{,.libiberty-dev}; do
  [[ $(find -L unpacked -name "$file" -type f) ]] || fail "$file is missing"
done
expect_arena unpacked/bin/arena-run echo hello
# shellcheck disable=SC2016  # the inner shell expands it
expect_match 0 'Most of the memory' unpacked/bin/arena-run sh -c 'exec unpacked/bin/arena-stat $$'
for page in unpacked/share/man/man*/*; do expect_output '' groff -t -man -ww -z "$page"; done
