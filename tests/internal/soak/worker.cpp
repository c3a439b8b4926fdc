#include "internal/soak/worker.hpp"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include "support/block.hpp"

namespace soak {
namespace {

std::array<std::atomic<Header*>, 4096> shelves;

}  // namespace

void Totals::operator+=(const Totals& more) {
  blocks += more.blocks;
  checked_bytes += more.checked_bytes;
  forks += more.forks;
  trims += more.trims;
  private_heaps += more.private_heaps;
}

void require(bool condition, const char* promise) {
  if (condition) return;
  std::fprintf(stderr, "soak: broken promise: %s\n", promise);
  std::abort();
}

Totals Worker::run(unsigned steps) {
  for (; steps != 0; --steps) random_() % 1000 == 0 ? do_something_rare() : step();
  for (Header*& block : own_) release(std::exchange(block, nullptr));
  return totals_;
}

Totals Worker::clear_shelves() {
  for (std::atomic<Header*>& shelf : shelves) release(shelf.exchange(nullptr));
  return totals_;
}

void Worker::step() {
  Header*& block = own_[random_() % own_.size()];
  const uint64_t choice = random_() % 10;
  if (choice < 2) {
    block = shelves[random_() % shelves.size()].exchange(block);
  } else if (choice < 4 && block != nullptr) {
    block = resize(block, choice == 2 ? pick_size() : std::min(block->size / 2 * 3, 24 * support::kMiB));
  } else {
    release(block);
    block = allocate(pick_size());
  }
}

void Worker::do_something_rare() {
  const uint64_t choice = random_() % 32;
  if (choice < 2) {
    malloc_trim(0);
    ++totals_.trims;
  } else if (choice < 3) {
    fork_and_go_on_in_both();
  } else if (choice < 5) {
    std::this_thread::sleep_for(std::chrono::milliseconds(random_() % 60));  // so that this cache gets visitors
  } else if (choice < 7) {
    pass_a_burst_to_another_thread();
  } else if (choice < 9) {
    share_a_private_heap();
  } else if (choice < 10) {
    arena_stats stats{};
    require(arena_stats_read(&stats, sizeof stats) == sizeof stats && stats.mapped_bytes != 0,
            "statistics can be read");
  } else if (choice < 11) {
    require(mallinfo2().arena != 0, "the counters can be read");
  } else if (choice < 13) {
    stream_to_another_thread();
  }
}

// Enough to empty many slabs while this thread waits.
void Worker::pass_a_burst_to_another_thread() {
  const size_t size = 256 + random_() % 4096;
  std::vector<Header*> burst(random_() % (6 * support::kMiB) / size);
  for (Header*& block : burst) block = allocate(size);
  Worker other(random_(), size_bits_);
  std::jthread([&] {
    for (Header* block : burst) other.release(block);
  }).join();
  totals_ += other.totals_;
}

// The blocks are freed while their slabs are current here, so that many of those frees are delayed.
void Worker::stream_to_another_thread() {
  const size_t size = sizeof(Header) + random_() % 200;
  std::array<std::atomic<Header*>, 2000> stream{};
  Worker other(random_(), size_bits_);
  std::jthread thread([&] {
    for (const std::atomic<Header*>& slot : stream) {
      while (slot.load() == nullptr) std::this_thread::yield();
      other.release(slot);
    }
  });
  for (std::atomic<Header*>& slot : stream) slot = allocate(size);
  thread.join();
  totals_ += other.totals_;
}

void Worker::share_a_private_heap() {
  arena_heap* heap = arena_heap_create(0);
  require(heap != nullptr, "a private heap can be made");
  std::array<Header*, 200> blocks{};
  const auto fill_with_new = [&](std::span<Header*> part) {
    for (Header*& block : part) {
      const size_t size = pick_size();
      block = stamp(arena_heap_malloc(heap, size), size);
    }
  };
  const std::span<Header*> given = std::span(blocks).first(100);
  const std::span<Header*> kept = std::span(blocks).last(100);
  fill_with_new(given);
  Worker other(random_(), size_bits_);
  std::jthread thread([&] {
    for (Header* block : given) other.release(block);
  });
  fill_with_new(kept);
  thread.join();
  for (const Header* block : kept) verify(block, block->size);
  arena_heap_destroy(heap);
  totals_ += other.totals_;
  ++totals_.private_heaps;
}

void Worker::fork_and_go_on_in_both() {
  const pid_t child = fork();
  require(child >= 0, "fork works");
  if (child == 0) {
    alarm(300);
    for (int i = 0; i < 500; ++i) step();
    if (!kSanitized) pass_a_burst_to_another_thread();  // it needs the sanitizer's locks, which may not survive a fork
    malloc_trim(0);
    run(0);
    _exit(0);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "a forked child can use the heap");
  ++totals_.forks;
}

// Even over the orders of magnitude, with a thin tail up to 16 MiB.
size_t Worker::pick_size() {
  const uint64_t rarity = random_() % 4000;
  const uint64_t bits = rarity == 0 ? 24 : rarity < 40 ? 19 : size_bits_;
  return sizeof(Header) + random_() % (size_t{2} << random_() % bits);
}

Header* Worker::allocate(size_t size) {
  const uint64_t choice = random_() % 10;
  const size_t alignment = choice == 0 ? size_t{16} << random_() % 12 : 16;
  void* block = choice == 0 ? aligned_alloc(alignment, size) : choice == 1 ? calloc(size, 1) : malloc(size);
  require(support::is_aligned(block, alignment), "allocation gives an aligned block");
  require(choice != 1 || support::is_zero(block, size), "calloc gives zeros");
  require(malloc_usable_size(block) >= size, "a block is as large as was asked");
  return stamp(block, size);
}

Header* Worker::stamp(void* block, size_t size) {
  require(block != nullptr, "allocation succeeds");
  auto* header = new (block) Header{size, random_()};
  support::fill(header + 1, size - sizeof(Header), header->tag + size);
  ++totals_.blocks;
  return header;
}

Header* Worker::resize(Header* block, size_t size) {
  const size_t kept = std::min(size, block->size);
  verify(block, block->size);
  block = static_cast<Header*>(realloc(block, size));
  require(block != nullptr, "realloc succeeds");
  verify(block, kept);
  return stamp(block, size);
}

void Worker::verify(const Header* block, size_t size) {
  require(size >= sizeof(Header) && support::holds(block + 1, size - sizeof(Header), block->tag + block->size),
          "no block changes");
  totals_.checked_bytes += size;
}

void Worker::release(Header* block) {
  if (block != nullptr) verify(block, block->size);
  free(block);
}

}  // namespace soak
