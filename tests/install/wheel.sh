#!/usr/bin/env bash
# wheel.sh BUILD_DIRECTORY VERSION [WHEEL]: the wheel holds what it should, and works however pip installs it.
# Given a wheel, the test needs only what a slim container has, and Python.
# shellcheck source=tests/install/consumer.sh
source "$(dirname "$0")/consumer.sh"

wheel=${3:-$("$project_root/scripts/wheel")}
expect_output "arena_malloc-$version-py3-none-manylinux_2_31_$(uname -m).whl" basename "$wheel"
(($(stat --format=%s "$wheel") < 4 << 20)) || fail "the wheel is larger than 4 MiB"

python3 -m zipfile --extract "$wheel" unpacked
metadata=unpacked/arena_malloc-$version.dist-info
if grep '^Requires' "$metadata/METADATA"; then fail "the wheel has requirements"; fi
cmp "$metadata/licenses/LICENSE" "$project_root/LICENSE"

# Each bundled library has its licence, with the texts that that refers to. Debian names a package for its library.
licences=$metadata/licenses/bundled
for library in unpacked/*.data/data/libexec/arena/*; do
  name=$(basename "$library")
  [[ $name == libarena* ]] || grep -qi copyright "$licences/${name%%[-.]*}"* || fail "$name has no licence"
done
grep -q 'LESSER GENERAL PUBLIC' "$licences/common-licenses/LGPL-3" || fail "the text of elfutils' licence is missing"
grep -q '^libdw1: source at .*/elfutils/' "$licences/README" || fail "the source of elfutils is not named"

environment="$scratch/an environment"
python3 -m venv "$environment"
pip=("$environment/bin/python" -m pip --quiet --disable-pip-version-check)
"${pip[@]}" install --no-index "$wheel"

# With no compiler, and nothing else that arena-run does not need.
mkdir slim
for program in bash cat dirname env grep ldd readlink realpath sh; do ln -s "$(type -P "$program")" slim; done
in_environment() (PATH=$environment/bin:$scratch/slim "$@")

cat >app.py <<'END'
import ctypes, subprocess, sys
version = ctypes.CDLL(None).arena_version
version.restype = ctypes.c_char_p
print(version().decode(), flush=True)
if sys.argv[1:]:
    subprocess.run(sys.argv[1:], check=True)
END
for option in -- --checked --compat; do
  in_environment expect_output "$version"$'\n'"$version" arena-run "$option" python app.py python app.py
done
in_environment expect_arena arena-run sh -c 'echo hello'

# The tools read a running process. arena-profile also starts a command, and its own elfutils names the function.
cat >hoard.py <<'END'
import ctypes, os, subprocess, sys
allocate = ctypes.pythonapi.PyByteArray_FromStringAndSize
for _ in range(12):
    allocate(None, ctypes.c_ssize_t(8 << 20))
if sys.argv[1:]:
    PR_SET_PTRACER = 0x59616D61  # with Yama, a child may not otherwise read its parent
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(os.getpid()))
    subprocess.run(sys.argv[1:] + [str(os.getpid())], check=True)
END
in_environment expect_match 0 'Most of the memory' arena-run python hoard.py arena-stat
hoarded=' 96\.[0-9] MiB .* PyByteArray_FromStringAndSize'
in_environment expect_match 0 "$hoarded" arena-profile -- python hoard.py
in_environment expect_match 0 "$hoarded" arena-run --profile heap python hoard.py arena-profile --for 1s
expect_match 0 '/libexec/arena/libdw-' ldd "$environment/bin/arena-profile"

# The command gets the signal dispositions of its caller, which a launcher in Python would change.
in_environment expect_output "$(grep SigIgn /proc/self/status)" arena-run grep SigIgn /proc/self/status

# The manual's lines for a Dockerfile.
ln -s "$(in_environment arena-run --print-library)" libarena.so
in_environment expect_output "$version" env LD_PRELOAD="$scratch/libarena.so" python app.py

for page in arena-{run,stat,profile}.1; do cmp "$environment/share/man/man1/$page" "$project_root/docs/$page"; done

"${pip[@]}" install --no-index --target target "$wheel"
"${pip[@]}" uninstall --yes arena-malloc
expect_output '' find "$environment" -name '*arena*' ! -type d
expect_arena target/bin/arena-run echo hello
expect_arena LD_PRELOAD="$(target/bin/arena-run --print-library)" echo hello
