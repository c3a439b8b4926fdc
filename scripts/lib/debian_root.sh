# shellcheck shell=bash
# Unpacks packages of any Debian release into a directory, to link against. It needs no root rights and no container,
# only apt and debian-archive-keyring. DEBIAN_MIRROR overrides the default.

debian_mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}

# download RELEASE PACKAGE...: into the current directory, with lists of its own, so that this system's stay as they are.
download() {
  local keys=/usr/share/keyrings/debian-archive-keyring.gpg
  local apt_get=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::Status=$PWD/status" -o "Dir::Cache=$PWD"
    -o Acquire::Languages=none -o APT::Sandbox::User=root)
  echo "deb [signed-by=$keys] $debian_mirror $1 main" >sources.list
  mkdir -p lists/partial
  touch status
  "${apt_get[@]}" update
  "${apt_get[@]}" download "${@:2}"
}

# unpack_into ROOT RELEASE PACKAGE...: with /lib merged into /usr/lib and no link that leads out. ROOT/contents gets a
# line for each package: its name, its source package and that one's version.
unpack_into() (
  root=$1
  mkdir -p "$root"/{usr/lib,usr/lib64,packages}
  ln -sfn usr/lib "$root/lib"
  ln -sfn usr/lib64 "$root/lib64"
  cd "$root/packages" || exit
  download "${@:2}"
  for package in *.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    # shellcheck disable=SC2016  # dpkg-deb expands the fields
    dpkg-deb --show --showformat='${Package} ${source:Package} ${source:Version}\n' "$package" >>"$root/contents"
  done
  cd "$root" || exit
  rm -r packages
  find "$root" -lname '/*' ! -lname "$root/*" | while read -r path; do ln -sfn "$root$(readlink "$path")" "$path"; done
)

# make_bullseye_root ROOT [PACKAGE...]: glibc 2.31 and a static C++ runtime for it. Debian 11's own runtime is too old
# for this system's compiler, so it is this system's, with what that misses in the old glibc.
make_bullseye_root() {
  local root=$1 libraries
  libraries=$root/usr/lib/$(gcc -print-multiarch)
  unpack_into "$root" bullseye libc6 libc6-dev libgcc-s1 libgcc-10-dev "${@:2}"
  cp "$root"/usr/lib/gcc/*/*/libgcc_eh.a "$(g++ -print-file-name=libstdc++.a)" "$libraries"
  gcc -c -O2 -fPIC "$(dirname "${BASH_SOURCE[0]}")/old_glibc.c" -o "$libraries/old_glibc.o"
  ar rs "$libraries/libstdc++.a" "$libraries/old_glibc.o"
}
