# shellcheck shell=bash
# Sourced by the scripts, so that each sets up what it needs. Sets `project_root`; messages go to standard error.

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# What the `test` preset needs to configure and build.
# shellcheck disable=SC2034  # the scripts use it
build_packages=(cmake ninja-build g++ libgtest-dev libgmock-dev librapidcheck-dev libcli11-dev nlohmann-json3-dev)
build_packages+=(libjemalloc-dev libgoogle-perftools-dev)
build_packages+=(libdw-dev libiberty-dev libprotozero-dev zlib1g-dev) # for arena-profile

# require_packages DEBIAN_PACKAGE...
# Installs the missing ones on Debian and Ubuntu. Other systems name their packages differently, so there it says what
# is needed, and the step that lacks something reports it.
require_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Needed, by their Debian names: $*" >&2
    return 0
  fi

  local package missing=()
  for package in "$@"; do
    if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing with apt-get: ${missing[*]}" >&2
  update_package_lists
  apt_get_as_root install --no-install-recommends "${missing[@]}" >/dev/null
}

apt_get_as_root() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# One unreachable source fails the update, though the others may have all that is needed.
update_package_lists() { apt_get_as_root update >&2 || true; }

# require_rust
# Provides cargo, clippy and rustfmt. Debian 12's plain packages are too old for the crate, and its -web ones are not.
require_rust() {
  PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1; then
    return 0
  elif command -v rustup >/dev/null; then
    rustup component add clippy rustfmt
  elif apt-cache show cargo-web >/dev/null 2>&1; then
    require_packages cargo-web rust-web-clippy rustfmt-web
  else
    require_packages cargo rust-clippy rustfmt
  fi
}

# unpack_package PACKAGE VERSION
# Unpacks it into build/PACKAGE, for a package whose installation would start a server on this machine.
unpack_package() {
  local directory=$project_root/build/$1
  [[ $(cat "$directory/version" 2>/dev/null) != "$2" ]] || return 0
  rm -rf "$directory" && mkdir -p "$directory"
  (cd "$directory" && apt-get -qq -o APT::Sandbox::User=root download "$1=$2" && dpkg-deb --extract ./*.deb .) &&
    echo "$2" >"$directory/version"
}

# require_named
# Provides build/bind9/usr/sbin/named.
require_named() {
  local version
  require_packages bind9-libs bind9-dnsutils || return
  version=$(dpkg-query --show --showformat='${Version}' bind9-libs 2>/dev/null) || return 0
  unpack_package bind9 "$version"
}

# require_promtool
# Provides build/prometheus/usr/bin/promtool, unless there is one on the PATH. Any version will do.
require_promtool() {
  if command -v promtool >/dev/null || [[ -e $project_root/build/prometheus/version ]]; then return 0; fi
  if ! command -v apt-get >/dev/null; then
    echo "Without Prometheus's promtool, the tests that need it are skipped." >&2
    return 0
  fi
  # The lists may be missing or stale, as in a container's image.
  unpack_newest prometheus 2>/dev/null || { update_package_lists && unpack_newest prometheus; }
}

unpack_newest() {
  local version
  version=$(apt-cache show --no-all-versions "$1" | sed -n 's/^Version: //p') && unpack_package "$1" "$version"
}

# make_python_env DIRECTORY PIP_ARGUMENT...
make_python_env() {
  python3 -c 'import ensurepip' 2>/dev/null || require_packages python3 python3-venv || return
  [[ -x $1/bin/pip ]] || python3 -m venv "$1" || return
  # Python compiles the few modules that are used when it first imports them.
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}" >&2
}

# require_python_env [EXTRA]
# Makes build/venv with this project installed editable, and puts it first on PATH. It installs again only when
# pyproject.toml has changed.
require_python_env() {
  local extra=${1:-} venv=$project_root/build/venv
  local stamp=$venv/installed${extra:+-$extra}.toml

  if ! cmp -s "$project_root/pyproject.toml" "$stamp"; then
    echo "Installing the Python packages of pyproject.toml${extra:+ (with $extra)} into build/venv" >&2
    make_python_env "$venv" --editable "$project_root${extra:+[$extra]}" || return
    cp "$project_root/pyproject.toml" "$stamp"
  fi
  PATH=$venv/bin:$PATH
}
