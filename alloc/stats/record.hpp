// What a reader outside the process starts from: the one exported object, `arena_record`. It only says where things
// are, so keeping it costs nothing. All that it leads to may change while it is read.
//
// A reader finds it by its magic, among the data of the files that the process has loaded. That needs no symbol and no
// access to those files.
#pragma once

#include "caches/thread_caches.hpp"
#include "heaps/heaps.hpp"
#include "os/counters.hpp"
#include "returning/allowance.hpp"
#include "settings/settings.hpp"
#include "spans/shard.hpp"

namespace arena::profile {
struct Ledger;
}

namespace arena::requests {
struct Mailbox;
}

namespace arena::stats {

// Where a tool writes; see api/requests.hpp.
struct Door {
  const Atomic<bool>* bell = nullptr;
  const requests::Mailbox* mailboxes = nullptr;

  bool operator==(const Door&) const = default;
};

struct Record {
  static constexpr uint64_t kMagic = 0x6365'7261'6e65'7261;  // "arenarec"

  // Changes with the meaning of anything that a reader looks at. A change of size shows in `layout` by itself.
  static constexpr uint64_t kVersion = 3;

  static constexpr uint64_t kLayout = [] {
    uint64_t hash = 0;
    for (const size_t size :
         {sizeof(Account), sizeof(Settings), sizeof(spans::Shard), sizeof(Span), sizeof(Slab), sizeof(LargeBlock),
          sizeof(ThreadCache), sizeof(Heap), sizeof(os::event_counts), kClasses, spans::kShards}) {
      hash = (hash + size) * kGoldenRatio;
    }
    for (const ClassShape& shape : size_classes::kShapes) hash = (hash + shape.stride) * kGoldenRatio;
    return hash;
  }();

  // These four stay where they are in every version.
  Relaxed<uint64_t> magic{};  // written at the start, so the pointers are relocated and the page is in memory or swap
  uint64_t version = kVersion;
  uint64_t layout = kLayout;
  std::array<char, 16> library_version{ARENA_VERSION_TEXT};

  const Account* account = &arena::account;
  const Settings* settings = &arena::settings;
  const decltype(os::event_counts)* events = &os::event_counts;
  const decltype(spans::shards)* shards = &spans::shards;
  const Atomic<Heap*>* newest_heap = &Heaps::newest;
  const Atomic<ThreadCache*>* newest_cache = &ThreadCaches::newest;
  const bookkeeping::Mapping* const* newest_bookkeeping = &bookkeeping::newest;
  const Atomic<uint32_t>* helper_state = &returning::helper_state;
  const profile::Ledger* ledger = nullptr;
  uint64_t sampling_blocks_signals = 0;  // see os/stack.hpp

  // Twice, so that a stray write here cannot make a tool write over the program's data.
  Door door{};
  Door door_again{};
};

}  // namespace arena::stats
