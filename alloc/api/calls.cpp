#include "api/calls.hpp"

#include <cerrno>
#include <cstring>

#include "api/checked.hpp"
#include "api/requests.hpp"
#include "api/watch.hpp"
#include "front/blocks.hpp"
#include "front/fast_path.hpp"
#include "front/reentry.hpp"
#include "profile/profile.hpp"
#include "profile/runs.hpp"
#include "spans/contents.hpp"

namespace arena::api {
namespace {

// From this size on, a block that grows in steps moves to a span. Below it, a copy costs less than the granules waste.
constexpr size_t kLeastToGrowInPlace = kLargestInSlab / 2;

// From this size on, glibc moves a block without touching its pages.
constexpr size_t kLeastToCopySparsely = 128 * kKiB;

// A block that grows a little will grow again, and classes 16 bytes apart would have it copied every time. So it gets
// the largest class that is at most a quarter larger, in which it still fits at its next step.
size_t with_room_to_grow(size_t size, size_t usable) {
  const size_t roomy = usable + usable / 4;
  if (kChecked || size <= usable || size >= roomy || roomy >= kLargestInSlab) return size;
  return std::max<size_t>(size, size_classes::kShapes[index_of(class_of(roomy + 1)) - 1].block_bytes);
}

// A checked block that is sampled gets a span, by an alignment that no slab has, so that its free counts at once and
// not when it leaves the quarantine.
[[gnu::noinline]] uintptr_t allocate_or_sample(size_t size, uintptr_t caller, size_t alignment, Fill fill) {
  const watch::Pause pause;  // the unwinder may allocate
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  const profile::Place place = profile::place_in_run(size_class);
  uint64_t weight = 0;
  if (place == profile::Place::kAtCut) weight = profile::choose(size, size_class);
  if (place == profile::Place::kOutside && !profile::passes_unsampled(size)) weight = profile::choose(size);

  uintptr_t block = 0;
  if constexpr (kChecked) {
    block = checked::allocate(size, weight == 0 ? alignment : std::max(alignment, 2 * kLargestInSlab), fill);
  } else {
    block = blocks::allocate(size, alignment, fill);
  }
  if (place != profile::Place::kInside) profile::with_own_bin(size_class, profile::count_run);
  if (block != 0 && weight != 0) profile::record(block, size, weight, caller);
  return block;
}

[[gnu::noinline]] void* allocate_in_full(size_t size, uintptr_t caller, size_t alignment, Fill fill) {
  if (watch::is_on() && watch::must_fail()) return fail(ENOMEM);
  if (requests::are_waiting()) requests::take_unless_helped();
  uintptr_t block = 0;
  if (this_thread.is_inside) [[unlikely]] {
    block = reentry::allocate(size, alignment);
  } else if (profile::is_on) [[unlikely]] {
    block = allocate_or_sample(size, caller, alignment, fill);
  } else if constexpr (kChecked) {
    block = checked::allocate(size, alignment, fill);
  } else {
    block = blocks::allocate(size, alignment, fill);
  }
  if (profile::has_changed()) profile::catch_up();
  if (block == 0) return fail(ENOMEM);
  if (watch::is_on()) watch::note_allocation(usable_size(pointer_to(block)));
  return pointer_to(block);
}

// The way back to the bins for an allocation that the heap profile diverted, and does not sample.
[[gnu::noinline]] void* allocate_while_profiling(size_t size, uintptr_t caller, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  const auto [block, is_zero] = size_class ? profile::allocate_quickly(size, *size_class) : Allocation{};
  if (block == 0) return allocate_in_full(size, caller, alignment, fill);
  return fill == Fill::kZero && !is_zero ? std::memset(pointer_to(block), 0, size) : pointer_to(block);
}

[[gnu::noinline]] void free_in_full(void* pointer, size_t size) {
  const uintptr_t block = address_of(pointer);
  if (reentry::size_of(block) != 0) return;
  if (watch::is_on() && !blocks::is_private(blocks::span_of(block))) watch::note_free(usable_size(pointer));
  if constexpr (kChecked) {
    checked::free(block, size);
  } else {
    Span& span = blocks::span_of(block);
    if (profile::is_armed) profile::forget(span);
    blocks::free(span, block);
  }
}

// The end of a realloc that has to copy.
[[gnu::noinline]] void* move(void* pointer, size_t usable, size_t size, uintptr_t caller) {
  const size_t wanted = with_room_to_grow(size, usable);
  void* moved = fast::allocate(wanted, [&] {
    return size > usable && (size > kLargestInSlab || (usable >= kLeastToGrowInPlace && size < 2 * usable))
               ? allocate(size, caller, kBlockAlignment, Fill::kGrowing)
               : allocate_plain(wanted, caller);
  });
  if (moved == nullptr) return size <= usable && !kChecked && !watch::is_on() ? pointer : nullptr;
  const Range kept{address_of(pointer), std::min(size, usable)};
  kept.bytes < kLeastToCopySparsely ? void(std::memcpy(moved, pointer, kept.bytes))
                                    : contents::copy(address_of(moved), kept);
  fast::free(pointer, [&] { free(pointer); });
  return moved;
}

void* resize_in_place(void* pointer, size_t size, uintptr_t caller) {
  const uintptr_t block = address_of(pointer);
  if (kChecked || watch::is_on() || reentry::size_of(block) != 0) return nullptr;
  Span& span = blocks::span_of(block);
  return pointer_to(profile::is_armed ? profile::resize(span, block, size, caller) : blocks::resize(span, block, size));
}

// A move that fails has given up the free address space, which may be enough for mremap.
[[gnu::noinline]] void* resize_in_full(void* pointer, size_t size, uintptr_t caller) {
  if (size == 0) {
    free_in_full(pointer, kUnknownSize);
    return nullptr;
  }
  const size_t usable = usable_size(pointer);
  void* resized = resize_in_place(pointer, size, caller);
  if (resized == nullptr) resized = move(pointer, usable, size, caller);
  return resized != nullptr ? resized : resize_in_place(pointer, size, caller);
}

}  // namespace

void* fail(int error) {
  errno = error;
  return nullptr;
}

void* allocate(size_t size, uintptr_t caller, size_t alignment, Fill fill) {
  return profile::is_on ? allocate_while_profiling(size, caller, alignment, fill)
                        : allocate_in_full(size, caller, alignment, fill);
}

void* allocate_plain(size_t size, uintptr_t caller) {
  if (size > kLargestInSlab) return allocate(size, caller);
  return fast::allocate_in(class_of(size), [=] { return allocate(size, caller); });
}

void* allocate_aligned(size_t size, uintptr_t caller, size_t alignment) {
  const auto miss = [=] { return allocate(size, caller, std::max(alignment, kBlockAlignment)); };
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  return size_class ? fast::allocate_in(*size_class, miss) : miss();
}

void free(void* pointer, size_t size) {
  if (pointer == nullptr) return;
  const auto in_full = [=] { free_in_full(pointer, size); };
  const uintptr_t block = address_of(pointer);
  if (page_map::offset_of(block) < page_map::kWindowBytes) return in_full();
  fast::free_in(page_map::span_at(block), block, in_full, *this_thread.freeing);
}

void* resize(void* pointer, size_t size, uintptr_t caller) {
  const uintptr_t block = address_of(pointer);
  Span* span = page_map::span_at(block);
  if (const size_t usable = fast::block_bytes_in(span, block); usable != 0 && size != 0) [[likely]] {
    return blocks::still_fits(size, usable) ? pointer : move(pointer, usable, size, caller);
  }
  return blocks::stays_in_its_pages(size, fast::large_bytes_in(span, block)) ? pointer
                                                                             : resize_in_full(pointer, size, caller);
}

size_t usable_size(void* pointer) {
  if (const size_t bytes = reentry::size_of(address_of(pointer)); bytes != 0) return bytes;
  if constexpr (kChecked) {
    return checked::usable_size(address_of(pointer));
  } else {
    return blocks::usable_size(blocks::span_of(address_of(pointer)));
  }
}

}  // namespace arena::api
