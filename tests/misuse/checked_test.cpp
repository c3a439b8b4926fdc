// The misuse that libarena-checked.so stops as well.
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <new>
#include <thread>
#include <unordered_set>
#include <vector>

#include "misuse/stop.hpp"
#include "support/block.hpp"

extern "C" [[gnu::weak]] void free_sized(void* block, size_t size) noexcept;

namespace support {
namespace {

constexpr std::array<size_t, 7> kCheckedSizes{1, 24, 64, 1000, 4096, 70'000, 3 * kMiB};

void flip_byte(void* block, size_t offset) { static_cast<char*>(opaque(block))[offset] ^= 1; }

// So that a freed block comes round again. It exits, which fails the test, as soon as a block is handed out twice.
void keep_allocating(size_t size) {
  std::unordered_set<const void*> handed_out;
  for (size_t bytes = 0; bytes < 8 * kMiB; bytes += size) {
    if (!handed_out.insert(malloc(size)).second) _exit(1);
  }
}

TEST(Checked, StopsADoubleFreeWithOtherFreesInBetween) {
  for (const size_t size : {16, 200, 5000}) {
    std::vector<void*> blocks(500);
    for (void*& block : blocks) block = malloc(size);
    const auto free_odd = [&] {
      for (size_t i = 1; i < blocks.size(); i += 2) free(blocks[i]);
    };
    void* victim = blocks[251];
    EXPECT_STOPS((free_odd(), free(victim)), "double free", naming(victim)) << size;
    EXPECT_STOPS((free_odd(), opaque(realloc(victim, size))), "double free", naming(victim)) << size;
    EXPECT_STOPS((std::thread(free_odd).join(), free(victim)), "double free", naming(victim)) << size;
    EXPECT_STOPS((free_odd(), std::thread(free, victim).join()), "double free", naming(victim)) << size;
  }
}

TEST(Checked, StopsAFreeOfABlocksInterior) {
  for (const size_t size : {64, 1000, 70'000, 3'000'000}) {
    auto* block = static_cast<char*>(malloc(size));
    for (const size_t offset : {size_t{1}, size_t{16}, size / 2}) {
      EXPECT_STOPS(free(opaque(block + offset)), "free of a block's interior", kAnyAddress) << size << "+" << offset;
    }
  }
}

TEST(Checked, StopsASizedFreeWithTheWrongSize) {
  const std::string fault = "wrong size in sized free";
  for (const size_t size : kCheckedSizes) {
    void* block = operator new(size);
    EXPECT_STOPS(operator delete(block, size + 1), fault, naming(block)) << size;
    EXPECT_STOPS(operator delete(block, size / 2), fault, naming(block)) << size;
    EXPECT_STOPS(free_sized(malloc(size), 2 * size), fault, kAnyAddress) << size;
  }
  constexpr std::align_val_t kAlignment{64};
  EXPECT_STOPS(operator delete[](operator new[](128, kAlignment), 64, kAlignment), fault, kAnyAddress);
}

TEST(Checked, StopsAWriteOfOneBytePastTheEndWhenTheBlockIsFreedOrResized) {
  const std::string fault = "write past the end of a block";
  for (const size_t size : kCheckedSizes) {
    for (void* block : {malloc(size), aligned_alloc(64, size), realloc(malloc(size + 8), size)}) {
      EXPECT_STOPS((flip_byte(block, size), free(block)), fault, naming(block)) << size;
      EXPECT_STOPS((flip_byte(block, size), opaque(realloc(block, size + 1))), fault, naming(block)) << size;
    }
  }
}

TEST(Checked, StopsAWriteAfterFreeWhenTheBlockIsReusedOrAtExit) {
  for (const size_t size : {64, 1000, 4096, 70'000}) {
    void* block = malloc(size);
    for (const size_t offset : {size / 2, size - 1}) {
      const auto misuse = [&] {
        free(opaque(block));
        flip_byte(block, offset);
      };
      EXPECT_STOPS((misuse(), keep_allocating(size), exit(0)), "write after free", kAnyAddress) << size;
      EXPECT_STOPS((misuse(), exit(0)), "write after free", kAnyAddress) << size;
    }
  }
}

}  // namespace
}  // namespace support
