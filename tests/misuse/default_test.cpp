// The misuse that every build stops.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <random>
#include <semaphore>
#include <thread>
#include <vector>

#include "misuse/stop.hpp"
#include "support/block.hpp"

namespace support {
namespace {

const std::string kNotOurs = "free of a pointer that is not ours";
const std::string kInterior = "free of a block's interior";
const std::string kAnyBadFree = "double free|" + kNotOurs + "|" + kInterior;

constexpr size_t kLargestInSlab = 64 * kKiB;

TEST(Misuse, FreeingAPointerThatIsNotOursStopsTheProgram) {
  alignas(16) static char global[64];
  alignas(16) char local[64];
  void* mapped = mmap(nullptr, kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto wild = [](uintptr_t address) { return reinterpret_cast<void*>(address); };
  for (void* pointer : {static_cast<void*>(global), static_cast<void*>(local), mapped, wild(16), wild(0x7654'3210'0000),
                        wild(0x4141'4141'4141'4140), wild(UINTPTR_MAX)}) {
    EXPECT_STOPS(free(opaque(pointer)), kNotOurs, naming(pointer));
  }
  EXPECT_STOPS(opaque(realloc(opaque(mapped), 10)), kNotOurs, naming(mapped));
  EXPECT_STOPS(operator delete(opaque(mapped)), kNotOurs, naming(mapped));
  EXPECT_STOPS(operator delete(opaque(mapped), 16), kNotOurs, naming(mapped));
}

TEST(Misuse, APointerThatDiffersFromOursOnlyInItsHighBitsIsNotOurs) {
  const auto block = reinterpret_cast<uintptr_t>(malloc(64));
  for (const int bit : {40, 44, 48, 55}) {
    void* pointer = reinterpret_cast<void*>(block ^ (uintptr_t{1} << bit));
    EXPECT_STOPS(free(pointer), kNotOurs, naming(pointer));
  }
}

TEST(Misuse, TheLineForAForeignPointerMentionsTheCompatLibrary) {
  int local = 0;
  EXPECT_STOPS(free(opaque(&local)), kNotOurs, "0x[^\n]*libarena-compat[^\n]*");
}

// Frees blocks on the calling thread, or on another that goes on living. Only making one allocates.
class Freer {
 public:
  explicit Freer(bool is_another_thread) {
    if (!is_another_thread) return;
    thread_ = std::thread([this] {
      for (;; has_freed_.release()) is_asked_.acquire(), free(block_);
    });
  }

  void operator()(void* block) {
    if (!thread_.joinable()) return free(opaque(block));
    block_ = block;
    is_asked_.release();
    has_freed_.acquire();
  }

  // The thread is never joined, so a misuse that passes ends here, with a status that fails the test.
  ~Freer() { _exit(1); }

 private:
  void* block_ = nullptr;
  std::binary_semaphore is_asked_{0};
  std::binary_semaphore has_freed_{0};
  std::thread thread_;
};

// At least one size of each class.
std::vector<size_t> slab_sizes() {
  std::vector<size_t> sizes;
  for (size_t size = 16; size <= kLargestInSlab; size += size < kKiB ? 16 : std::bit_floor(size) / 8) {
    sizes.push_back(size);
  }
  return sizes;
}

// The sizes take turns at who frees first, who frees again, and what is written to the block in between.
TEST(Misuse, ASecondFreeStopsTheProgramAtThatCallOnAnyThreadWhateverWasWrittenToTheBlock) {
  size_t turn = 0;
  for (const size_t size : slab_sizes()) {
    void* block = malloc(size);
    for (const size_t who : {size_t{0}, 1 + turn % 3}) {
      const auto misuse = [&] {
        Freer first((who & 1) != 0);
        Freer second((who & 2) != 0);
        first(block);
        std::memset(opaque(block), turn % 2 == 0 ? 0 : 0xff, size);
        second(block);
      };
      EXPECT_STOPS(misuse(), "double free|" + kNotOurs, naming(block)) << size << ", turn " << turn << ", by " << who;
    }
    ++turn;
  }
}

TEST(Misuse, APointerIntoABlockStopsTheProgramAtThatCallOnAnyThread) {
  size_t turn = 0;
  for (const size_t size : slab_sizes()) {
    char* block = static_cast<char*>(malloc(size));
    char* inside = block + std::array{size_t{8}, size / 2, size - 1, std::max<size_t>(size - 16, 1)}[turn / 2 % 4];
    EXPECT_STOPS(Freer(turn % 2 != 0)(inside), kInterior, naming(inside)) << size << "+" << inside - block;
    ++turn;
  }
}

TEST(Misuse, DeleteAndReallocStopAtAFreedBlockAndAtAPointerIntoOne) {
  for (const size_t size : {64, 1000, 9000, 60'000}) {
    auto* block = static_cast<char*>(malloc(size));
    char* inside = block + 16;
    EXPECT_STOPS((operator delete(opaque(block), size), operator delete(block, size)), "double free", naming(block));
    EXPECT_STOPS((free(opaque(block)), opaque(realloc(block, size))), "double free", naming(block));
    EXPECT_STOPS(operator delete(opaque(inside), size), kInterior, naming(inside));
    EXPECT_STOPS(opaque(realloc(opaque(inside), 40)), kInterior, naming(inside));
  }
}

// The first free may have given the pages back, and then the address is no longer ours. Only the checked library looks
// for the start of a large block, so the others cannot name its interior.
TEST(Misuse, ALargeBlocksSecondFreeAndItsInteriorStopTheProgramOnAnyThread) {
  for (const size_t size : {100 * kKiB, 300 * kKiB, 3 * kMiB, 200 * kMiB}) {
    auto* block = static_cast<char*>(malloc(size));
    for (const bool is_another_thread : {false, true}) {
      const auto free_twice = [&] {
        Freer second(is_another_thread);
        free(opaque(block));
        second(block);
      };
      EXPECT_STOPS(free_twice(), "double free|" + kNotOurs, naming(block)) << size;
      for (char* inside : {block + 16, block + size / 2}) {
        EXPECT_STOPS(Freer{is_another_thread}(inside), kAnyBadFree, naming(inside)) << size;
      }
    }
  }
}

TEST(Misuse, ADoubleFreeOfALargeBlockThatItsThreadKeepsStopsTheProgram) {
  void* block = malloc(100 * kKiB);
  EXPECT_STOPS((free(opaque(block)), free(block)), "double free", naming(block));
}

TEST(Misuse, ASecondFreeStopsTheProgramAfterATrimAndANewSlab) {
  for (const size_t size : {48, 2000}) {
    std::array<void*, 200> blocks{};
    for (void*& block : blocks) block = malloc(size);
    const auto misuse = [&] {
      std::ranges::for_each(blocks, free);
      malloc_trim(0);
      free(blocks[malloc(size) == blocks[100] ? 101 : 100]);
    };
    EXPECT_STOPS(misuse(), kAnyBadFree, kAnyAddress) << size;
  }
}

// A thread that frees many blocks of slabs that are current in another delays them, and reads their flags later.
TEST(Misuse, AThreadThatDelaysItsFreesStopsAtAnInteriorAtOnceAndAtASecondFreeByItsEnd) {
  std::vector<void*> blocks(3000);
  for (size_t index = 0; index < blocks.size(); ++index) blocks[index] = malloc(16 + index % 32 * 16);
  char* last = static_cast<char*>(malloc(64));
  const auto after_many_frees = [&](auto misuse) {
    std::thread([&] { std::ranges::for_each(blocks, free), misuse(); }).join();
  };
  EXPECT_STOPS(after_many_frees([&] { free(last + 16), _exit(1); }), kInterior, naming(last + 16));
  EXPECT_STOPS(after_many_frees([&] { free(opaque(last)), free(last); }), "double free", naming(last));
}

// The checked library stops this program instead.
TEST(Unchecked, AWriteAfterFreeDoesNotHurtTheAllocator) {
  std::mt19937 random(1);
  std::vector<std::pair<void*, size_t>> live(2000);
  const auto free_half_and_overwrite = [&] {
    for (size_t tag = 0; tag < live.size(); ++tag) {
      auto& [block, size] = live[tag];
      if (random() % 2 == 0) continue;
      ASSERT_TRUE(holds(block, size, tag));
      free(block);
      std::fill_n(static_cast<void**>(std::exchange(block, nullptr)), size / sizeof block,
                  live[random() % live.size()].first);
    }
  };
  for (int round = 0; round < 10; ++round) {
    for (size_t tag = 0; tag < live.size(); ++tag) {
      auto& [block, size] = live[tag];
      if (block != nullptr) continue;
      size = 8 + random() % (size_t{16} << random() % 10);
      fill(block = malloc(size), size, tag);
    }
    round % 2 == 0 ? free_half_and_overwrite() : std::thread(free_half_and_overwrite).join();
  }
}

}  // namespace
}  // namespace support
