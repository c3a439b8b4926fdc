// The misuse that every build stops.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <semaphore>
#include <thread>

#include "misuse/stop.hpp"
#include "support/block.hpp"
#include "support/run.hpp"

namespace support {
namespace {

const std::string kNotOurs = "free of a pointer that is not ours";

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

TEST(Misuse, ReallocStopsAtAPointerIntoABlock) {
  auto* block = static_cast<char*>(malloc(64));
  char* inside = block + 16;
  EXPECT_STOPS(opaque(realloc(opaque(inside), 40)), kNotOurs + "|free of a block's interior", naming(inside));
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

TEST(Misuse, AnImmediateDoubleFreeStopsTheProgram) {
  for (const size_t size : {1, 64, 1000, 9000, 60'000}) {
    void* block = malloc(size);
    EXPECT_STOPS((free(opaque(block)), free(block)), "double free", naming(block)) << size;
    EXPECT_STOPS((operator delete(opaque(block), size), operator delete(block, size)), "double free", naming(block));
  }
}

// The first free may have given the pages back, and then the address is no longer ours.
TEST(Misuse, ADoubleFreeOfALargeBlockStopsTheProgram) {
  for (const size_t size : {300 * kKiB, 3 * kMiB, 200 * kMiB}) {
    void* block = malloc(size);
    EXPECT_STOPS((free(opaque(block)), free(block)), "double free|" + kNotOurs, naming(block)) << size;
  }
}

TEST(Misuse, ADoubleFreeOfALargeBlockThatItsThreadKeepsStopsTheProgram) {
  void* block = malloc(100 * kKiB);
  EXPECT_STOPS((free(opaque(block)), free(block)), "double free", naming(block));
}

TEST(Misuse, AnImmediateDoubleFreeByAnotherThreadStopsTheProgram) {
  void* block = malloc(64);
  const auto free_twice = [&] {
    free(opaque(block));
    free(block);
  };
  EXPECT_STOPS((std::thread(free_twice).join(), keep_allocating(64)), "double free", naming(block));
}

TEST(Misuse, ASecondFreeByTheOwnerStopsTheProgramWhileTheFirstThreadLives) {
  const std::array blocks{malloc(3000), malloc(3000), malloc(3000)};
  const auto free_twice = [&] {
    static std::binary_semaphore has_freed(0);
    std::thread([&] {
      for (int i = 0; i < 1000; ++i) free(opaque(malloc(100)));
      for (void* block : blocks) free(block);
      has_freed.release();
      pause();
    }).detach();
    has_freed.acquire();
    free(opaque(blocks[1]));
  };
  EXPECT_STOPS((free_twice(), keep_allocating(3000)), "double free", naming(blocks[1]));
}

TEST(Misuse, AnOverwrittenFreeListStopsTheProgramBeforeABlockIsHandedOutTwice) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=never");  // a tick would empty the list, and leave nothing to overwrite
  constexpr size_t kSize = 208;
  void* live = malloc(kSize);
  void* first = malloc(kSize);
  void* second = malloc(kSize);
  for (const uintptr_t scribble : {uintptr_t{0x4141'4141'4141'4141}, uintptr_t{42}, reinterpret_cast<uintptr_t>(live),
                                   reinterpret_cast<uintptr_t>(second)}) {
    const auto misuse = [&] {
      free(first);
      free(opaque(second));
      std::memcpy(second, &scribble, sizeof scribble);
      keep_allocating(kSize, live);
    };
    EXPECT_STOPS(misuse(), "free list overwritten|write after free", kAnyAddress) << std::hex << scribble;
  }
}

}  // namespace
}  // namespace support
