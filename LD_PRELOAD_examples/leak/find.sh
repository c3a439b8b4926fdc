#!/usr/bin/env bash
# Finds the leak in server.c: the function at the top of the list allocated what was still live at exit.
set -eu
source_file=$(realpath "$(dirname "$0")/server.c")
cd "$(mktemp -d)"
trap 'rm -r "$PWD"' EXIT
cc -g "$source_file" -o server

arena-profile --by live -- ./server
