// Private heaps for C++17 and later.
#pragma once

#include <arena.h>

#include <cstddef>
#include <limits>
#include <memory_resource>
#include <new>
#include <type_traits>

// The inline namespace keeps these names apart from the library's inner ones when it is linked statically.
namespace arena {
inline namespace v1 {

namespace detail {

inline void* allocate_or_throw(arena_heap* heap, std::size_t size, std::size_t alignment) {
  constexpr std::size_t kAlignmentOfEveryBlock = 16;
  void* block = alignment <= kAlignmentOfEveryBlock ? arena_heap_malloc(heap, size)
                                                    : arena_heap_aligned_alloc(heap, alignment, size);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace detail

// Owns a private heap, and frees all its blocks when destroyed. One thread uses it at a time. Containers point to it,
// so it is neither copied nor moved.
class Heap final : public std::pmr::memory_resource {
 public:
  // Allocation throws std::bad_alloc rather than pass `byte_limit`; 0 means no limit.
  explicit Heap(std::size_t byte_limit = 0) : heap_(arena_heap_create(byte_limit)) {
    if (heap_ == nullptr) throw std::bad_alloc();
  }
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap() override { arena_heap_destroy(heap_); }

  // Frees every block. It runs no destructor.
  void reset() noexcept { arena_heap_reset(heap_); }

  // For the functions of <arena.h>.
  arena_heap* get() const noexcept { return heap_; }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    return detail::allocate_or_throw(heap_, size, alignment);
  }
  void do_deallocate(void* block, std::size_t /*size*/, std::size_t /*alignment*/) override {
    arena_heap_free(heap_, block);
  }
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override { return this == &other; }

  arena_heap* heap_;
};

// Puts a standard container in a heap, with no virtual call. The heap must outlive the container.
template <typename T>
class Allocator {
 public:
  using value_type = T;
  // Assignment leaves a container in its own heap, or it could come to outlive the other's. A swap cannot.
  using propagate_on_container_swap = std::true_type;

  // NOLINTBEGIN(google-explicit-constructor): containers are given a heap, and convert allocators between types.
  Allocator(Heap& heap) noexcept : heap_(heap.get()) {}
  template <typename U>
  Allocator(const Allocator<U>& other) noexcept : heap_(other.heap()) {}
  // NOLINTEND(google-explicit-constructor)
  explicit Allocator(arena_heap* heap) noexcept : heap_(heap) {}

  [[nodiscard]] T* allocate(std::size_t count) {
    if (count > std::numeric_limits<std::size_t>::max() / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(detail::allocate_or_throw(heap_, count * sizeof(T), alignof(T)));
  }
  void deallocate(T* block, std::size_t /*count*/) noexcept { arena_heap_free(heap_, block); }

  arena_heap* heap() const noexcept { return heap_; }

 private:
  arena_heap* heap_;
};

template <typename T, typename U>
bool operator==(const Allocator<T>& left, const Allocator<U>& right) noexcept {
  return left.heap() == right.heap();
}

template <typename T, typename U>
bool operator!=(const Allocator<T>& left, const Allocator<U>& right) noexcept {
  return !(left == right);
}

}  // namespace v1
}  // namespace arena
