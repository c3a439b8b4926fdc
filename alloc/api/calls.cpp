#include "api/calls.hpp"

#include <cerrno>
#include <cstring>

#include "api/checked.hpp"
#include "api/unsampled.hpp"
#include "api/watch.hpp"
#include "designs/blocks.hpp"
#include "designs/fast_path.hpp"
#include "designs/helper.hpp"
#include "designs/upkeep.hpp"

namespace arena::api {
namespace {

// A block that grows a little will grow again, and classes 16 bytes apart would have it copied every time.
size_t with_room_to_grow(size_t size, size_t usable) {
  const size_t roomy = usable + usable / 4;
  return !kChecked && size > usable && size < roomy && roomy <= kLargestInSlab ? roomy : size;
}

// allocate() while the heap profile is on. For a checked block, an alignment that no slab has gets it a span.
[[gnu::noinline]] uintptr_t allocate_profiled(size_t size, uintptr_t caller, size_t alignment, large::Fill fill) {
  const uint64_t weight = profile::choose(size, caller);
  uintptr_t block = 0;
  if constexpr (kChecked) {
    block = checked::allocate(size, weight == 0 ? alignment : std::max(alignment, 2 * kGranule), fill);
  } else {
    block = weight == 0 ? blocks::allocate(size, alignment, fill) : profile::allocate_apart(size, alignment, fill);
  }
  if (block != 0 && weight != 0) profile::record(blocks::span_of(block), size, weight, caller);
  return block;
}

[[gnu::noinline]] void* allocate_generally(size_t size, uintptr_t caller, size_t alignment, large::Fill fill) {
  if (watch::is_on() && watch::must_fail()) return fail(ENOMEM);
  uintptr_t block = 0;
  if (profile::is_on) [[unlikely]] {
    block = allocate_profiled(size, caller, alignment, fill);
  } else if constexpr (kChecked) {
    block = checked::allocate(size, alignment, fill);
  } else {
    block = blocks::allocate(size, alignment, fill);
  }
  if (has_refilled || this_thread.clock_looks != 0) after_refill(caller);
  if (block == 0) return fail(ENOMEM);
  if (watch::is_on()) watch::note_allocation(usable_size(pointer_to(block)));
  return pointer_to(block);
}

// As allocate_unsampled(), for any block.
[[gnu::noinline]] void* allocate_diverted(size_t size, uintptr_t caller, size_t alignment, large::Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  if (size_class && profile::passes_unsampled(size)) {
    const auto [block, is_zero] = fast::allocate(*size_class, *this_thread.freeing);
    if (block != 0) {
      return fill == large::Fill::kZero && !is_zero ? std::memset(pointer_to(block), 0, size) : pointer_to(block);
    }
    profile::take_back(size);
  }
  return allocate_generally(size, caller, alignment, fill);
}

// A design without a fast path comes here on every call, so the usual case goes straight to it.
[[gnu::noinline]] void* allocate_small(size_t size, uintptr_t caller) {
  if (kChecked || watch::is_on() || this_thread.stage != Thread::Stage::kEnrolled) return allocate(size, caller);
  const uintptr_t block = design->allocate(class_of(size)).block;
  if (block == 0) return allocate(size, caller);
  if (has_refilled || this_thread.clock_looks != 0) after_refill(caller);
  return pointer_to(block);
}

}  // namespace

void after_refill(uintptr_t caller) {
  has_refilled = false;
  if (this_thread.clock_looks != 0 && --this_thread.clock_looks == 0) this_thread.connect();
  if (helper_is_running.load(kRelaxed)) return;
  upkeep::tick_if_due();
  helper::start_if_wanted(caller);
}

void* fail(int error) {
  errno = error;
  return nullptr;
}

void* allocate(size_t size, uintptr_t caller, size_t alignment, large::Fill fill) {
  return profile::is_on ? allocate_diverted(size, caller, alignment, fill)
                        : allocate_generally(size, caller, alignment, fill);
}

void* allocate_plain(size_t size, uintptr_t caller) {
  if (size - 1 < kLargestSmall) {
    if (!profile::is_on) return allocate_small(size, caller);
    return allocate_unsampled(size, [&] { return allocate(size, caller); });
  }
  if (size <= kLargestInSlab) {
    if (const uintptr_t block = fast::allocate(class_of(size)).block; block != 0) return pointer_to(block);
  }
  return allocate(size, caller);
}

void* allocate_aligned(size_t size, uintptr_t caller, size_t alignment) {
  if (const std::optional<SizeClass> size_class = class_for(size, alignment)) {
    if (const uintptr_t block = fast::allocate(*size_class).block; block != 0) return pointer_to(block);
  }
  return allocate(size, caller, std::max(alignment, kBlockAlignment));
}

void free(void* pointer, size_t size) {
  if (pointer == nullptr) return;
  if (watch::is_on()) watch::note_free(usable_size(pointer));
  if constexpr (kChecked) {
    checked::free(address_of(pointer), size);
  } else {
    blocks::free(address_of(pointer));
  }
}

void* resize(void* pointer, size_t size, uintptr_t caller) {
  const size_t usable = usable_size(pointer);
  if (!kChecked && !watch::is_on()) {
    const uintptr_t block = address_of(pointer);
    Span& span = blocks::span_of(block);
    const uintptr_t resized =
        profile::is_on ? profile::resize(span, block, size, caller) : blocks::resize(span, block, size);
    if (resized != 0) return pointer_to(resized);
  }

  const size_t wanted = with_room_to_grow(size, usable);
  void* moved = fast::allocate(wanted, [&] {
    return wanted <= kLargestInSlab ? allocate_plain(wanted, caller)
                                    : allocate(wanted, caller, kBlockAlignment,
                                               size > usable ? large::Fill::kGrowing : large::Fill::kAnything);
  });
  if (moved == nullptr) return size <= usable && !kChecked && !watch::is_on() ? pointer : nullptr;
  std::memcpy(moved, pointer, std::min(size, usable));
  fast::free(pointer, [&] { free(pointer); });
  return moved;
}

size_t usable_size(void* pointer) {
  if constexpr (kChecked) {
    return checked::usable_size(address_of(pointer));
  } else {
    return blocks::usable_size(blocks::span_of(address_of(pointer)));
  }
}

}  // namespace arena::api
