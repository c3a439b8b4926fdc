#!/usr/bin/env bash
# Preloads arena into a program that knows nothing of it. Usage: preload.sh [PATH_TO_LIBARENA_SO]
set -eu
library=${1:-$(arena-run printenv LD_PRELOAD)}

echo "sort, with arena as its malloc:"
printf '%s\n' pear apple fig | LD_PRELOAD=$library sort

# The loader only warns if it cannot preload a library, and ignores LD_PRELOAD in a static program. Ask it who won.
echo "malloc comes from:"
LD_DEBUG=bindings LD_PRELOAD=$library sort /dev/null 2>&1 | sed -n "s/.* to \(.*\) \[0\]: .* .malloc'.*/\1/p" | sort -u
