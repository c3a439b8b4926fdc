# shellcheck shell=bash
# stress-ng checks its blocks itself. It restarts a worker that dies, so its log is searched for that as well.
"$@" stress-ng --malloc 2 --malloc-pthreads 3 --malloc-ops 20000 --malloc-max 2000 --verify --verbose >log 2>&1 ||
  { cat log && exit 1; }
grep -E 'arena:|fail:|child died|killed by' log || true
grep -o '[a-z]*successful run completed' log
