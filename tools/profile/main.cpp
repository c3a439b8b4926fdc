// arena-profile shows which code holds a heap's memory.
#include <elfutils/libdwfl.h>
#include <zlib.h>

#include <cstdio>

int main() {
  elf_version(EV_CURRENT);
  std::printf("arena-profile " ARENA_VERSION_TEXT " (libdw %s, zlib %s)\n", dwfl_version(nullptr), zlibVersion());
}
