#!/usr/bin/env bash
# run_example.sh BUILD_DIRECTORY VERSION EXAMPLE: runs one of LD_PRELOAD_examples/ against an installed arena.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/../install/consumer.sh"
examples=$project_root/LD_PRELOAD_examples
install_to prefix
PATH=$scratch/prefix/bin:$PATH

preload() { expect_match 0 $'apple\nfig\npear\nmalloc comes from:\n[^\n]*/libarena.so[.0-9]*$' "$examples/preload.sh"; }

count_system_calls() {
  expect_match 0 $'^glibc:\n.* mmap\n.* total\narena:\n.* mmap\n.* total$' "$examples/count_system_calls.sh"
}

compare_designs() {
  local row=': [0-9.]+ s, peak [0-9]+ KiB'
  expect_match 0 "^tiered$row.arenas$row.per-thread$row.one-lock$row\$" "$examples/compare_designs.sh"
}

python() {
  expect_match 0 'arena: ([0-9]+) MiB with all records, ([0-9]+) MiB with the 200 that are kept$' "$examples/python/run.sh"
  ((2 * BASH_REMATCH[2] < BASH_REMATCH[1])) || fail "the memory did not go back: ${BASH_REMATCH[0]}"
}

leak() {
  [[ -e $scratch/prefix/bin/arena-profile ]] || skip "the build has left arena-profile out"
  expect_match 0 $'function\n *[0-9.]+ MiB[^\n]* open_session  [^\n]*server.c:14' "$examples/leak/find.sh"
}

google_test() {
  cmake -S "$examples/google_test" -B example -G Ninja -DCMAKE_PREFIX_PATH="$scratch/prefix"
  cmake --build example
  expect_match 0 'PASSED  \] 3 tests' example/queue_test
  # With another malloc in front, the helpers fail instead of passing on no evidence.
  expect_match 1 "arena is not this program's malloc" env LD_PRELOAD=libc.so.6 example/queue_test
}

# serve_redis [NAME=VALUE...] COMMAND...: the server answers on ./socket, and arena answers its calls of jemalloc.
serve_redis() {
  env LD_LIBRARY_PATH="$(dirname "$(find "$scratch/prefix" -name libarena.so)")" "$@" >log 2>errors &
  # redis saves its data into the directory as it ends.
  trap 'kill $! 2>/dev/null && wait $! || true; rm -rf "$scratch"' EXIT
  until [[ $(redis-cli -s socket ping 2>/dev/null) == PONG ]]; do
    kill -0 $! || fail "the server ended: $(cat log errors)"
    sleep 0.02
  done
  expect_match 0 'arena: statistics' redis-cli -s socket memory malloc-stats
  expect_output '' cat errors
}

container() {
  local library
  library=$(sed -n 's|^ENV LD_PRELOAD=.*/||p' "$examples/container/Dockerfile")
  serve_redis LD_PRELOAD="$library" redis-server --port 0 --unixsocket socket
}

systemd() {
  local unit=$examples/systemd/redis-arena.service environment command
  mapfile -t environment < <(sed -n 's/^Environment=//p' "$unit")
  read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
  serve_redis "${environment[@]}" "${command[@]}"

  command -v systemd-analyze >/dev/null || skip "the command ran, but there is no systemd to verify the unit"
  systemd-analyze verify "$unit" 2>complaints || fail "$(cat complaints)"
  if grep redis-arena complaints; then fail "systemd objects to the unit"; fi
}

"$3"
