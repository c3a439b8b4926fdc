# shellcheck shell=bash
# Enough lines for sort to use its threads.
seq 300000 | rev >lines
"$@" sort --parallel=4 --buffer-size=64M lines | cksum
