# shellcheck shell=bash
# The server takes redis-benchmark's load, frees on a background thread, saves from a forked child and reloads.
"$@" redis-server --port 0 --unixsocket socket --save '' --enable-debug-command local --logfile log &
server=$!
trap 'kill "$server" 2>/dev/null || true' EXIT
ask() { redis-cli -s socket "$@"; }
until [[ $(ask ping 2>/dev/null) == PONG ]]; do kill -0 "$server" && sleep 0.02; done

redis-benchmark -s socket -q -n 10000 -P 16 -d 200 -r 5000 -t set,get,sadd,hset,zadd >/dev/null
ask flushall async
redis-benchmark -s socket -q -n 10000 -P 16 -t incr >/dev/null
ask debug populate 20000 key 100
ask bgsave
while [[ $(ask info persistence) == *rdb_bgsave_in_progress:1* ]]; do sleep 0.02; done
ask info persistence | grep rdb_last_bgsave_status
ask debug reload nosave
ask get counter:__rand_int__
ask debug digest
ask shutdown nosave
wait "$server"
