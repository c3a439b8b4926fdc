#!/usr/bin/env bash
# library.sh LIBRARY SONAME [MORE_SYMBOLS]: what the dynamic loader sees of a shared library.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
library=$1 soname=$2

# nm would show a symbol's version after an @, and a malloc with a version of ours replaces nothing.
diff <(grep -hv -e '^#' -e '^$' "$project_root/tests/abi/symbols.txt" "${@:3}" | sort) \
  <(nm --dynamic --defined-only --format=just-symbols "$library" | sort) ||
  fail "the exported symbols differ from symbols.txt ('<' is missing, '>' is not listed)"

readelf --dynamic --segments --wide "$library" >headers
grep -qF "soname: [$soname]" headers || fail "the soname is not $soname"
expect_output libc.so.6 sed -n '/(NEEDED)/ { /\[ld-linux/d; s/.*\[\(.*\)\]/\1/p }' headers

# Any other model of thread-local storage may call malloc. This one comes out of a small space that all libraries share.
grep -q STATIC_TLS headers || fail "thread-local storage is not initial-exec"
tls_bytes=$(awk '$1 == "TLS" { print $6 }' headers)
((tls_bytes <= 512)) || fail "$((tls_bytes)) bytes of thread-local storage may make dlopen fail"
