#!/usr/bin/env bash
# arena-run, as installed.
# shellcheck disable=SC2016  # a dollar sign must reach the command as text
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

install_to prefix
PATH=$scratch/prefix/bin:$PATH
library=$(realpath "$(find prefix -name libarena.so)")

# It finds the library, also through a link to itself and from a directory whose name the loader would split.
expect_arena arena-run -- echo hello
ln -s "$scratch/prefix/bin/arena-run" link
expect_arena ./link echo hello
cp -a prefix "with space"
expect_arena "with space/bin/arena-run" echo hello
expect_match 0 libarena-checked arena-run --checked cat /proc/self/maps
cp "$library" other.so
expect_output "$(realpath other.so)" arena-run --library other.so printenv LD_PRELOAD

# Options become settings. An existing LD_PRELOAD stays, and the command's own arguments are left alone.
expect_output One_Lock arena-run --design One_Lock printenv ARENA_DESIGN
expect_output per-thread arena-run --design=per-thread printenv ARENA_DESIGN
expect_match 0 ARENA_STATS=1 arena-run --stats env
expect_match 0 ARENA_STATS=json arena-run --stats=json env
expect_match 0 "$(pwd -P)/my heap" arena-run --profile 'my heap' printenv ARENA_PROFILE
expect_output "$library:libm.so.6" env LD_PRELOAD=libm.so.6 arena-run printenv LD_PRELOAD
expect_output '[--design][a  b][][*][$HOME]' arena-run printf '[%s]' --design 'a  b' '' '*' '$HOME'
expect_output input arena-run cat <<<input

# The exit status and signals are the command's own.
expect_match 7 '^$' arena-run sh -c 'exit 7'
mkfifo ready
arena-run bash -c 'trap "exit 42" TERM; echo >ready; while sleep 0.01; do :; done' &
read -r <ready
kill -TERM $!
wait $! && status=0 || status=$?
((status == 42)) || fail "the command did not get the signal: status $status"

# A program that calls jemalloc or tcmalloc gets the library that has their functions.
one_line=$'[^\n]*$'
cc -fno-builtin consumer/calls_others.c -DALLOCATE='mallocx(9, 0)' -ljemalloc -o with_jemalloc
cc -fno-builtin consumer/calls_others.c -DALLOCATE='tc_malloc(9)' -ltcmalloc_minimal -o with_tcmalloc
printf '#!/usr/bin/env with_jemalloc\n' >script && chmod +x script
for program in ./with_jemalloc ./with_tcmalloc ./script; do
  PATH=$PATH:$scratch expect_arena arena-run "$program"
done
expect_arena arena-run --compat sh -c 'exec ./with_jemalloc'
ulimit -c 0
expect_match 134 'not ours.*libarena-compat.so' arena-run --library "$library" ./with_jemalloc
expect_match 134 '^arena-run: warning: ./with_tcmalloc is linked to libtcmalloc' arena-run --checked ./with_tcmalloc

# --print-library names the library that a run would take, and runs nothing.
expect_output "$library" arena-run --print-library
expect_output "$library" arena-run --print-library touch ran
[[ ! -e ran ]] || fail "--print-library ran the command"
expect_output "${library/libarena.so/libarena-checked.so}" arena-run --print-library --checked
expect_output "${library/libarena.so/libarena-compat.so}" arena-run --print-library -- ./with_jemalloc
expect_output "$(realpath other.so)" arena-run --library other.so --print-library
expect_match 0 $'^arena-run: warning: LD_PRELOAD cannot hold a space[^\n]*\n/.*/with space/.*/libarena.so[.0-9]*$' \
  "with space/bin/arena-run" --print-library

# Where the preload cannot take, the command runs after a warning.
for linkage in -static -static-pie; do
  cc "$linkage" consumer/unaware.c -o static
  expect_match 0 $'^arena-run: warning: ./static is statically linked[^\n]*\nhello$' arena-run ./static
done
cp "$(type -P true)" setuid && chmod u+s setuid
expect_match 0 "^arena-run: warning: ./setuid is setuid$one_line" arena-run ./setuid
expect_match 0 '^arena-run: warning: .*/go is a Go program.*go version' arena-run "$(go env GOROOT)/bin/go" version
printf '#!/bin/sh\necho hello\n' >script
expect_output hello arena-run ./script

# Statistics outlast the closing of standard error, at exit or before. A daemon's copy of it does not stay open.
expect_match 0 '^arena: statistics' arena-run --stats cat /dev/null
expect_match 0 '^arena: statistics' arena-run --stats bash -c 'exec 2>&-'
mkfifo release
arena-run --stats bash -c '(exec >&- 2>&-; read -r <release) &' 2>&1 | timeout 60 cat >/dev/null || daemon_held_pipe=1
echo >release
[[ ! ${daemon_held_pipe:-} ]] || fail "a daemon kept standard error open"

# Statistics that show nothing say why.
main='int main(void) { return 0; }'
cc -x c - -o idle <<<"$main"
cc -x c - -o own <<<"void* __libc_malloc(unsigned long); void* malloc(unsigned long n) { return __libc_malloc(n); } $main"
expect_match 0 '^arena: statistics.*next to nothing was ever live: the program' arena-run --stats ./idle
expect_match 0 '^arena: the program has a malloc of its own' arena-run --stats ./own
expect_match 0 '^arena: [^ ]*libjemalloc[^ ]* has a malloc of its own' \
  env ARENA_STATS=1 LD_PRELOAD="libjemalloc.so.2:$library" ./idle
expect_match 0 "^\\{$one_line" arena-run --stats=json ./own

# Mistakes get one line.
expect_match 0 '^Usage: arena-run' arena-run --help
expect_match 125 "^arena-run: no command$one_line" arena-run --stats --
expect_match 125 "^arena-run: unknown option '--fast'$one_line" arena-run --fast true
expect_match 125 '^arena-run: --design needs a value$' arena-run --design -- true
expect_match 125 '^arena-run: no such library: gone.so$' arena-run --library gone.so true
expect_match 127 '^arena-run: no-such-command: command not found$' arena-run no-such-command
cp -a prefix with:colon
expect_match 125 "^arena-run: the loader cannot preload$one_line" with:colon/bin/arena-run true
rm "$library"
expect_match 125 "^arena-run: cannot find libarena.so$one_line" arena-run true
expect_match 125 "^arena-run: cannot find libarena.so$one_line" arena-run --print-library
