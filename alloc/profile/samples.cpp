#include <utility>

#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "os/lock.hpp"
#include "os/stack.hpp"
#include "profile/dumps.hpp"
#include "profile/growth.hpp"
#include "profile/profile.hpp"
#include "settings/settings.hpp"

namespace arena::profile {
namespace {

// The unwinder may allocate.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_unwinding = false;

bool is_small(const LargeBlock& block) { return block.usable_bytes <= kLargestInSlab; }

Site* site_of_caller(uintptr_t caller) {
  std::array<uintptr_t, kMostFrames> room;
  is_unwinding = true;
  const std::span<uintptr_t> stack = os::unwind(caller, room);
  is_unwinding = false;
  return site_of(stack);
}

}  // namespace

uint64_t choose(size_t size, std::optional<SizeClass> at_cut) {
  if (is_unwinding || os::forking || this_thread.is_inside || size > PTRDIFF_MAX) return 0;
  end_lease_if_over();
  return at_cut ? weigh_at_point(size, shape_of(*at_cut).block_bytes) : weigh(size);
}

uintptr_t allocate_apart(size_t size, size_t alignment, Fill fill) {
  const std::optional<SizeClass> size_class = class_for(size, alignment);
  const size_t bytes = size_class ? shape_of(*size_class).block_bytes : size;
  Span* span = blocks::allocate_large(bytes, alignment, fill);
  if (span == nullptr) return 0;
  if (size_class) blocks::set_usable_bytes(*span, bytes);  // which only lowers them, from whole pages
  return span->first_block();
}

void record(Span& span, size_t size, uint64_t weight, uintptr_t caller) {
  Site* site = site_of_caller(caller);
  if (site == nullptr) return;
  LargeBlock& block = LargeBlock::of(span);
  block.sample = site;
  block.sample_bytes = weight;
  block.sample_blocks = (weight * kWholeBlock + size / 2) / size;
  site->total_bytes.fetch_add(block.sample_bytes, kRelaxed);
  site->total_blocks.fetch_add(block.sample_blocks, kRelaxed);
  add_live_bytes(*site, block.sample_bytes);
  site->live_blocks.fetch_add(block.sample_blocks, kRelaxed);
  block.sample_is_small = is_small(block);
  if (block.sample_is_small) note_small_samples(1);
  const uint64_t interval = settings.profile_interval;
  if (interval != 0 && is_on_by_settings() && has_grown_by(interval)) dump();
}

void forget(Span& span) {
  if (span.is(SpanKind::kSlab)) return;
  LargeBlock& block = LargeBlock::of(span);
  auto* site = static_cast<Site*>(std::exchange(block.sample, nullptr));
  if (site == nullptr) return;
  remove_live_bytes(*site, block.sample_bytes);
  site->live_blocks.fetch_sub(block.sample_blocks, kRelaxed);
  if (block.sample_is_small) note_small_samples(-1);
}

uintptr_t resize(Span& span, uintptr_t block, size_t size, uintptr_t caller) {
  if (span.is(SpanKind::kSlab)) return blocks::resize(span, block, size);
  const LargeBlock& large = LargeBlock::of(span);
  const size_t usable = large.usable_bytes;
  if (large.sample != nullptr && is_small(large)) return blocks::still_fits(size, usable) ? block : 0;  // as in a slab

  const uintptr_t resized = blocks::resize(span, block, size);
  if (resized != 0 && large.usable_bytes != usable) {
    forget(span);
    if (const uint64_t weight = is_on ? choose(size) : 0) record(span, size, weight, caller);
  }
  return resized;
}

}  // namespace arena::profile
