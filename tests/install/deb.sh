#!/usr/bin/env bash
# CPack's .deb passes lintian, installs with dpkg, serves with no path given anywhere, and can be removed.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
(umask 077 && cpack --config "$build/CPackConfig.cmake" -G DEB -B packages)
deb=$(echo packages/libarena_"$version"_*.deb)
# All but libc are for arena-profile.
expect_match 0 '^libc6 [^,]*(, (libdw1|libelf1|zlib1g)[^,]*)*$' dpkg-deb --field "$deb" Depends
if dpkg-deb --contents "$deb" | grep '^.......-'; then fail "some files are not readable by all"; fi
command -v lintian >/dev/null || skip "lintian is not installed"
lintian --fail-on error "$deb" || fail "lintian found an error"

# In a mount namespace of its own, dpkg writes to overlays that vanish with the test.
if ((EUID != 0)) || ! unshare --mount true; then skip "installing the package needs root and a mount namespace"; fi

install_and_use() {
  local directory
  mkdir overlays
  mount -t tmpfs tmpfs overlays
  for directory in usr etc var; do
    mkdir -p "overlays/$directory"/{upper,work}
    mount -t overlay overlay "/$directory" \
      -o "lowerdir=/$directory,upperdir=overlays/$directory/upper,workdir=overlays/$directory/work" ||
      skip "cannot lay an overlay over /$directory"
  done

  dpkg --no-triggers --install "$1" # the triggers only index man pages and libraries, slowly
  expect_arena LD_PRELOAD=libarena.so echo hello
  expect_arena /usr/bin/arena-run echo hello
  expect_output "arena-stat $version" /usr/bin/arena-stat --version
  expect_output "arena-profile $version" /usr/bin/arena-profile --version
  cc consumer/only_malloc.c -larena -o with_malloc
  expect_arena ./with_malloc
  expect_output "$version" pkg-config --modversion arena
  build_consumer arena

  dpkg --no-triggers --purge libarena
  [[ ! -e /usr/bin/arena-run && ! -e /usr/lib/libarena.so.0 ]] || fail "removing the package left files behind"
}
export -f install_and_use build_consumer expect_arena expect_match expect_output fail skip
# shellcheck disable=SC2016  # the inner shell expands it
version=$version unshare --mount --propagation private bash -euc 'install_and_use "$1"' bash "$deb"
