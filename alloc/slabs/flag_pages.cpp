// A page is cut into 64 units, so one word says which are free. With pages of 4 KiB a unit is a group.
#include "slabs/flag_pages.hpp"

#include "base/list.hpp"
#include "os/memory.hpp"
#include "slabs/size_classes.hpp"
#include "spans/shard.hpp"

namespace arena::flag_pages {

struct Page {
  Page* previous;
  Page* next;
  uintptr_t start;
  uint64_t free_units;
  uint8_t shard;
  uint8_t list;     // of its pool
  uint8_t version;  // of its pool's lists, when it joined one
};

namespace {

// A page that is partly used is listed by its longest free stretch, up to the most units that a slab needs. A request
// takes the first list that can serve it, which is the closest fit.
constexpr size_t kLongest = kMostBlocks / kGroup;
constexpr size_t kIdle = kLongest + 1;
constexpr size_t kAbsent = kIdle + 1;  // unused, and not resident
constexpr uint64_t kAllUnits = ~uint64_t{0};

size_t unit_bytes() { return os::page_size() / kWordBits; }
size_t units_for(size_t groups) { return ((groups * kGroup - 1) >> highest_bit(unit_bytes())) + 1; }

// The units from which on `count` are free.
uint64_t stretches_of(uint64_t free_units, size_t count) {
  for (; count > 1; --count) free_units &= free_units >> 1;
  return free_units;
}

size_t list_for(uint64_t free_units) {
  if (free_units == kAllUnits) return kIdle;
  size_t longest = 0;
  for (; free_units != 0 && longest < kLongest; ++longest) free_units &= free_units >> 1;
  return longest;
}

// One for each shard of the spans. `lock` guards the rest, and the pool's pages.
struct alignas(kCacheLine) Pool {
  os::Lock<os::Rank::kFlags> lock;
  uint8_t version = 0;  // changes when a fork has torn the lists
  std::array<List<Page>, kAbsent + 1> lists{};

  void enlist(Page& page, size_t list) {
    page.list = static_cast<uint8_t>(list);
    page.version = version;
    lists[list].push_front(page);
    if (list == kIdle) account.idle_flags.add(os::page_size());
  }

  void delist(Page& page) {
    if (page.version != version) return;
    lists[page.list].remove(page);
    if (page.list == kIdle) account.idle_flags.subtract(os::page_size());
  }

  // Out of its list. Null if memory ran out.
  Page* page_with_room(size_t units, size_t shard) {
    for (size_t list = units; list < lists.size(); ++list) {
      if (Page* page = lists[list].front()) return delist(*page), page;
    }
    const os::Unlocked unlocked(lock);
    const uintptr_t start = bookkeeping::allocate_page();
    void* record = start == 0 ? nullptr : bookkeeping::allocate(sizeof(Page));
    if (record == nullptr) return nullptr;
    return new (record) Page{nullptr, nullptr, start, kAllUnits, static_cast<uint8_t>(shard), 0, 0};
  }
};

constinit std::array<Pool, spans::kShards> pools{};

template <typename Visit>
void for_each_pool(Visit visit) {
  spans::for_each_shard([&](const spans::Shard& shard) { visit(pools[shard.index()]); });
}

}  // namespace

Taken take(size_t shard, size_t groups) {
  const size_t units = units_for(groups);
  Pool& pool = pools[shard];
  const os::Guard guard(pool.lock);
  Page* page = pool.page_with_room(units, shard);
  if (page == nullptr) return {};
  const size_t first = lowest_bit(stretches_of(page->free_units, units));
  page->free_units &= ~bits_between(first, first + units - 1);
  pool.enlist(*page, list_for(page->free_units));
  return {pointer_to<Flag>(page->start + first * unit_bytes()), page};
}

void give(Taken taken, size_t groups) {
  Page& page = *taken.page;
  Pool& pool = pools[page.shard];
  const os::Guard guard(pool.lock);
  const size_t first = (address_of(taken.flags) - page.start) >> highest_bit(unit_bytes());
  pool.delist(page);
  page.free_units |= bits_between(first, first + units_for(groups) - 1);
  pool.enlist(page, list_for(page.free_units));
}

void release(size_t keep, Budget& budget) {
  for_each_pool([&](Pool& pool) {
    while (account.idle_flags > keep && !budget.is_spent()) {
      const os::Guard guard(pool.lock);
      Page* page = pool.lists[kIdle].back();
      if (page == nullptr) return;
      pool.delist(*page);
      {
        const os::Unlocked unlocked(pool.lock);
        os::discard({page->start, os::page_size()});
      }
      pool.enlist(*page, kAbsent);
      budget.spend(price::kSystemCall);
    }
  });
}

void before_fork() {
  for_each_pool([](Pool& pool) { pool.lock.drain(); });
}

// A torn pool forgets its lists. A page joins them again when a slab gives flags back to it.
void after_fork_in_child() {
  bool is_torn = false;
  for_each_pool([&](Pool& pool) {
    if (!pool.lock.reclaim()) return;
    is_torn = true;
    pool.lists = {};
    ++pool.version;
  });
  if (!is_torn) return;
  account.idle_flags.take();
  for_each_pool([](Pool& pool) { pool.lists[kIdle].for_each([](Page&) { account.idle_flags.add(os::page_size()); }); });
}

}  // namespace arena::flag_pages
