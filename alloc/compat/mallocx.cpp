// jemalloc's allocation functions with flags. Those that name an arena or a cache are accepted and change nothing.
#include "api/extras.hpp"
#include "include/arena.h"

namespace {

using namespace arena;  // NOLINT(google-build-using-namespace): the exported names must be global

constexpr int kAlignmentFlags = 0x3f;  // its logarithm
constexpr int kZeroFlag = 0x40;

size_t alignment_in(int flags) { return std::max(bit(static_cast<size_t>(flags & kAlignmentFlags)), kBlockAlignment); }

// MALLOCX_ZERO covers a block's whole usable size, so that growing it later never shows old bytes.
void* zero_from(size_t offset, void* block) {
  if (block == nullptr) return nullptr;
  const size_t usable = extras::usable_size(block);
  if (usable > offset) extras::zero({address_of(block) + offset, usable - offset});
  return block;
}

}  // namespace

extern "C" {

ARENA_API void* mallocx(size_t size, int flags) {
  if ((flags & (kAlignmentFlags | kZeroFlag)) == 0) [[likely]] {
    return extras::allocate(size);
  }
  if ((flags & kZeroFlag) == 0) return api::allocate_aligned(size, ARENA_CALLER, alignment_in(flags));
  return zero_from(size, extras::allocate_zeroed(size, alignment_in(flags)));
}

ARENA_API void* rallocx(void* pointer, size_t size, int flags) {
  const bool zeroes = (flags & kZeroFlag) != 0;
  const size_t before = zeroes ? extras::usable_size(pointer) : 0;
  void* resized = extras::resize_aligned(pointer, std::max<size_t>(size, 1), alignment_in(flags), ARENA_CALLER);
  if (!zeroes) return resized;
  // A block that has moved has only the first `size` of its old bytes.
  return zero_from(resized == pointer ? before : std::min(before, size), resized);
}

ARENA_API size_t xallocx(void* pointer, size_t size, size_t extra, int flags) {
  const size_t before = extras::usable_size(pointer);
  const size_t most = size + std::min(extra, SIZE_MAX - size);
  size_t usable = extras::resize_in_place(pointer, most);
  if (usable < size && most != size) usable = extras::resize_in_place(pointer, size);
  if ((flags & kZeroFlag) != 0) zero_from(before, pointer);
  return usable;
}

ARENA_API size_t sallocx(const void* pointer, int /*flags*/) { return extras::usable_size(const_cast<void*>(pointer)); }

ARENA_API void dallocx(void* pointer, int /*flags*/) { extras::free(pointer); }

ARENA_API void sdallocx(void* pointer, size_t /*size*/, int /*flags*/) { extras::free(pointer); }

ARENA_API size_t nallocx(size_t size, int flags) { return extras::size_for(size, alignment_in(flags)); }

// gperftools has this one too.
ARENA_API size_t tc_nallocx(size_t size, int flags) __attribute__((alias("nallocx")));

}  // extern "C"
