// Threads allocate, resize, swap and free blocks at random, and every usable byte of every block is checked.
#include <gtest/gtest.h>
#include <malloc.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "support/block.hpp"

namespace support {
namespace {

struct TaggedBlock {
  void* address = nullptr;
  size_t size = 0;
  uint64_t tag = 0;

  bool intact() const { return address == nullptr || holds(address, size, tag); }
};

// Where threads leave blocks for each other, and for the threads that come after them.
struct Shelf {
  std::mutex mutex;
  TaggedBlock block;
};
using Shelves = std::array<Shelf, 2048>;

class StressWorker {
 public:
  StressWorker(uint64_t seed, Shelves& shelves) : random_(seed), shelves_(shelves) {}

  void run(int steps) {
    for (int i = 0; i < steps && !testing::Test::HasFailure(); ++i) step(own_[random_() % own_.size()]);
    for (TaggedBlock& block : own_) {
      ASSERT_TRUE(block.intact());
      free(block.address);
    }
  }

 private:
  // Even over the orders of magnitude up to 2 KiB, with a thinner and thinner tail up to 4 MiB.
  size_t pick_size() {
    const uint64_t rarity = random_() % 2000;
    const uint64_t max_bits = rarity == 0 ? 22 : rarity < 100 ? 17 : 11;
    return 1 + random_() % (size_t{2} << random_() % max_bits);
  }

  // Every power of two up to 4 MiB. The larger ones are rare, since each such block is up to that many bytes to check.
  size_t pick_alignment() {
    const uint64_t choices = random_() % 16 == 0 ? 19 : 10;
    return size_t{16} << random_() % choices;
  }

  void step(TaggedBlock& block) {
    ASSERT_TRUE(block.intact()) << block.size << " bytes at " << block.address;
    const uint64_t choice = random_() % 10'000;
    if (choice == 0) malloc_trim(0);
    if (choice < 3000) {
      Shelf& shelf = shelves_[random_() % shelves_.size()];
      const std::scoped_lock lock(shelf.mutex);
      std::swap(block, shelf.block);
      return;
    }

    const size_t size = pick_size();
    if (choice < 4500) {
      block = {realloc(block.address, size), std::min(size, block.size), block.tag};
      ASSERT_TRUE(block.intact()) << "after realloc to " << size;
    } else {
      free(block.address);
      block.address = allocate(size);
    }
    ASSERT_TRUE(is_aligned(block.address, 16) && malloc_usable_size(block.address) >= size) << size;
    block = {block.address, malloc_usable_size(block.address), random_()};
    fill(block.address, block.size, block.tag);
  }

  void* allocate(size_t size) {
    const uint64_t choice = random_() % 10;
    if (choice < 7) return malloc(size);
    if (choice < 9) {
      void* zeroed = calloc(1, size);
      EXPECT_TRUE(is_zero(zeroed, size)) << size;
      return zeroed;
    }
    const size_t alignment = pick_alignment();
    void* aligned = aligned_alloc(alignment, size);
    EXPECT_TRUE(is_aligned(aligned, alignment)) << size << " at " << alignment;
    return aligned;
  }

  std::mt19937_64 random_;
  Shelves& shelves_;
  std::array<TaggedBlock, 1024> own_{};
};

// --gtest_random_seed=N chooses another run.
TEST(Stress, NoBlockChangesWhileGenerationsOfThreadsShareTheHeap) {
  std::mt19937_64 seeds(testing::GTEST_FLAG(random_seed));
  static Shelves shelves;
  for (int generation = 0; generation < 5; ++generation) {
    std::vector<std::jthread> threads(16);
    for (std::jthread& thread : threads) {
      thread = std::jthread([seed = seeds()] { StressWorker(seed, shelves).run(20'000); });
    }
  }
  for (Shelf& shelf : shelves) {
    ASSERT_TRUE(shelf.block.intact());
    free(std::exchange(shelf.block, {}).address);
  }
}

}  // namespace
}  // namespace support
