// Shared by the suites, which run on other allocators too and so cannot link to arena.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "arena.h"
#include "support/block.hpp"

// One of arena's own functions, in the suite OnArena.
#define ARENA_FUNCTION(name) (reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, #name)))

namespace compat_tests {

// Written blocks, half of the bytes in small ones and half in large ones.
class Load {
 public:
  static constexpr size_t kBytes = 32 * support::kMiB;

  Load() {
    for (const size_t size : {size_t{512}, 256 * support::kKiB}) {
      for (size_t bytes = 0; bytes < kBytes / 2; bytes += size) blocks_.push_back(std::memset(malloc(size), 1, size));
    }
  }
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  ~Load() {
    for (void* block : blocks_) free(block);
  }

 private:
  std::vector<void*> blocks_;
};

inline arena_stats own_statistics() {
  arena_stats stats;
  ARENA_FUNCTION(arena_stats_read)(&stats, sizeof stats);
  return stats;
}

}  // namespace compat_tests
