#include <utility>

#include "front/blocks.hpp"
#include "front/thread.hpp"
#include "os/lock.hpp"
#include "os/stack.hpp"
#include "profile/dumps.hpp"
#include "profile/flagged.hpp"
#include "profile/growth.hpp"
#include "profile/profile.hpp"
#include "settings/settings.hpp"

namespace arena::profile {
namespace {

// The unwinder may allocate.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_unwinding = false;

void count_as_freed(const Sample& sample) {
  remove_live_bytes(*sample.site, sample.bytes);
  sample.site->live_blocks.fetch_sub(sample.blocks, kRelaxed);
}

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

void record(uintptr_t block, size_t size, uint64_t weight, uintptr_t caller) {
  Span& span = blocks::span_of(block);
  const Sample sample{site_of_caller(caller), weight, (weight * kWholeBlock + size / 2) / size};
  if (sample.site == nullptr) return;
  const bool is_small = size <= kLargestInSlab;
  if (span.is(SpanKind::kSlab)) {
    Flag& flag = Slab::of(span).live_flag(block);
    if (!flagged::add(flag, sample)) return;
    flag.store(State::kSampled, kRelaxed);
  } else {
    LargeBlock& large = LargeBlock::of(span);
    large.sample = sample.site;
    large.sample_bytes = sample.bytes;
    large.sample_blocks = sample.blocks;
    large.sample_is_small = is_small;
  }
  sample.site->total_bytes.fetch_add(sample.bytes, kRelaxed);
  sample.site->total_blocks.fetch_add(sample.blocks, kRelaxed);
  add_live_bytes(*sample.site, sample.bytes);
  sample.site->live_blocks.fetch_add(sample.blocks, kRelaxed);
  if (is_small) note_small_samples(1);
  const uint64_t interval = settings.profile_interval;
  if (interval != 0 && is_on_by_settings() && has_grown_by(interval)) dump();
}

void forget(Span& span) {
  if (span.is(SpanKind::kSlab)) return;
  LargeBlock& large = LargeBlock::of(span);
  if (large.sample == nullptr) return;
  count_as_freed({static_cast<Site*>(std::exchange(large.sample, nullptr)), large.sample_bytes, large.sample_blocks});
  if (large.sample_is_small) note_small_samples(-1);
}

uintptr_t resize(Span& span, uintptr_t block, size_t size, uintptr_t caller) {
  if (span.is(SpanKind::kSlab)) return blocks::resize(span, block, size);
  const LargeBlock& large = LargeBlock::of(span);
  const size_t usable = large.usable_bytes;
  const uintptr_t resized = blocks::resize(span, block, size);
  if (resized != 0 && large.usable_bytes != usable) {
    forget(span);
    if (const uint64_t weight = is_on ? choose(size) : 0) record(resized, size, weight, caller);
  }
  return resized;
}

}  // namespace arena::profile

// Of two frees of one block at once, only one may find the entry.
void arena::forget_sample(Flag& flag) {
  const profile::Sample sample = profile::flagged::remove(flag);
  flag.store(State::kLive, kRelaxed);
  if (sample.site == nullptr) return;
  profile::count_as_freed(sample);
  profile::note_small_samples(-1);
}
