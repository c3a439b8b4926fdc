#!/usr/bin/env bash
# named.sh LIBRARY: Debian's named, which allocates with mallocx and creates arenas, serves a zone and ends cleanly.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
named=$project_root/build/bind9/usr/sbin/named
[[ -x $named ]] || skip "bind9 is not unpacked; scripts/test does that on Debian and Ubuntu"

port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
sed "s/@PORT@/$port/" "$project_root/bench/races/named.conf" >named.conf
{
  printf '%s\n' '@ 60 SOA ns admin 1 60 60 60 60' '@ 60 NS ns' 'ns 60 A 127.0.0.1'
  seq 20000 | sed 's/.*/host& 60 TXT "number &"/'
} >zone

ARENA_STATS=json LD_PRELOAD=$1 "$named" -g -4 -n 2 -c named.conf 2>log &
server=$!
trap 'kill "$server" 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
until grep -q ' running$' log && grep -q 'all zones loaded' log; do
  kill -0 "$server" || fail "named ended: $(tail log)"
  sleep 0.05
done
if grep -E 'address in use|not listening' log; then fail "named did not get its port"; fi

ask() { dig -r @127.0.0.1 -p "$port" +norecurse +short +time=20 "$@"; }
seq 1 100 20000 | sed 's/.*/host&.arena.test TXT/' >queries
expect_output "$(seq 1 100 20000 | sed 's/.*/"number &"/')" ask -f queries
expect_output '"number 7"' ask +tcp host7.arena.test TXT
expect_output '' ask absent.arena.test TXT
[[ $(ask arena.test AXFR | grep -c number) == 20000 ]] || fail "the zone's transfer lacks records"
printf '%s\n' "server 127.0.0.1 $port" 'zone arena.test' 'add new.arena.test 60 TXT added' send | nsupdate
expect_output '"added"' ask new.arena.test TXT

# On its way out it checks that every byte that it allocated was freed.
kill "$server"
wait "$server" || fail "named ended with status $?: $(tail log)"
grep -q '^{"version":.*"live_bytes"' log || fail "named did not run on arena"
