// Free memory moves from thread 0's shard to a thread of another, and back. A name ends with the number of threads.
#include "calls.hpp"
#include "returning/allowance.hpp"
#include "scenario.hpp"

namespace interleavings {
namespace of_shards {

using enum Role;

constexpr size_t kVast = 4 * kLarge;

// Thread 0 has a large block in slot 0, and its shard has resident pages to spare, which no allowance returns.
void with_spare_pages() {
  start({kGrown, kGrown, kLate});
  arena::returning::kept_on_request = 2 * kVast;
  checker::as_thread(0, [] {
    allocate(0, kLarge);
    allocate(1, kVast);
    free(1);
  });
}

// And thread 1 has taken some of them, as slot 2.
void with_moved_pages() {
  with_spare_pages();
  checker::as_thread(1, [] { allocate(2, kLarge); });
  checker::require(span_of(2).shard == span_of(0).shard, "no memory moved between the shards");
}

// Each thread has a block that fills a new mapping of its shard, and the two lie side by side.
void with_shards_side_by_side() {
  constexpr size_t kAlmostAChunk = arena::kChunk - 2 * arena::kGranule;
  start({kGrown, kGrown, kLate});
  checker::as_thread(0, [] { allocate(0, kAlmostAChunk); });
  checker::as_thread(1, [] { allocate(1, kAlmostAChunk); });
}

// A trim lets go of the shard's lock while it returns the pages that this would take again.
void cycles_and_allocates() {
  cycles<8, kLarge>();
  allocate(8, kLarge);
}

constexpr Scenario kScenarios[] = {
    {"shard_take_2", {with_spare_pages, {cycles<8, kLarge>, cycles<9, kLarge>}, finish}},
    {"shard_slab_2", {with_spare_pages, {frees<0>, cycles<9, kWhole>}, finish}},
    {"shard_give_2", {with_moved_pages, {cycles<8, kLarge>, frees<2>}, finish}},
    {"shard_border_2", {with_shards_side_by_side, {frees<0>, frees<1>}, finish}},
    {"shard_growth_2",
     {[] {
        start({kLate, kLate, kLate});
      },
      {cycles<8, kLarge>, cycles<9, kLarge>},
      finish}},
    {"shard_trim_2", {with_spare_pages, {trim, cycles_and_allocates}, finish}},
    {"shard_trim_3", {with_moved_pages, {cycles<8, kLarge>, frees<2>, trim}, finish}},
};

}  // namespace of_shards

constinit const std::span<const Scenario> kShardScenarios = of_shards::kScenarios;

}  // namespace interleavings
