// What a heap with no lock, and releasing it whole, buy over malloc and free.
#include <dlfcn.h>

#include <memory>
#include <memory_resource>

#include "common/workload.hpp"

namespace workload {
namespace {

using Word = std::uint32_t;

template <class Function>
Function* find_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

template <class Function>
Function* require_function(const char* name) {
  auto* function = find_function<Function>(name);
  check(function != nullptr, "this form needs the heaps of arena or mimalloc: preload one of them");
  return function;
}

struct SharedHeap {
  static void* allocate() { return std::malloc(sizeof(Word)); }
  static void release(void* block) { std::free(block); }
};

class ArenaHeap {
 public:
  ArenaHeap() = default;
  ArenaHeap(const ArenaHeap&) = delete;
  ArenaHeap& operator=(const ArenaHeap&) = delete;
  ~ArenaHeap() { require_function<void(void*)>("arena_heap_destroy")(heap_); }

  void* allocate() { return malloc_(heap_, sizeof(Word)); }
  void release(void* block) { free_(heap_, block); }

 private:
  void* heap_ = require_function<void*(std::size_t)>("arena_heap_create")(0);
  void* (*malloc_)(void*, std::size_t) = require_function<void*(void*, std::size_t)>("arena_heap_malloc");
  void (*free_)(void*, void*) = require_function<void(void*, void*)>("arena_heap_free");
};

class MimallocHeap {
 public:
  MimallocHeap() = default;
  MimallocHeap(const MimallocHeap&) = delete;
  MimallocHeap& operator=(const MimallocHeap&) = delete;
  ~MimallocHeap() { require_function<void(void*)>("mi_heap_destroy")(heap_); }

  void* allocate() { return malloc_(heap_, sizeof(Word)); }
  void release(void* block) { free_(block); }

 private:
  void* heap_ = require_function<void*()>("mi_heap_new")();
  void* (*malloc_)(void*, std::size_t) = require_function<void*(void*, std::size_t)>("mi_heap_malloc");
  void (*free_)(void*) = require_function<void(void*)>("mi_free");
};

template <class Resource>
class PmrHeap {
 public:
  void* allocate() { return resource_.allocate(sizeof(Word), alignof(Word)); }
  void release(void* block) { resource_.deallocate(block, sizeof(Word), alignof(Word)); }

 private:
  Resource resource_;
};

template <class Heap>
Word* allocate_word(Heap& heap, std::size_t value) {
  auto* block = static_cast<Word*>(heap.allocate());
  check(block != nullptr, "out of memory");
  *block = static_cast<Word>(value);
  escape(block);
  return block;
}

template <class Heap>
void free_one_by_one(std::size_t count) {
  Heap heap;
  const auto blocks = std::make_unique_for_overwrite<Word*[]>(count);  // NOLINT(*-avoid-c-arrays): it is not zeroed
  for (std::size_t i = 0; i < count; ++i) blocks[i] = allocate_word(heap, i);
  for (std::size_t i = 0; i < count; ++i) {
    check_contents(*blocks[i] == static_cast<Word>(i));
    heap.release(blocks[i]);
  }
}

// A heap that goes whole needs no list of its blocks, so each block is read back once its successor is written.
template <class Heap>
void destroy_whole(std::size_t count) {
  Heap heap;
  const Word* previous = allocate_word(heap, 0);
  for (std::size_t i = 1; i < count; ++i) {
    const Word* block = allocate_word(heap, i);
    check_contents(*previous == static_cast<Word>(i - 1));
    previous = block;
  }
}

using Body = void (*)(std::size_t count);

Body body_of(const std::string& form) {
  const bool arena = find_function<void()>("arena_heap_create") != nullptr;
  if (form == "heap") return arena ? free_one_by_one<ArenaHeap> : free_one_by_one<MimallocHeap>;
  if (form == "heap-whole") return arena ? destroy_whole<ArenaHeap> : destroy_whole<MimallocHeap>;
  if (form == "pmr-pool") return free_one_by_one<PmrHeap<std::pmr::unsynchronized_pool_resource>>;
  if (form == "pmr-monotonic") return destroy_whole<PmrHeap<std::pmr::monotonic_buffer_resource>>;
  return free_one_by_one<SharedHeap>;
}

}  // namespace

Description describe() {
  return {.summary = "Each thread allocates 10,000,000 blocks of 4 bytes and then releases them.",
          .default_threads = 12,
          .forms = {"malloc", "heap", "heap-whole", "pmr-pool", "pmr-monotonic"}};
}

void run(const Options& options) {
  const std::size_t count = options.scaled(10'000'000);
  const Body body = body_of(options.form);
  const auto start = Clock::now();
  run_threads(options.threads, [&](std::size_t /*index*/) { body(count); });
  report_calls(count * options.threads, start);
}

}  // namespace workload
