// One thread of the soak: it allocates, resizes, hands on and frees blocks at random, and checks each in full.
#pragma once

#include <arena.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <random>

// The library is preloaded, not linked.
#pragma weak arena_design
#pragma weak arena_heap_create
#pragma weak arena_heap_destroy
#pragma weak arena_heap_malloc
#pragma weak arena_stats_read

namespace soak {

#ifdef SANITIZED
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

struct Totals {
  uint64_t blocks = 0;
  uint64_t checked_bytes = 0;
  uint64_t forks = 0;
  uint64_t trims = 0;
  uint64_t private_heaps = 0;

  void operator+=(const Totals& more);
};

// The start of every block. A pattern made from the tag follows.
struct Header {
  size_t size;
  uint64_t tag;
};

// Ends the program unless the condition holds.
void require(bool condition, const char* promise);

class Worker {
 public:
  // Most sizes have up to `size_bits` bits.
  Worker(uint64_t seed, unsigned size_bits) : random_(seed), size_bits_(size_bits) {}

  Totals run(unsigned steps);

  // Frees the blocks that workers have left for each other.
  Totals clear_shelves();

 private:
  void step();
  void do_something_rare();
  void pass_a_burst_to_another_thread();
  void stream_to_another_thread();
  void share_a_private_heap();
  void fork_and_go_on_in_both();

  size_t pick_size();
  Header* allocate(size_t size);
  Header* stamp(void* block, size_t size);
  Header* resize(Header* block, size_t size);
  void verify(const Header* block, size_t size);
  void release(Header* block);

  std::mt19937_64 random_;
  unsigned size_bits_;
  Totals totals_;
  std::array<Header*, 512> own_{};
};

}  // namespace soak
