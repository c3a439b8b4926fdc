// The paths that nearly every call takes. Each is inlined into the exported function, and is told what to do on a miss,
// so that the miss is a jump and the hit needs no stack frame.
#pragma once

#include "front/thread.hpp"

namespace arena::fast {

// Only a heap's gate ever admits anything.
inline ThreadHeap& heap_behind(Gate& gate) { return static_cast<ThreadHeap&>(gate); }

// The caller has entered the gate, and this leaves it.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate_from(Bin& bin, Gate& gate, Miss miss) {
  if (bin.has_listed()) [[likely]] {
    if (bin.is_intact()) [[likely]] {  // else the slow path reports it: a call from here would need a stack frame
      const uintptr_t block = bin.pop_listed();
      gate.leave();
      return pointer_to(block);
    }
  } else if (bin.has_run()) [[likely]] {
    const uintptr_t block = bin.pop_from_run();
    gate.leave();
    return pointer_to(block);
  }
  gate.leave();
  return miss();
}

// For sizes up to kLargestSmall, whose bin is a shift away.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate(size_t size, Miss miss, Gate& gate = *this_thread.allocating) {
  gate.enter();
  if (gate.admits_size(size)) [[likely]] {
    return allocate_from(heap_behind(gate).bin_at(small_bin_offset(size)), gate, miss);
  }
  gate.leave();
  return miss();
}

// For any size class.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate_in(SizeClass size_class, Miss miss) {
  Gate& gate = *this_thread.allocating;
  gate.enter();
  if (gate.is_open()) [[likely]] {
    return allocate_from(heap_behind(gate).bin(size_class), gate, miss);
  }
  gate.leave();
  return miss();
}

// The same from the list alone, whose blocks are never known to be zero. Null on a miss.
[[gnu::always_inline]] inline void* allocate_used(size_t size) {
  Gate& gate = *this_thread.allocating;
  uintptr_t block = 0;
  gate.enter();
  if (gate.admits_size(size)) [[likely]] {
    Bin& bin = heap_behind(gate).bin_at(small_bin_offset(size));
    if (bin.has_listed() && bin.is_intact()) [[likely]] {
      block = bin.pop_listed();
    }
  }
  gate.leave();
  return pointer_to(block);
}

// Up to kLargestSmall, a size that is a multiple of a power of two has blocks that are aligned to it.
template <typename Miss>
[[gnu::always_inline]] inline void* allocate_aligned(size_t size, size_t alignment, Miss miss) {
  return allocate(align_up(size, alignment), miss);
}

// As allocate_in(), for a caller who wants to know whether the block is zero. No block means a miss.
inline Allocation allocate(SizeClass size_class, Gate& gate = *this_thread.allocating) {
  gate.enter();
  const Allocation allocation = gate.is_open() ? heap_behind(gate).bin(size_class).allocate() : Allocation{};
  gate.leave();
  return allocation;
}

// The size of the blocks at this address, if its route has a tag and free() below would not miss. Else 0.
// Only the owner moves its gate's window, so looking through it needs no entry.
inline size_t block_bytes_at(uintptr_t address) {
  const Gate& gate = *this_thread.freeing;
  const size_t position = gate.position_of(address);
  const Route route = gate.admits_position(position) ? gate.route_at(position) : 0;
  return has_tag(route) ? shape_of(class_on(route)).block_bytes : 0;
}

// The same, and it stops the program unless a block starts there. Nothing waits for that look at the slab's record.
inline size_t checked_block_bytes(uintptr_t address) {
  const Gate& gate = *this_thread.freeing;
  const size_t bytes = block_bytes_at(address);
  if (bytes != 0) Slab::of(gate.span_at(gate.position_of(address))).check_block(address);
  return bytes;
}

// The ways on from free() below, for a block whose route has a tag. They leave the gate.
void free_past_full_bin(uintptr_t block, ThreadHeap& heap);
void free_with_care(uintptr_t block, ThreadHeap& heap);
void free_not_own(uintptr_t block, ThreadHeap& heap);

// Safe for any pointer. It misses on a closed gate, on what lies outside the gate's window, and on what is in no slab
// of a thread.
template <typename Miss>
[[gnu::always_inline]] inline void free(void* pointer, Miss miss, Gate& gate = *this_thread.freeing) {
  const uintptr_t block = address_of(pointer);
  gate.enter();
  const size_t position = gate.position_of(block);
  if (!gate.admits_position(position)) [[unlikely]] {
    gate.leave();
    return miss();
  }
  ThreadHeap& heap = heap_behind(gate);
  const Route offset = gate.offset_on(gate.route_at(position));
  if (offset >= kCareful)
      [[unlikely]] {  // another heap's block, which often joins a run in the outbox; or a careful slab
    if (heap.outbox().try_gather(block, offset % kCareful)) return gate.leave();
    if (offset < kTagStep) return free_with_care(block, heap);
    const Route route = gate.offset_on(offset);  // which undoes itself
    return has_tag(route) ? free_not_own(block, heap) : (gate.leave(), miss());
  }
  if (link::is_marked(block)) [[unlikely]] {
    return free_with_care(block, heap);
  }
  if (!heap.bin_at(offset).push(block)) [[unlikely]] {
    return free_past_full_bin(block, heap);
  }
  gate.leave();
}

// After free() has missed: turns the gate to the pointer's window. True if a second try may do better.
inline bool turn_to(const void* pointer) {
  const uintptr_t address = address_of(pointer);
  Gate& gate = *this_thread.freeing;
  if (gate.admits_position(gate.position_of(address)) || !gate.is_open() || address >= bit(os::kAddressBits) ||
      page_map::window_of(address) == nullptr) {
    return false;
  }
  gate.look_at(address);
  return true;
}

}  // namespace arena::fast
