#include "profile/sites.hpp"

#include <algorithm>

#include "spans/bookkeeping.hpp"

namespace arena::profile {
namespace {

// More buckets would keep chains short in a program with millions of stacks, and touch more pages in every other.
constexpr size_t kBucketBits = 12;

// Sites are stored with release, to pair with the acquire of each load here.
constinit Atomic<Site*>* buckets = nullptr;

}  // namespace

bool prepare_sites() {
  buckets = static_cast<Atomic<Site*>*>(bookkeeping::allocate(bit(kBucketBits) * sizeof *buckets));
  return buckets != nullptr;
}

// Two threads may add the same stack at once. pprof sums such twins.
Site* site_of(std::span<const uintptr_t> stack) {
  uint64_t hash = 0;
  for (const uintptr_t address : stack) hash = mix(hash, address);
  Atomic<Site*>& bucket = buckets[hash >> (kWordBits - kBucketBits)];
  for (Site* site = bucket.load(kAcquire); site != nullptr; site = site->same_bucket) {
    if (std::ranges::equal(site->stack(), stack)) return site;
  }

  void* memory = bookkeeping::allocate(sizeof(Site) + stack.size_bytes());
  if (memory == nullptr) return nullptr;
  auto* site = new (memory) Site;
  site->depth = stack.size();
  std::ranges::copy(stack, reinterpret_cast<uintptr_t*>(site + 1));
  push(ledger.newest, site, site->older);
  push(bucket, site, site->same_bucket);
  return site;
}

}  // namespace arena::profile
