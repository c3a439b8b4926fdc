# shellcheck shell=bash
# A history is written, packed by several threads, checked and read back.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test GIT_{AUTHOR,COMMITTER}_DATE='1700000000 +0000'
"$@" git init --quiet --initial-branch=main
for version in 1 2 3 4; do
  for file in {1..10}; do seq "$file" "$version" 3000 >"file$file"; done
  "$@" git add .
  "$@" git commit --quiet --message "Version $version"
done
"$@" git repack -adfq --threads=4
"$@" git fsck --strict --no-progress
"$@" git log --patch | cksum
