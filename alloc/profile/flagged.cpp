#include "profile/flagged.hpp"

#include "base/range.hpp"
#include "spans/bookkeeping.hpp"

namespace arena::profile::flagged {
namespace {

// Entries stay in their bucket, and are used again. More buckets would shorten the lists in a heap of many GiB, and
// leave more unused entries in every other.
constexpr size_t kBucketBits = 12;

struct Entry {
  Atomic<const Flag*> flag;  // null while it is unused; released by remove(), to pair with the acquire in add()
  Sample sample;             // the block's holder's
  Entry* next;
};

constinit Atomic<Entry*>* buckets = nullptr;

Atomic<Entry*>& bucket_of(const Flag& flag) { return buckets[mix(0, address_of(&flag)) >> (kWordBits - kBucketBits)]; }

}  // namespace

bool prepare() {
  buckets = static_cast<Atomic<Entry*>*>(bookkeeping::allocate(bit(kBucketBits) * sizeof *buckets));
  return buckets != nullptr;
}

bool add(const Flag& flag, const Sample& sample) {
  Atomic<Entry*>& bucket = bucket_of(flag);
  for (Entry* entry = bucket.load(kAcquire); entry != nullptr; entry = entry->next) {
    const Flag* unused = nullptr;
    if (entry->flag.compare_exchange_strong(unused, &flag, kAcquire, kRelaxed)) return entry->sample = sample, true;
  }
  void* memory = bookkeeping::allocate(sizeof(Entry));
  if (memory == nullptr) return false;
  auto* entry = new (memory) Entry{&flag, sample, nullptr};
  push(bucket, entry, entry->next);
  return true;
}

Sample remove(const Flag& flag) {
  for (Entry* entry = bucket_of(flag).load(kAcquire); entry != nullptr; entry = entry->next) {
    if (entry->flag.load(kRelaxed) != &flag) continue;
    const Sample sample = entry->sample;
    entry->flag.store(nullptr, kRelease);
    return sample;
  }
  return {};
}

}  // namespace arena::profile::flagged
