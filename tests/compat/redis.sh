#!/usr/bin/env bash
# redis.sh LIBRARY: Debian's redis-server, which is linked to jemalloc, reports arena's heap and can purge it.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# With no delay running, only the purge can return the memory.
ARENA_RETURN_DELAY=never LD_PRELOAD=$1 \
  redis-server --port 0 --unixsocket socket --save '' --enable-debug-command local --logfile log &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
ask() { redis-cli -s socket "$@"; }
until [[ $(ask ping 2>/dev/null) == PONG ]]; do
  kill -0 "$server" || fail "redis-server ended: $(cat log)"
  sleep 0.02
done

# The server refreshes these figures ten times a second.
expect_soon() {
  local used_memory used_memory_rss allocator_allocated allocator_active allocator_resident name value
  for _ in {1..200}; do
    while IFS=$':\r' read -r name value _; do
      case $name in
        used_memory | used_memory_rss | allocator_allocated | allocator_active | allocator_resident)
          printf -v "$name" %d "$value"
          ;;
      esac
    done < <(ask info memory)
    (($1)) && return
    sleep 0.05
  done
  fail "not $1: used $used_memory, RSS $used_memory_rss, allocated $allocator_allocated," \
    "active $allocator_active, resident $allocator_resident"
}
mib=$((1 << 20))

expect_output OK ask debug populate 100000 key 600
expect_soon "used_memory > 60 * $mib && allocator_allocated >= used_memory && allocator_allocated < used_memory + 2 * $mib"
expect_soon "allocator_allocated <= allocator_active && allocator_active <= allocator_resident"
expect_soon "allocator_resident < used_memory_rss + 4 * $mib && allocator_resident > used_memory_rss - 24 * $mib"
expect_match 0 'Allocated: [0-9]{8},.*arena: statistics' ask memory malloc-stats

expect_output OK ask flushall async # the other kind purges by itself
expect_soon "allocator_allocated < 4 * $mib && allocator_resident > 60 * $mib && used_memory_rss > 60 * $mib"
expect_output OK ask memory purge
expect_soon "allocator_resident < 10 * $mib && used_memory_rss < 30 * $mib"

ask shutdown nosave
wait "$server"
