// A checked block is the program's bytes, a fence of known bytes, and a trailer with its size and state. A freed block
// is filled with poison and held in quarantine, and the poison is checked when it leaves.
#include "api/checked.hpp"

#include <cstring>

#include "api/calls.hpp"
#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "profile/profile.hpp"

namespace arena::checked {
namespace {

constexpr unsigned char kFence = 0xfd;
constexpr unsigned char kPoison = 0xdf;
constexpr size_t kLeastFence = 8;

// At the end of the block.
struct Trailer {
  size_t size;
  Atomic<uint64_t> seal;  // relaxed: it only has to let one of two racing frees through
};

constexpr uint64_t kLive = 0x5ea1'ed11'fe00'0001;
constexpr uint64_t kFreed = 0xdead'b10c'f2ee'0002;

uint64_t seal_for(uint64_t state, uintptr_t block, size_t size) { return (state ^ block) + size * kGoldenRatio; }

Trailer& trailer_of(Span& span, uintptr_t block) {
  return *pointer_to<Trailer>(block + blocks::usable_size(span) - sizeof(Trailer));
}

// The first byte that is not `expected`, or the range's end.
uintptr_t first_other(Range range, unsigned char expected) {
  const auto* bytes = pointer_to<const unsigned char>(range.start);
  if (range.empty() || (bytes[0] == expected && std::memcmp(bytes, bytes + 1, range.bytes - 1) == 0))
    return range.end();
  return address_of(std::find_if(bytes, bytes + range.bytes, [&](unsigned char byte) { return byte != expected; }));
}

// A large block has an entry in the page map only at its start, so this looks back for one. It is slow, and runs only
// for a pointer that is wrong in any case.
bool is_inside_large_block(uintptr_t address) {
  constexpr size_t kFarthest = 64 * kGiB;
  for (size_t back = 0; back < std::min(address, kFarthest); back += kGranule) {
    const Span* span = page_map::span_at(address - back);
    if (span != nullptr && span->is_large() && span->range.contains(address)) {
      return true;
    }
  }
  return false;
}

Span& span_of_block_start(uintptr_t block) {
  Span* span = page_map::span_at(block);
  const bool is_known =
      span != nullptr && (span->is(SpanKind::kSlab) ? span->range.contains(block) : span->first_block() == block);
  if (!is_known && is_inside_large_block(block)) stop_interior_pointer(block);
  return blocks::span_of(block);
}

Trailer& live_trailer(Span& span, uintptr_t block) {
  if (span.is(SpanKind::kSlab)) static_cast<void>(Slab::of(span).live_flag(block));
  Trailer& trailer = trailer_of(span, block);
  const uint64_t seal = trailer.seal.load(kRelaxed);
  const bool is_live = seal == seal_for(kLive, block, trailer.size);
  if (!is_live && seal == seal_for(kFreed, block, trailer.size)) stop_double_free(block);
  if (!is_live ||
      first_other(Range::between(block + trailer.size, address_of(&trailer)), kFence) != address_of(&trailer)) {
    stop("write past the end of a block", block);
  }
  return trailer;
}

void release(uintptr_t block) {
  if (block == 0) return;
  Span& span = blocks::span_of(block);
  const Range poisoned{block, trailer_of(span, block).size};
  const bool trailer_is_whole = trailer_of(span, block).seal.load(kRelaxed) == seal_for(kFreed, block, poisoned.bytes);
  const uintptr_t changed = trailer_is_whole ? first_other(poisoned, kPoison) : block;
  if (!trailer_is_whole || changed != poisoned.end()) stop("write after free", changed);
  blocks::free(span, block);
}

// A ring for each range of sizes bounds the bytes held, at 16, 32 and 64 MiB, without a lock.
template <size_t kLargest, size_t kSlots>
class Quarantine {
 public:
  static constexpr size_t kLimit = kLargest;

  // Acquire and release pair with each other here: the thread that checks the poison sees it.
  void hold(uintptr_t block) {
    release(slots_[turn_.fetch_add(1, kRelaxed) % kSlots].exchange(block, kAcquireRelease));
  }

  void empty() {
    for (Atomic<uintptr_t>& slot : slots_) {
      if (slot.load(kRelaxed) != 0) release(slot.exchange(0, kAcquireRelease));
    }
  }

 private:
  Atomic<size_t> turn_{0};
  std::array<Atomic<uintptr_t>, kSlots> slots_{};
};

constinit Quarantine<kKiB, 16384> small;
constinit Quarantine<64 * kKiB, 512> medium;
constinit Quarantine<4 * kMiB, 16> big;

[[gnu::destructor]] void check_at_exit() { release_quarantine(); }

}  // namespace

uintptr_t allocate(size_t size, size_t alignment, Fill fill) {
  if (!divert_all_calls) divert_all_calls = true;  // in the first call, before any second thread
  if (size > PTRDIFF_MAX) return 0;
  const size_t bytes = size + kLeastFence + sizeof(Trailer);
  uintptr_t block = blocks::allocate(bytes, alignment, fill);
  if (block == 0) {
    release_quarantine();
    block = blocks::allocate(bytes, alignment, fill);
  }
  if (block == 0) return 0;
  Trailer& trailer = trailer_of(blocks::span_of(block), block);
  std::memset(pointer_to(block + size), kFence, address_of(&trailer) - block - size);
  new (&trailer) Trailer{size, seal_for(kLive, block, size)};
  return block;
}

// A private heap's blocks vanish with it, unvisited, so they carry no trailer and skip the quarantine.
void free(uintptr_t block, size_t claimed_size) {
  Span& span = span_of_block_start(block);
  if (blocks::is_private(span)) return blocks::free(span, block);

  Trailer& trailer = live_trailer(span, block);
  const size_t size = trailer.size;
  if (claimed_size != api::kUnknownSize && claimed_size != size) stop("wrong size in sized free", block);
  if (trailer.seal.exchange(seal_for(kFreed, block, size), kRelaxed) != seal_for(kLive, block, size)) {
    stop_double_free(block);
  }
  profile::forget(span);
  const size_t bytes = blocks::usable_size(span);
  if (bytes > decltype(big)::kLimit) return blocks::free(span, block);

  std::memset(pointer_to(block), kPoison, size);
  if (bytes <= decltype(small)::kLimit) return small.hold(block);
  return bytes <= decltype(medium)::kLimit ? medium.hold(block) : big.hold(block);
}

size_t usable_size(uintptr_t block) {
  Span& span = span_of_block_start(block);
  return blocks::is_private(span) ? blocks::usable_size(span) : live_trailer(span, block).size;
}

void release_quarantine() {
  small.empty();
  medium.empty();
  big.empty();
}

}  // namespace arena::checked
